// Package convert writes any request as a gonogo job file, and lists what that cannot hold.
package convert

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The job file, with its keys in the order in which people read them.
type (
	jobFile struct {
		Version        int               `yaml:"gonogo"`
		Name           string            `yaml:"name"`
		Engine         job.Engine        `yaml:"engine"`
		Project        string            `yaml:"project,omitempty"`
		Regions        []string          `yaml:"regions,omitempty,flow"`
		ServiceAccount string            `yaml:"service_account,omitempty"`
		Network        string            `yaml:"network,omitempty"`
		Subnetwork     string            `yaml:"subnetwork,omitempty"`
		PublicIP       *bool             `yaml:"public_ip,omitempty"`
		Labels         map[string]string `yaml:"labels,omitempty"`
		Only           Entry             `yaml:",inline"`
		Jobs           *yaml.Node        `yaml:"jobs,omitempty"`
	}
	// Entry is one job of the file.
	Entry struct {
		Companion bool              `yaml:"companion,omitempty"`
		After     []string          `yaml:"after,omitempty,flow"`
		Image     string            `yaml:"image,omitempty"`
		Workdir   string            `yaml:"workdir,omitempty"`
		Run       string            `yaml:"run,omitempty"`
		Args      []string          `yaml:"args,omitempty,flow"`
		Env       map[string]string `yaml:"env,omitempty"`
		Secrets   map[string]string `yaml:"secrets,omitempty"`
		Inputs    map[string]string `yaml:"inputs,omitempty"`
		Outputs   map[string]string `yaml:"outputs,omitempty"`
		placing   `yaml:",inline"`
	}
	// placing is how many tasks run, and on what.
	placing struct {
		Tasks       *yaml.Node     `yaml:"tasks,omitempty"`
		Parallelism int            `yaml:"parallelism,omitempty"`
		Retries     int            `yaml:"retries,omitempty"`
		Timeout     string         `yaml:"timeout,omitempty"`
		Resources   resources      `yaml:"resources,omitempty"`
		Kubernetes  kubernetesKeys `yaml:"kubernetes,omitempty"`
		Slurm       slurmKeys      `yaml:"slurm,omitempty"`
	}
	resources struct {
		Machine      string   `yaml:"machine,omitempty"`
		Accelerator  []string `yaml:"accelerator,omitempty,flow"`
		CPUs         float64  `yaml:"cpus,omitempty"`
		Memory       string   `yaml:"memory,omitempty"`
		Disk         string   `yaml:"disk,omitempty"`
		DiskType     string   `yaml:"disk_type,omitempty"`
		Nodes        int      `yaml:"nodes,omitempty"`
		Spot         bool     `yaml:"spot,omitempty"`
		Provisioning job.Mode `yaml:"provisioning,omitempty"`
	}
	kubernetesKeys struct {
		Context   string `yaml:"context,omitempty"`
		Namespace string `yaml:"namespace,omitempty"`
		Queue     string `yaml:"queue,omitempty"`
	}
	slurmKeys struct {
		Partition  string `yaml:"partition,omitempty"`
		Account    string `yaml:"account,omitempty"`
		QOS        string `yaml:"qos,omitempty"`
		Constraint string `yaml:"constraint,omitempty"`
	}
)

// Omission is a part of the request that the job file does not hold.
type Omission struct {
	What string
	At   source.Span
}

// Converter makes one job file, and notes which parts of the request it has carried over.
type Converter struct {
	// KeepsCommand means that the launch is carried over whole, as the job's command, so that none of its flags is left out.
	KeepsCommand bool

	formats []FormatPart
	catalog offering.Sellers
	group   *job.Group
	carried []source.Span
	omitted []Omission

	file jobFile // without its jobs
	jobs []Entry
	// references are the variables whose markers the group was read with.
	references []reference
}

func (r Original) convert(env Env) (*Converter, error) {
	g, err := r.Read(env)
	if err != nil {
		return nil, err
	}
	v := &Converter{catalog: r.Catalog, group: g, formats: r.Formats(g)}
	first := g.Jobs[0]
	v.file = jobFile{
		Version: 1, Name: g.Name, Engine: cmp.Or(first.Supports.ConvertsTo, first.Engine),
		Project: Take(v, g.Project), ServiceAccount: Take(v, g.ServiceAccount),
		Regions: v.regions(first.Pools[0].Options[0]), Labels: v.Pairs(first.Native.Get("labels")),
	}
	if !Take(v, g.PublicIP) && g.PublicIP.Known() {
		v.file.PublicIP = new(false)
	}
	for _, j := range g.Jobs {
		v.jobs = append(v.jobs, v.job(j))
	}
	v.listTheRest()
	return v, nil
}

