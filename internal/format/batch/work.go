package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	words "mvdan.cc/sh/v3/shell"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// work takes a task group's runnables as steps. A secret variable is read from the launcher's variable of the same name.
func work(spec *engine.JobSpec, _ *job.Group, request *job.Job, _ format.LaunchHost) error {
	group := request.Native.Get("taskGroups").First()
	j, task := &spec.Job, group.Get("taskSpec")
	engine.Dialect.Set(j, Name)
	restore(spec)
	j.Step = engine.Step{}
	j.Env = field.Texts(task.Get("environments"), task.Get("environment", "variables"))
	spec.Timeout, _ = unit.Duration(task.Get("maxRunDuration").String())
	environments := []*source.Node{task.Get("environment")}
	for _, own := range group.Get("taskEnvironments").List() {
		spec.TaskEnv = append(spec.TaskEnv, field.Texts(own.Get("variables")))
		environments = append(environments, own)
	}
	for _, runnable := range task.Get("runnables").List() {
		step, err := stepOf(runnable)
		if err != nil {
			return err
		}
		j.Steps = append(j.Steps, step)
		environments = append(environments, runnable.Get("environment"))
	}
	for _, environment := range environments {
		for name := range field.Texts(environment.Get("secretVariables")) {
			j.Secrets[name] = job.SecretFromEnv + name
		}
	}
	return nil
}

// restore gives tasks what they would see on Batch: its variables, and nothing of the submitter's folder.
func restore(spec *engine.JobSpec) {
	if engine.Dialect.Get(&spec.Job) != Name {
		return
	}
	spec.Job.HideWorkdir = true
	spec.Job.FormatEnv = map[string]string{
		"BATCH_TASK_INDEX": "{task}", "BATCH_TASK_COUNT": "{tasks}", "BATCH_TASK_RETRY_ATTEMPT": "{retry}",
		"BATCH_JOB_ID": "{name}", "BATCH_JOB_UID": "{run}",
	}
}

func stepOf(n *source.Node) (engine.Step, error) {
	container, script := n.Get("container"), n.Get("script")
	step := engine.Step{
		Script: script.Get("text").String(), Image: container.Get("imageUri").String(), Entrypoint: container.Get("entrypoint").String(),
		StepEnv: field.Texts(n.Get("environment", "variables")), Barrier: n.Has("barrier"),
		Background: isTrue(n.Get("background")), AlwaysRun: isTrue(n.Get("alwaysRun")), MayFail: isTrue(n.Get("ignoreExitStatus")),
	}
	step.StepTimeout, _ = unit.Duration(n.Get("timeout").String())
	if n := script.Get("path"); n != nil {
		path := n.Text
		if !strings.Contains(path, "/") {
			path = "./" + path // or a shell would look for it on the PATH
		}
		step.Script = fmt.Sprintf("if [ -x %[1]s ]; then exec %[1]s; fi\nexec sh %[1]s", shell.Quote(path))
	}
	if container == nil && !step.Barrier {
		step.Script, step.Shell = cmp.Or(step.Script, ":"), interpreter(step.Script)
	}
	for _, arg := range container.Get("commands").List() {
		step.Args = append(step.Args, arg.String())
	}
	var err error
	if step.Options, err = words.Fields(container.Get("options").String(), func(string) string { return "" }); err != nil {
		return step, source.Errorf(container.Get("options").At, "the container's options cannot be split into words: %v", err)
	}
	for _, volume := range container.Get("volumes").List() {
		step.Options = append(step.Options, "--volume", volume.String())
	}
	if isTrue(container.Get("blockExternalNetwork")) {
		step.Options = append(step.Options, "--network", "none")
	}
	return step, nil
}

// interpreter returns what a script's first line names, or else the shell that Batch uses.
func interpreter(script string) []string {
	first, _, _ := strings.Cut(script, "\n")
	line, named := strings.CutPrefix(first, "#!")
	program, argument, hasArgument := strings.Cut(strings.TrimSpace(line), " ")
	switch {
	case !named || program == "":
		return []string{"/bin/sh"}
	case hasArgument:
		return []string{program, strings.TrimSpace(argument)}
	}
	return []string{program}
}

func isTrue(n *source.Node) bool {
	truth, _ := unit.Bool(n.String())
	return truth
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	nic := j.Native.Get("allocationPolicy", "network", "networkInterfaces").First()
	v.Network(nic.Get("network"), nic.Get("subnetwork"))
	task := j.Native.Get("taskGroups").First().Get("taskSpec")
	v.Timeout(task.Get("maxRunDuration"), e)
	e.Env = v.Pairs(task.Get("environment", "variables"), task.Get("environments"))
	e.Secrets = v.Pairs(task.Get("environment", "secretVariables"))
	convertRunnables(v, task.Get("runnables").List(), e)
	e.Run = strings.NewReplacer("BATCH_TASK_INDEX", job.TaskIndexVariable, "BATCH_TASK_COUNT", job.TaskCountVariable).Replace(e.Run)
}

// convertRunnables joins scripts, or takes one container. A job has one image, so a mix keeps only the first container.
func convertRunnables(v *convert.Converter, all []*source.Node, e *convert.Entry) {
	if i := slices.IndexFunc(all, func(n *source.Node) bool { return n.Has("container") }); i >= 0 {
		container := all[i].Get("container")
		maps.Copy(e.Env, v.Pairs(all[i].Get("environment", "variables")))
		v.Container(source.NewMap(container.Span()).With("command", container.Get("entrypoint")).With("args", container.Get("commands")), e)
		return
	}
	var scripts []string
	for _, n := range all {
		if !n.Has("background", "alwaysRun", "ignoreExitStatus") {
			scripts = append(scripts, v.Text(cmp.Or(n.Get("script", "text"), n.Get("script", "path"))))
		}
	}
	if len(all) > 0 { // else the model has the script, as for a dsub command on this machine
		e.Run = strings.Join(scripts, "\n")
	}
}
