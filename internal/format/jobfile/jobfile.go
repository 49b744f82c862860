// Package jobfile reads gonogo's own job file.
package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// maxJobs keeps the work of ordering a group small. Many like things are the tasks of one job.
const maxJobs = 500

var (
	groupKeys = strings.Fields(`gonogo name engine regions staging budget on_budget notify failover_after jobs
		project service_account network subnetwork public_ip labels`)
	jobKeys = strings.Fields(`run args template image workdir env secrets inputs outputs tasks parallelism resources
		timeout retries spot_attempts stall after companion rate`)
)

// tellingKey returns a key of doc that this format has and SkyPilot's does not, or nil.
func tellingKey(doc *source.Node) *source.Node {
	for _, key := range []string{"engine", "regions", "budget", "jobs", "tasks", "parallelism", "retries"} {
		if f := doc.Field(key); f.Key != nil {
			return f.Key
		}
	}
	return nil
}

type reader struct {
	*field.Reader
	*field.Input
}

// read returns the file's group. It can be used only if the reader has no error afterwards.
func read(fields *field.Reader, in *field.Input) *job.Group {
	fields.Own = true
	r, root := reader{fields, in}, in.Root
	g := &job.Group{Name: in.JobName(r.Text(root, "name").V)}
	if version := root.Field("gonogo"); version.Key != nil && !isCurrent(version.Value) {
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
		j.SetEngine(job.Engine(cmp.Or(engine.V, in.Engines[0])))
		j.Native = entry.Value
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

func isCurrent(version *source.Node) bool {
	n, err := unit.Whole(version.String())
	return err == nil && n == 1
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

func (r reader) job(entry source.Field, regions []job.Value[string]) *job.Job {
	n := entry.Value
	r.Job = entry.Key.Text
	j := &job.Job{
		Name: entry.Key.Text, At: entry.Key.At,
		Companion:   field.Get(r.Reader, n, "companion", unit.Bool).V,
		After:       r.Names(n, "after"),
		Parallelism: field.Get(r.Reader, n, "parallelism", unit.Count),
		Pools:       []*job.Pool{r.pool(r.Map(n, "resources"), entry.Key.At, regions)},
		Work: job.Work{
			Script: r.Text(n, "run"), Template: r.Name(n, "template"), Image: r.Name(n, "image"), Workdir: r.Text(n, "workdir"),
			Env: r.Variables(n, "env"), Secrets: r.secrets(n), Inputs: r.Variables(n, "inputs"), Outputs: r.Variables(n, "outputs"),
			Retries:      field.Get(r.Reader, n, "retries", unit.Whole),
			SpotAttempts: field.Get(r.Reader, n, "spot_attempts", unit.Count),
			Timeout:      field.Get(r.Reader, n, "timeout", unit.Duration),
			Stall:        field.Get(r.Reader, n, "stall", unit.Duration),
			Rate:         field.Get(r.Reader, n, "rate", unit.Dollars),
		},
	}
	for _, arg := range n.Get("args").List() {
		j.Args = append(j.Args, arg.String())
		if arg.Kind != source.Scalar {
			r.Mistyped(arg, "an item of args", "text")
		}
	}
	if args := n.Field("args").Key; args != nil && (j.Script.Given() || !j.Image.Given()) {
		r.Fail(job.Contradiction, args.At, "args go to an image's entry point, so they need image and cannot go with run",
			"put them into the command")
	}
	r.tasks(j, n)
	r.variableNames(j)
	return j
}

func (r reader) tasks(j *job.Job, n *source.Node) {
	tasks := n.Get("tasks")
	if tasks.Is(source.Scalar) && !field.IsPlaceholder(tasks) && strings.Trim(tasks.Text, "0123456789+-.,_e ") != "" {
		r.table(j, tasks)
		return
	}
	j.Tasks = field.Get(r.Reader, n, "tasks", func(text string) (int, error) {
		count, err := unit.Count(text)
		switch {
		case err != nil:
			return 0, errors.New("a count from 1, or the path of a task table")
		case count > job.MaxTasks:
			return 0, fmt.Errorf("within the limit of %d tasks", job.MaxTasks)
		}
		return count, nil
	})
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
