package jobfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

func (r reader) job(entry source.Field, regions []job.Value[string]) *job.Job {
	n := entry.Value
	r.Job = entry.Key.Text
	j := &job.Job{
		Name: entry.Key.Text, At: entry.Key.At, Native: n,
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

func (r reader) pool(n *source.Node, at source.Span, regions []job.Value[string]) *job.Pool {
	r.Keys(n, "resources", resourceKeys...)
	base := &job.Resources{
		At: n.Span().Or(at), Locations: regions,
		Machine: r.Name(n, "machine"),
		Arch:    job.Convert(field.Get(r.Reader, n, "arch", field.OneOf("amd64", "arm64", "x86_64", "aarch64")), goArch),
		CPUs:    job.Convert(field.Get(r.Reader, n, "cpus", unit.Positive), job.AtLeast),
		Memory:  job.Convert(field.Get(r.Reader, n, "memory", unit.GiB), job.AtLeast),
		Mode:    r.mode(n),
	}
	disk := job.Disk{Type: r.Name(n, "disk_type"), GiB: field.Get(r.Reader, n, "disk", unit.GiB)}
	if disk.Type.Given() || disk.GiB.Given() {
		base.Disks = []job.Disk{disk}
	}

	pool := &job.Pool{Nodes: field.Get(r.Reader, n, "nodes", unit.Count)}
	for _, a := range r.Accelerators(n.Get("accelerator"), "accelerator") {
		option := base.Clone()
		if !strings.EqualFold(a.Name.V, "none") {
			option.Accelerator, option.Count = a.Name, a.Count
		}
		pool.Options = append(pool.Options, option)
	}
	if len(pool.Options) == 0 {
		pool.Options = []*job.Resources{base}
	}
	return pool
}

func goArch(name string) string {
	if name == "arm64" || name == "aarch64" {
		return offering.ARM64
	}
	return offering.AMD64
}

func (r reader) mode(n *source.Node) job.Value[job.Mode] {
	spot := r.Spot(n, "spot")
	modes := field.OneOf(string(job.OnDemand), string(job.Spot), string(job.FlexStart), string(job.Reservation))
	mode := job.Convert(field.Get(r.Reader, n, "provisioning", modes), func(name string) job.Mode { return job.Mode(name) })
	if spot.Known() && mode.Known() && (spot.V == job.Spot) != (mode.V == job.Spot) {
		r.Fail(job.Contradiction, mode.At, "spot and provisioning disagree", "keep one of them")
	}
	return mode.Else(spot)
}

// cluster lays the keys under a map's kubernetes and slurm over those of the top level.
func (r reader) cluster(n *source.Node, c job.ClusterOptions) job.ClusterOptions {
	k, s := r.Map(n, "kubernetes"), r.Map(n, "slurm")
	r.Keys(k, "kubernetes", kubernetesKeys...)
	r.Keys(s, "slurm", slurmKeys...)
	for _, f := range k.Entries() {
		if n != r.Root && slices.Contains([]string{"context", "namespace"}, f.Key.Text) {
			r.Fail(job.Contradiction, f.Key.At, fmt.Sprintf("a run has one %s, so a job cannot name its own", f.Key.Text),
				"move it under kubernetes at the top level")
		}
	}
	c.Context = r.Name(k, "context").Else(c.Context)
	c.Namespace = r.Name(k, "namespace").Else(c.Namespace)
	c.Queue = r.Name(k, "queue").Else(c.Queue)
	c.Partition = r.Name(s, "partition").Else(c.Partition)
	c.Account = r.Name(s, "account").Else(c.Account)
	c.QOS = r.Name(s, "qos").Else(c.QOS)
	c.Constraint = r.Name(s, "constraint").Else(c.Constraint)
	if k.Has("node_selector") {
		c.NodeSelector = r.Variables(k, "node_selector")
	}
	if k.Has("tolerations") {
		c.Tolerations = r.Names(k, "tolerations")
	}
	if k.Has("pull_secrets") {
		c.PullSecrets = r.Names(k, "pull_secrets")
	}
	c.RunAs = field.Get(r.Reader, k, "run_as", unit.Count).Else(c.RunAs)
	return c
}

// secrets reads references, and never repeats a value that may be the secret itself.
func (r reader) secrets(parent *source.Node) []job.Variable {
	var secrets []job.Variable
	for _, f := range field.Named(parent.Get("secrets")) {
		reference := f.Value.String()
		if f.Value.Get() == nil {
			reference = job.SecretFromEnv + f.Key.String()
		}
		if !job.IsSecretReference(reference) {
			r.Fail(job.BadValue, f.Value.At.Or(f.Key.At).Masked(), "a secret must be a reference, never its value",
				"write NAME: env:VARIABLE, NAME: projects/P/secrets/S/versions/V or NAME: k8s:SECRET/KEY")
			continue
		}
		secrets = append(secrets, job.Variable{Name: f.Key.Text, Value: reference, At: f.Key.At})
	}
	return secrets
}

// variableNames makes sure that each variable of a task has one source.
func (r reader) variableNames(j *job.Job) {
	variables := slices.Concat(j.Env, j.Secrets, j.Inputs, j.Outputs)
	for _, name := range j.Table.Variables() {
		variables = append(variables, job.Variable{Name: name, At: j.Tasks.At})
	}
	seen := map[string]source.Span{}
	for _, v := range variables {
		earlier, repeated := seen[v.Name]
		switch {
		case !job.IsVariableName(v.Name):
			r.Fail(job.BadValue, v.At, fmt.Sprintf("%q cannot be the name of a variable", v.Name),
				"use letters, digits and underscores, and no digit first")
		case slices.Contains(job.TaskVariables(), v.Name):
			r.Fail(job.Contradiction, v.At, v.Name+" is set by gonogo for each task", "choose another name")
		case strings.Contains(v.Value, "\x00"):
			r.Fail(job.BadValue, v.At, v.Name+" holds a NUL character, which no variable can", "")
		case repeated:
			r.Fail(job.RepeatedKey, v.At, fmt.Sprintf("the variable %s is also set on line %d", v.Name, earlier.Position().Line),
				"keep one, or rename the other")
		}
		seen[v.Name] = v.At
	}
}
