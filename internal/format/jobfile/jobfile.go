// Package jobfile reads gonogo's own job file.
package jobfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/skypilot"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the format's name in results.
const Name job.Format = "gonogo"

// Format returns gonogo's own job file.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "gonogo job file", Own: true, Portable: true,
			Paths: job.NativePaths{Labels: "labels", Subnetworks: "subnetwork", Buckets: "staging"},
		},
		Rules: []check.Rule{
			{ID: check.NoCommandRule, Job: noCommand},
			{ID: check.ShellSyntaxRule, Job: func(p *check.Pass, j *job.Job) { p.ShellSyntax(j.Native.Get("run"), false) }},
		},
		Detect: detect,
		Read:   readFile,
		Words:  []string{"gonogo:"},
		Mark:   scan.Mark{Needs: "gonogo:", What: "gonogo job", Pattern: `(?ms)^gonogo:.*`},
	}
}

func request() format.KeyedDocument {
	return format.KeyedDocument{Name: Name, Keys: []string{"gonogo"}, Wrappers: []string{"job"}, Reader: read}
}

func detect(in *field.Input) format.Match {
	if unmarkedKey(in.Root) != nil {
		return format.Likely
	}
	return request().Detect(in)
}

// unmarkedKey returns a key that gives away a job file without the line "gonogo: 1", or nil.
func unmarkedKey(top *source.Node) *source.Node {
	hasWork := top.Get("run").Is(source.Scalar) || top.Has("jobs") && top.Has("engine", "regions")
	if top.Has("gonogo") || !hasWork || skypilot.HasOwnKeys(top) {
		return nil
	}
	for _, key := range []string{"engine", "regions", "budget", "jobs", "tasks", "parallelism", "retries"} { // SkyPilot has none of them
		if f := top.Field(key); f.Key != nil {
			return f.Key
		}
	}
	return nil
}

// readFile fails on any fault in the keys and values, which in another's format would be a finding.
func readFile(in *field.Input) ([]*job.Group, error) {
	if key := unmarkedKey(in.Root); key != nil {
		return nil, source.Errorf(key.At, "%q belongs to a gonogo job file, but the file is not marked as one", key.Text).
			WithRemedy(`add the line "gonogo: 1"`)
	}
	groups, err := request().Read(in)
	if err != nil {
		return nil, err
	}
	var faults field.Reader
	faults.Add(groups[0].Remarks...)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return groups, nil
}

func noCommand(p *check.Pass, j *job.Job) {
	hasEntryPoint := j.Image.Given() && (!j.Supports.SharesFiles || !p.NoContainer)
	if strings.TrimSpace(j.Script.V) == "" && !hasEntryPoint && !j.Template.Given() {
		p.Fail(j.At, "%s has no command, so there is nothing to run", j.Name).WithRemedy(`add "run:" with the command`)
	}
}

// maxJobs keeps the work of ordering a group small. Many like things are the tasks of one job.
const maxJobs = 500

var (
	groupKeys = strings.Fields(`gonogo name engine regions staging budget on_budget notify failover_after jobs
		project service_account network subnetwork public_ip labels`)
	jobKeys = strings.Fields(`run args template image workdir env secrets inputs outputs tasks parallelism resources
		timeout retries spot_attempts stall after companion rate`)
	// clusterKeys stand at the top level and in a job alike.
	clusterKeys    = []string{"kubernetes", "slurm"}
	kubernetesKeys = strings.Fields("context namespace queue node_selector tolerations pull_secrets run_as")
	slurmKeys      = strings.Fields("partition account qos constraint")
	resourceKeys   = strings.Fields("accelerator cpus memory disk disk_type spot provisioning machine nodes arch")
)

type reader struct {
	*field.Reader
	*field.Input
}

