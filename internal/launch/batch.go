package launch

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	words "mvdan.cc/sh/v3/shell"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// fromBatch takes a task group's runnables as steps. A secret variable is read from the launcher's variable of the same name.
func fromBatch(spec *engine.JobSpec, group *source.Node) error {
	j, task := &spec.Job, group.Get("taskSpec")
	j.Dialect, j.Step = job.BatchFormat, engine.Step{}
	j.Env = texts(task.Get("environments"), task.Get("environment", "variables"))
	spec.Timeout, _ = unit.Duration(task.Get("maxRunDuration").String())
	environments := []*source.Node{task.Get("environment")}
	for _, own := range group.Get("taskEnvironments").List() {
		spec.TaskEnv, environments = append(spec.TaskEnv, texts(own.Get("variables"))), append(environments, own)
	}
	for _, runnable := range task.Get("runnables").List() {
		step, err := batchStep(runnable)
		if err != nil {
			return err
		}
		j.Steps, environments = append(j.Steps, step), append(environments, runnable.Get("environment"))
	}
	for _, environment := range environments {
		for name := range maps.Keys(texts(environment.Get("secretVariables"))) {
			j.Secrets[name] = job.SecretFromEnv + name
		}
	}
	return nil
}

func batchStep(n *source.Node) (engine.Step, error) {
	container, script := n.Get("container"), n.Get("script")
	step := engine.Step{
		Script: script.Get("text").String(), Image: container.Get("imageUri").String(), Entrypoint: container.Get("entrypoint").String(),
		StepEnv: texts(n.Get("environment", "variables")), Barrier: n.Has("barrier"),
		Background: isTrue(n.Get("background")), AlwaysRun: isTrue(n.Get("alwaysRun")), MayFail: isTrue(n.Get("ignoreExitStatus")),
	}
	step.StepTimeout, _ = unit.Duration(n.Get("timeout").String())
	if path := script.Get("path"); path != nil {
		step.Script = fmt.Sprintf("if [ -x %[1]s ]; then exec %[1]s; fi\nexec sh %[1]s", shell.Join([]string{withFolder(path.Text)}))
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

// withFolder keeps a shell from looking for a bare name on the PATH.
func withFolder(path string) string {
	if strings.Contains(path, "/") {
		return path
	}
	return "./" + path
}

// interpreter returns what a script's first line names, or else the shell that Batch uses.
func interpreter(script string) []string {
	first, _, _ := strings.Cut(script, "\n")
	line, named := strings.CutPrefix(first, "#!")
	if program, argument, hasArgument := strings.Cut(strings.TrimSpace(line), " "); named && hasArgument {
		return []string{program, strings.TrimSpace(argument)}
	} else if named && program != "" {
		return []string{program}
	}
	return []string{"/bin/sh"}
}

func isTrue(n *source.Node) bool {
	truth, _ := unit.Bool(n.String())
	return truth
}

// texts merges maps of variables. A later one wins.
func texts(nodes ...*source.Node) map[string]string {
	values := map[string]string{}
	for _, n := range nodes {
		for _, f := range n.Entries() {
			values[f.Key.Text] = f.Value.String()
		}
	}
	return values
}