func (v *Converter) document() (*yaml.Node, error) {
	doc, file := &yaml.Node{}, v.file
	if len(v.jobs) == 1 {
		file.Only = v.jobs[0]
		return doc, doc.Encode(file)
	}
	file.Jobs = &yaml.Node{Kind: yaml.MappingNode}
	for i, j := range v.group.Jobs {
		var entry yaml.Node
		if err := entry.Encode(v.jobs[i]); err != nil {
			return doc, err
		}
		file.Jobs.Content = append(file.Jobs.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: j.Name}, &entry)
	}
	return doc, doc.Encode(file)
}

func (v *Converter) dump() (string, error) {
	doc, err := v.document()
	if err != nil {
		return "", err
	}
	v.leavePlaceholders(doc)
	text, err := yaml.Dump(doc, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return string(text), err
}

// Take returns a value, or the zero one, and marks it as carried over.
func Take[T any](v *Converter, value job.Value[T]) T {
	if value.Known() {
		v.carried = append(v.carried, value.At)
	}
	return value.V
}

// Text returns a value of the native document, and marks it as carried over.
func (v *Converter) Text(n *source.Node) string {
	if n.Is(source.Scalar) {
		v.carried = append(v.carried, n.At)
	}
	return n.String()
}

// Pairs is Text for maps of values. A later one wins.
func (v *Converter) Pairs(maps ...*source.Node) map[string]string {
	values := map[string]string{}
	for _, n := range maps {
		for _, f := range n.Entries() {
			if f.Value.Is(source.Scalar) {
				values[f.Key.Text] = v.Text(f.Value)
			}
		}
	}
	return values
}

// Omit lists something as left out, in its own words.
func (v *Converter) Omit(at source.Span, format string, args ...any) {
	v.omitted = prose.Add(v.omitted, Omission{fmt.Sprintf(format, args...), at})
	v.carried = append(v.carried, at)
}

func (v *Converter) regions(res *job.Resources) []string {
	var regions []string
	locations := res.Locations
	if endpoint := v.group.Endpoint; Take(v, endpoint) != "" && len(locations) == 0 {
		locations = []job.Value[string]{endpoint}
	}
	for _, location := range locations {
		region, _ := v.catalog.Locate(location.V)
		if region != nil && v.isInKnownCloud(res) || location.Known() && goesToCloud(v.group.Jobs[0], res) {
			regions = append(regions, Take(v, location))
		}
	}
	return regions
}

// goesToCloud reports whether its engine's cloud is certain to get the request.
// A name that the catalog lacks is then carried as it is written, since a job file without it would pass its check,
// and run in any region or on the smallest machine.
func goesToCloud(j *job.Job, res *job.Resources) bool {
	return j.Supports.OnCloud() && j.CloudOf(res) == j.Supports.Cloud
}

// isInKnownCloud is false for a request that names a cloud for which gonogo has no catalog.
func (v *Converter) isInKnownCloud(res *job.Resources) bool {
	return res.Cloud == "" || res.Cloud == job.AnyCloud || v.catalog.Named(res.Cloud) != nil
}

func (v *Converter) job(j *job.Job) Entry {
	e := Entry{
		Companion: j.Companion, Image: Take(v, j.Image), Workdir: Take(v, j.Workdir), Run: Take(v, j.Script),
		Env: map[string]string{}, Secrets: map[string]string{}, Inputs: v.paths(j.Inputs), Outputs: v.paths(j.Outputs),
		placing: placing{Retries: Take(v, j.Retries), Resources: v.resources(j)},
	}
	e.After = prose.Names(j.After, func(name job.Value[string]) string { return name.V })
	if tasks := Take(v, j.Tasks); j.Table != nil && tasks == j.Table.Len() {
		path, _ := filepath.Rel(filepath.Dir(v.group.File.Name), j.Table.File.Name)
		e.Tasks = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: cmp.Or(path, j.Table.File.Name)}
	} else if tasks > 1 && !j.Supports.Pipelines { // a pipeline's are its workers
		e.Tasks = &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(tasks)}
		if j.Table != nil {
			v.Omit(j.Tasks.At, "the range of the task table, and so its rows")
		}
	}
	if width := Take(v, j.Parallelism); width < j.TaskCount() {
		e.Parallelism = width
	}
	for _, f := range v.formats {
		if f.Work != nil {
			f.Work(v, j, &e)
		}
	}
	v.cluster(j, &e)
	return e
}

