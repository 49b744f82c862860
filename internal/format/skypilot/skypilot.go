// Package skypilot reads SkyPilot tasks, pipelines and job groups.
package skypilot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the format's name in results.
const Name job.Format = "skypilot"

// mountPaths are each file mount, and its source where it is a map.
const mountPaths = "file_mounts.* file_mounts.*.source"

// Format returns SkyPilot's task.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "SkyPilot", Portable: true, OtherClouds: Engine, NoCustomTypes: "sky launch",
			Paths: job.NativePaths{Labels: "resources.labels", URLs: mountPaths, Storage: mountPaths},
		},
		Rules:  rules(),
		Detect: detect,
		Read: func(in *field.Input) ([]*job.Group, error) {
			return []*job.Group{format.ReadFunc(readFile).Group(in)}, nil
		},
		Work:    work,
		Restore: restore,
		Convert: convert.FormatPart{Work: convertWork, Structural: []string{"execution", "config"}},
		Commands: []command.Program{{
			Names: []string{"sky launch", "sky jobs launch", "sky spot launch", "sky exec", "sky gpunode", "sky cpunode", "sky tpunode"},
			Read:  readCommand,
		}},
		Words: []string{"accelerators:", "sky launch"},
		Mark: scan.Mark{
			Needs: "run:", What: "SkyPilot task",
			Pattern: `(?ms)^resources:\s.*?^[ \t]+(?:accelerators|infra|cloud|instance_type|use_spot):.*`,
		},
	}
}

// Engine is SkyPilot itself, for a task that goes to a cloud where gonogo runs nothing.
const Engine job.Engine = "skypilot"

// Kind returns that engine, which cannot be asked for.
func Kind() engine.Kind {
	return engine.Kind{Name: Engine, Supports: job.Support{Title: "SkyPilot", Machines: job.OnCloud}}
}

var (
	taskKeys = strings.Fields(`name workdir num_nodes resources envs secrets managed_secrets file_mounts volumes volume_mounts
		setup run config service pool inputs outputs event_callback api_server_access file_mounts_mapping _metadata experimental`)
	headerKeys = []string{"name", "execution", "primary_tasks", "termination_delay"}
)

// HasOwnKeys reports whether a document has a key that only SkyPilot uses.
func HasOwnKeys(doc *source.Node) bool {
	return doc.Has("num_nodes", "envs", "file_mounts", "setup", "execution") ||
		doc.Get("resources").Has("accelerators", "infra", "cloud", "instance_type", "use_spot", "any_of", "ordered")
}

// detect goes by most of the keys, as none is required.
func detect(in *field.Input) format.Match {
	var known, unknown int
	var telling bool
	for _, doc := range in.Docs {
		if doc.Kind != source.Map || doc.Has("apiVersion") {
			return format.No
		}
		telling = telling || HasOwnKeys(doc) || doc.Get("run").Is(source.Scalar) || hasOnlyResourceKeys(doc) || doc.Has("workdir") ||
			doc.Get("service").Has("readiness_probe")
		for _, f := range doc.Fields {
			if suggest.Closest(f.Key.Text, taskKeys) != "" || slices.Contains(headerKeys, f.Key.Text) {
				known++
			} else {
				unknown++
			}
		}
	}
	if !telling || known < unknown {
		return format.No
	}
	return format.Likely
}

// hasOnlyResourceKeys tells SkyPilot's resources from those of a Helm chart or a workflow tool.
func hasOnlyResourceKeys(doc *source.Node) bool {
	resources := doc.Get("resources")
	isForeign := func(f source.Field) bool { return suggest.Closest(f.Key.Text, resourceKeys) == "" }
	return resources.Is(source.Map) && !slices.ContainsFunc(resources.Fields, isForeign)
}

// isHeader reports whether the first of several documents is about them all, and no task.
func isHeader(doc *source.Node) bool {
	return doc.Has("execution") || len(doc.Fields) == 1 && doc.Has("name")
}

type reader struct {
	*field.Reader
	catalog *catalog.Catalog
}

// read returns a job for each task.
func read(fields *field.Reader, in *field.Input) *job.Group {
	r, tasks := reader{fields, catalog.In(in.Catalog)}, in.Docs
	var header *source.Node
	if first := tasks[0]; first.Has("execution") || len(tasks) > 1 && isHeader(first) {
		header, tasks = first, tasks[1:]
	}
	g := &job.Group{Name: in.JobName(in.Docs[0].Get("name").String())}
	if len(tasks) == 0 {
		tasks = []*source.Node{{Kind: source.Map, At: header.At}}
	}
	for i, doc := range tasks {
		name := strings.TrimSpace(doc.Get("name").String())
		if name == "" && len(tasks) == 1 {
			name = g.Name
		} else if name == "" || g.Job(name) != nil {
			name = fmt.Sprintf("%s-%d", in.JobName(name, "task"), i+1)
		}
		g.Jobs = append(g.Jobs, r.task(doc, name))
	}
	r.Job = ""
	r.order(g, header)
	return g
}