// read returns the file's group. It can be used only if the reader has no error afterwards.
func read(fields *field.Reader, in *field.Input) *job.Group {
	fields.Own = true
	r, root := reader{fields, in}, in.Root
	g := &job.Group{Name: in.JobName(r.Text(root, "name").V)}
	version := root.Field("gonogo")
	if n, _ := unit.Whole(version.Value.String()); version.Key != nil && n != 1 {
		r.Fail(job.BadValue, version.Key.At, "this gonogo reads version 1 of the job file, not "+version.Value.Describe(),
			`write "gonogo: 1", or use a newer gonogo`)
		return g
	}
	r.Keys(root, "a job file", slices.Concat(groupKeys, jobKeys, clusterKeys)...)
	r.settings(g, root)

	engine := field.Get(fields, root, "engine", field.OneOf(in.Engines...))
	if engine.Origin == job.Unknown {
		r.Fail(job.BadValue, engine.At, "engine cannot be left to fill in", "name one, and choose another with --engine")
	}
	g.EngineOpen = !engine.Given()
	regions, cluster := r.Names(root, "regions"), r.cluster(root, job.ClusterOptions{})
	for _, entry := range r.jobEntries(g.Name) {
		j := r.job(entry, regions)
		j.Cluster = r.cluster(entry.Value, cluster)
		j.Engine = job.Engine(cmp.Or(engine.V, in.Engines[0]))
		if len(g.Jobs) == 0 {
			for _, key := range []string{"labels", "staging", "service_account", "subnetwork"} {
				j.Native = j.Native.With(key, root.Get(key))
			}
		}
		g.Jobs = append(g.Jobs, j)
	}
	r.Job = ""
	r.order(g)
	r.files(g)
	return g
}

func (r reader) settings(g *job.Group, root *source.Node) {
	g.Project, g.ServiceAccount = r.Name(root, "project"), r.Name(root, "service_account")
	g.Network, g.Subnetwork = r.Name(root, "network"), r.Name(root, "subnetwork")
	g.Staging, g.Notify = r.Name(root, "staging"), r.Text(root, "notify")
	g.FailoverAfter = field.Get(r.Reader, root, "failover_after", unit.Duration)
	g.PublicIP = field.Get(r.Reader, root, "public_ip", unit.Bool)
	g.Labels = r.Variables(root, "labels")
	g.Budget = field.Get(r.Reader, root, "budget", unit.Dollars)
	g.WarnOnBudget = field.Get(r.Reader, root, "on_budget", field.OneOf("stop", "warn")).V == "warn"
}

// jobEntries returns the fields under jobs, or the top level as the one job.
func (r reader) jobEntries(groupName string) []source.Field {
	key := r.Root.Field("jobs").Key
	if key == nil {
		return []source.Field{{Key: &source.Node{Text: groupName, At: r.Root.At}, Value: r.Root}}
	}
	for _, name := range jobKeys {
		if stray := r.Root.Field(name).Key; stray != nil {
			r.Fail(job.Contradiction, stray.At, fmt.Sprintf("%q belongs to a job, and this file lists its jobs under \"jobs\"",
				stray.Text), "move it into each job that needs it")
		}
	}
	jobs := r.Map(r.Root, "jobs")
	r.Unique(jobs)
	if n := len(jobs.Entries()); n > maxJobs || n == 0 {
		r.Fail(job.BadValue, key.At, fmt.Sprintf("jobs must hold 1 to %d jobs, not %d", maxJobs, n), "")
		return nil
	}
	for _, f := range jobs.Entries() {
		if strings.TrimSpace(f.Key.Text) == "" {
			r.Fail(job.BadValue, f.Key.At, "a job needs a name", "")
		}
		r.jobKeys(r.AsMap(f.Value, "job "+f.Key.Text))
	}
	return jobs.Entries()
}

func (r reader) jobKeys(n *source.Node) {
	for _, key := range groupKeys {
		if stray := n.Field(key).Key; stray != nil {
			r.Fail(job.UnknownKey, stray.At, fmt.Sprintf("%q belongs to the whole file, not to a job", stray.Text), "move it to the top level")
		}
	}
	r.Keys(n, "a job", slices.Concat(jobKeys, clusterKeys)...)
}

func (r reader) order(g *job.Group) {
	for _, j := range g.Jobs {
		for _, name := range j.After {
			switch earlier := g.Job(name.V); {
			case earlier == nil:
				r.Fail(job.BadValue, name.At, fmt.Sprintf("there is no job %q to wait for", name.V), suggest.OneOf(name.V, g.JobNames()))
			case earlier.Companion:
				r.Fail(job.Contradiction, name.At, fmt.Sprintf("%q is a companion, which ends only after the other jobs", name.V),
					"remove it from after")
			case earlier == j || g.Before(earlier)[j]:
				r.Fail(job.Contradiction, name.At, fmt.Sprintf("%q waits for %q, and so for itself", j.Name, name.V), "remove one link of the cycle")
				return
			}
		}
	}
	if len(g.Jobs) > 0 && !slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return !j.Companion }) {
		r.Fail(job.Contradiction, g.Jobs[0].At, "every job is a companion, so the run would end as it starts",
			"remove companion from the main job")
	}
}