func (v *Converter) paths(all []job.Variable) map[string]string {
	values := map[string]string{}
	for _, variable := range all {
		values[variable.Name] = Take(v, job.Write(variable.Value, variable.At))
	}
	return values
}

func (v *Converter) resources(j *job.Job) resources {
	pool := j.Pools[0]
	res := pool.Options[max(slices.IndexFunc(pool.Options, v.isInKnownCloud), 0)]
	r := resources{Accelerator: v.accelerators(j, res), Nodes: max(Take(v, pool.Nodes), 1)}
	if m, err := v.catalog.Machine(res.Machine.V); err == nil && m.VCPUs > 0 { // else it only stands for its accelerator
		Take(v, res.Machine)
		r.Machine = m.Name
	} else if err != nil && res.Machine.Known() && goesToCloud(j, res) {
		r.Machine = Take(v, res.Machine)
	}
	if res.CPUs.Stated() {
		r.CPUs = Take(v, res.CPUs).N
	}
	if res.Memory.Stated() && (!res.Memory.V.PerCPU || r.CPUs > 0) {
		gib := Take(v, res.Memory).For(r.CPUs)
		r.Memory = prose.Number(gib) + "GiB"
		if gib != math.Trunc(gib) {
			r.Memory = prose.Number(math.Floor(gib*1024)) + "MiB"
		}
	}
	r.Spot = Take(v, res.Mode) == job.Spot
	if !r.Spot && res.Purchase() != job.OnDemand {
		r.Provisioning = res.Mode.V
	}
	// A job file's tasks have one disk, which holds their data too.
	disks := res.Disks
	if len(disks) > 1 && disks[1].ForData {
		disks = disks[1:]
	}
	if len(disks) > 0 {
		if disk := disks[0]; disk.GiB.Stated() {
			r.Disk = prose.Number(Take(v, disk.GiB)) + "GiB"
		}
		if kind := disks[0].Type; kind.Stated() && kind.Flag == "" {
			r.DiskType = Take(v, kind)
		}
	}
	for _, other := range j.Pools[1:] {
		nodes := max(Take(v, other.Nodes), 1)
		o := other.Options[0]
		isAlike := o.Machine.V == res.Machine.V && o.Accelerator.V == res.Accelerator.V && o.Count.V == res.Count.V
		if other.Role == "workers" && isAlike {
			r.Nodes += nodes
			v.carried = append(v.carried, o.Machine.At, o.Accelerator.At, o.Count.At)
		} else {
			v.Omit(o.Span(), "the %s (%d x %s), as all the nodes of a job are alike", other.Role, nodes, o.Machine.V)
		}
	}
	if r.Nodes == 1 {
		r.Nodes = 0
	}
	return r
}

// accelerators carries the alternatives that differ from the chosen one in nothing else.
func (v *Converter) accelerators(j *job.Job, chosen *job.Resources) []string {
	var names []string
	for _, option := range j.Pools[0].Options {
		r := v.catalog.Resolve(time.Time{}, v.group, j, j.Pools[0], option)
		var model string
		if r.Model != nil {
			model = r.Model.String()
		} else if option.Accelerator.Known() && goesToCloud(j, option) {
			model = option.Accelerator.V
			r.Number = option.Count.V
		}
		if model == "" || !option.Accelerator.Known() && !option.Topology.Known() || option.Machine.V != chosen.Machine.V {
			continue
		}
		v.carried = append(v.carried, option.Accelerator.At, option.Count.At, option.Topology.At)
		names = prose.Add(names, model+":"+prose.Number(cmp.Or(r.Number, 1)))
		if j.Pools[0].Pod != nil {
			break // the others are only larger nodes
		}
	}
	return names
}