func (r reader) order(g *job.Group, header *source.Node) {
	if field.Get(r.Reader, header, "execution", field.OneOf("serial", "parallel")).V != "parallel" {
		g.Spread = true
		for i, j := range g.Jobs[1:] {
			j.After = []job.Value[string]{job.Imply(g.Jobs[i].Name, j.At, "the pipeline")}
		}
		return
	}
	// SkyPilot places a group on one cloud, but nothing stops its tasks from naming different regions.
	located := 0
	for _, j := range g.Jobs {
		if len(j.Pools[0].Options[0].Locations) > 0 {
			located++
		}
	}
	g.Spread = located > 1
	if !header.Has("name") {
		r.Fail(job.MissingField, header.At, "a job group needs a name", `add "name:" beside "execution:"`)
	}
	for _, f := range header.Fields {
		if !slices.Contains(headerKeys, f.Key.Text) {
			r.Doubt(job.UnknownKey, f.Key.At, fmt.Sprintf("SkyPilot ignores %q in a group's header", f.Key.Text),
				suggest.OneOf(f.Key.Text, headerKeys))
		}
	}
	primary := r.Names(header, "primary_tasks")
	for _, j := range g.Jobs {
		j.Companion = len(primary) > 0
	}
	for _, name := range primary {
		if j := g.Job(name.V); j != nil {
			j.Companion = false
		} else if name.Known() {
			r.Fail(job.BadValue, name.At, fmt.Sprintf("the group has no task %q", name.V), suggest.OneOf(name.V, g.JobNames()))
		}
	}
}

func (r reader) task(doc *source.Node, name string) *job.Job {
	r.Job = name
	r.Keys(doc, "a SkyPilot task", taskKeys...)
	pool := r.pool(r.Map(doc, "resources"), doc.At)
	pool.Nodes = field.Get(r.Reader, doc, "num_nodes", unit.Count)
	for _, option := range pool.Options {
		// Such a group gets its machines through Dynamic Workload Scheduler.
		if group := doc.Get("config", "gcp", "managed_instance_group"); group != nil && option.Purchase() == job.OnDemand {
			option.Mode = job.Imply(job.FlexStart, group.At, "managed_instance_group")
		}
	}

	// The task would run on Batch, but what SkyPilot can launch is anything that Compute Engine sells.
	j := &job.Job{Name: name, At: doc.At, Native: doc, Pools: []*job.Pool{pool}, Engine: gcpbatch.Name, Service: catalog.Compute}
	r.placeOnCluster(j)
	if doc.Get("run").Is(source.Scalar) {
		j.Script = r.Text(doc, "run")
	}
	if image := doc.Get("resources", "image_id"); strings.HasPrefix(image.String(), "docker:") {
		j.Image = job.Write(strings.TrimPrefix(image.Text, "docker:"), image.At)
	}
	for _, f := range r.Map(doc, "envs").Entries() {
		if f.Value.Kind == source.Null {
			r.Doubt(job.Placeholder, f.Key.At, f.Key.Text+" has no value, so the launch fails unless it supplies one",
				"launch with --env "+f.Key.Text)
		}
		j.Env = append(j.Env, job.Variable{Name: f.Key.Text, Value: f.Value.String(), At: f.Key.At})
	}
	return j
}

// placeOnCluster gives a task the engine of a cluster that all its alternatives name, and reads where on it the task goes.
// SkyPilot's region is a Kubernetes context, and its zone a Slurm partition.
func (r reader) placeOnCluster(j *job.Job) {
	resources := j.Native.Get("resources")
	infra := r.Name(resources, "infra")
	// A context's own name may hold slashes, as those of EKS do.
	_, place, _ := strings.Cut(infra.V, "/")
	named := func(name string) job.Value[string] {
		if name == "" || name == "*" {
			return job.Value[string]{}
		}
		return job.Write(name, infra.At)
	}
	allName := func(infra string) bool {
		return !slices.ContainsFunc(j.Pools[0].Options, func(o *job.Resources) bool { return o.Cloud != infra })
	}
	switch c := &j.Cluster; {
	case allName("kubernetes"):
		j.SetEngine(kubecheck.Name)
		c.Context = named(place).Else(r.Name(resources, "region"))
		config := j.Native.Get("config", "kubernetes")
		c.Queue = r.Name(config.Get("kueue"), "local_queue_name")
		pod := config.Get("pod_config", "spec")
		c.NodeSelector = r.Variables(pod, "nodeSelector")
		for _, toleration := range pod.Get("tolerations").List() {
			if key := r.Name(toleration, "key"); key.Given() {
				c.Tolerations = append(c.Tolerations, key)
			}
		}
		for _, secret := range pod.Get("imagePullSecrets").List() {
			c.PullSecrets = append(c.PullSecrets, r.Name(secret, "name"))
		}
	case allName("slurm"):
		j.SetEngine(slurmcheck.Name)
		_, partition, _ := strings.Cut(place, "/")
		c.Partition = named(partition).Else(r.Name(resources, "zone"))
	}
}
