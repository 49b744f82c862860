package convert

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Each format's variables for a task's place in its job, which a script may rely on.
var renamed = strings.NewReplacer("BATCH_TASK_INDEX", job.TaskIndexVariable, "BATCH_TASK_COUNT", job.TaskCountVariable, "JOB_COMPLETION_INDEX", job.TaskIndexVariable)

// work carries over the command, its variables and its time limit.
func (v *converter) work(j *job.Job, e *jobEntry) {
	n := j.Native
	var timeout *source.Node
	e.Run, e.Env = take(v, j.Script), map[string]string{}
	switch v.group.Format {
	case job.BatchFormat:
		task := n.Get("taskGroups").First().Get("taskSpec")
		timeout = task.Get("maxRunDuration")
		e.Env, e.Secrets = v.pairs(task.Get("environment", "variables"), task.Get("environments")), v.pairs(task.Get("environment", "secretVariables"))
		v.runnables(task.Get("runnables").List(), e)
	case job.VertexFormat:
		pool := n.Get("jobSpec", "workerPoolSpecs").First()
		timeout = n.Get("jobSpec", "scheduling", "timeout")
		v.container(pool.Get("containerSpec"), e)
		if python := pool.Get("pythonPackageSpec"); python != nil {
			e.Image = v.text(python.Get("executorImageUri"))
			v.python(python, e)
		}
	case job.MLEngineFormat:
		input := n.Get("trainingInput")
		timeout = input.Get("scheduling", "maxRunningTime")
		if dir := input.Get("jobDir"); dir != nil {
			input = input.With("args", source.NewList(append(slices.Clone(input.Get("args").List()), source.Text("--job-dir", dir.At), dir)...))
		}
		if master := input.Get("masterConfig"); input.Has("pythonModule") {
			v.python(input, e)
		} else {
			v.container(source.NewMap(input.Span()).With("command", master.Get("containerCommand")).With("args", cmp.Or(master.Get("containerArgs"), input.Get("args"))), e)
		}
	case job.KubernetesFormat:
		v.container(n.Get("spec", "template", "spec", "containers").First(), e)
		e.Retries, _ = strconv.Atoi(v.text(n.Get("spec", "backoffLimitPerIndex")))
		// The Job's own deadline spans all its pods, and so is a task's only where there is one.
		if timeout = n.Get("spec", "template", "spec", "activeDeadlineSeconds"); timeout == nil && j.TaskCount() == 1 {
			timeout = n.Get("spec", "activeDeadlineSeconds")
		}
		if timeout != nil {
			timeout = source.Text(timeout.Text+"s", timeout.At)
		}
	case job.SkyPilotFormat:
		e.Env = v.pairs(n.Get("envs"))
		if workdir := n.Get("workdir"); !strings.HasPrefix(workdir.String(), "~") {
			e.Workdir = v.text(workdir)
		}
		if setup := v.text(n.Get("setup")); setup != "" {
			e.Run = strings.TrimRight(setup, "\n") + "\n" + e.Run
		}
		v.skyPilotSecrets(n, e)
	case job.SlurmFormat:
		v.sbatch(j, e)
	default:
	}
	if d, err := unit.Duration(timeout.String()); err == nil {
		e.Timeout, _ = strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1), v.text(timeout)
	}
	if e.Run = renamed.Replace(e.Run); strings.Contains(e.Run, "SKYPILOT_") {
		v.omit(source.Span{}, "the SKYPILOT_ variables that the script uses")
	}
}

// skyPilotSecrets refers to the secrets, and to the envs that are left to the launch, which is how tokens are passed.
func (v *converter) skyPilotSecrets(task *source.Node, e *jobEntry) {
	names := slices.Clone(task.Get("secrets").List())
	for _, secret := range task.Get("secrets").Entries() {
		names = append(names, secret.Key)
	}
	for _, variable := range task.Get("envs").Entries() {
		if variable.Value.Kind == source.Null {
			names = append(names, variable.Key)
		}
	}
	for _, name := range names {
		if name.Is(source.Scalar) {
			e.Secrets[name.Text] = job.SecretFromEnv + v.text(name)
		}
	}
}

// runnables joins scripts, or takes one container. A job has one image, so a mix keeps only the first container.
func (v *converter) runnables(all []*source.Node, e *jobEntry) {
	if i := slices.IndexFunc(all, func(n *source.Node) bool { return n.Has("container") }); i >= 0 {
		container := all[i].Get("container")
		maps.Copy(e.Env, v.pairs(all[i].Get("environment", "variables")))
		v.container(source.NewMap(container.Span()).With("command", container.Get("entrypoint")).With("args", container.Get("commands")), e)
		return
	}
	var scripts []string
	for _, n := range all {
		if !n.Has("background", "alwaysRun", "ignoreExitStatus") {
			scripts = append(scripts, v.text(cmp.Or(n.Get("script", "text"), n.Get("script", "path"))))
		}
	}
	e.Run = strings.Join(scripts, "\n")
}

func (v *converter) container(spec *source.Node, e *jobEntry) {
	v.env(spec, e)
	if spec.Get("command") == nil {
		for _, arg := range spec.Get("args").List() {
			e.Args = append(e.Args, v.text(arg))
		}
		return
	}
	words := slices.Concat(spec.Get("command").List(), spec.Get("args").List())
	if len(words) == 3 && slices.Contains([]string{"sh", "bash"}, path.Base(words[0].Text)) && words[1].Text == "-c" {
		v.line(words)
		e.Run = words[2].Text
	} else {
		e.Run = v.line(words)
	}
}

func (v *converter) python(spec *source.Node, e *jobEntry) {
	v.env(spec, e)
	var lines []string
	for i, uri := range spec.Get("packageUris").List() {
		variable := fmt.Sprint("PACKAGE_", i)
		e.Inputs[variable], lines = v.text(uri), append(lines, `pip install "$`+variable+`"`)
	}
	e.Run = strings.Join(append(lines, "python -m "+v.line(slices.Concat(spec.Get("pythonModule").List(), spec.Get("args").List()))), "\n")
}

func (v *converter) env(spec *source.Node, e *jobEntry) {
	for _, variable := range spec.Get("env").List() {
		if variable.Has("value") {
			e.Env[v.text(variable.Get("name"))] = v.text(variable.Get("value"))
		}
	}
}

// line quotes each word, so that it reaches the program as it is.
func (v *converter) line(words []*source.Node) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = v.text(word)
	}
	return shell.Join(texts)
}
