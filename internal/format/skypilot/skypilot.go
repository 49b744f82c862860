// Package skypilot reads SkyPilot tasks, pipelines and job groups.
package skypilot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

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

// isTaskFile reports whether the documents are a SkyPilot file. No key is required, so it goes by most of them.
func isTaskFile(docs []*source.Node) bool {
	var known, unknown int
	var telling bool
	for _, doc := range docs {
		if doc.Kind != source.Map || doc.Has("apiVersion") {
			return false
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
	return telling && known >= unknown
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
	queued(pool, doc.Get("config", "gcp", "managed_instance_group"))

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
