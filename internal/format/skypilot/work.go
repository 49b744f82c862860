package skypilot

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// work makes one script of setup and run, so that in a container what the first installs is there for the second.
// As in SkyPilot, each has a shell of its own, and goes on after a command that fails.
func work(spec *engine.JobSpec, g *job.Group, j *job.Job, launcher format.LaunchHost) error {
	engine.Dialect.Set(&spec.Job, Name)
	restore(spec)
	file, err := engine.Absolute(g.File)
	if err != nil {
		return err
	}
	t := tasks{TaskSpec: &spec.Job, launcher: launcher, file: file}
	if setup := j.Native.Get("setup").String(); strings.TrimSpace(setup) != "" {
		t.Script = "(\n:\n" + setup + "\n)\ngonogo_setup=$?\n[ $gonogo_setup -eq 0 ] || exit $gonogo_setup\n" + t.Script
	}
	t.Script = "set +e\n" + t.Script
	t.setVariables(j.Native.Get("envs"))
	if workdir := t.expand(j.Native.Get("workdir").String()); workdir != "" {
		t.Workdir = t.localPath(workdir)
	}
	if !j.Native.Has("workdir") && !j.Supports.SharesFiles {
		t.Workdir = "" // only one that the task names is sent
	}
	if t.Cloud != nil {
		t.toCloud(j.Native)
	}
	return t.setSecrets(j.Native.Get("secrets"))
}

// restore gives tasks SkyPilot's variables. The launchers set the ranks of nodes after the first.
func restore(spec *engine.JobSpec) {
	if engine.Dialect.Get(&spec.Job) != Name {
		return
	}
	variables := map[string]string{
		"SKYPILOT_NUM_NODES": "{nodes}", "SKYPILOT_TASK_ID": "{run}-{job}",
		"SKYPILOT_CLUSTER_INFO": `{"cluster_name": "{run}", "cloud": "", "region": "", "zone": ""}`,
	}
	for _, prefix := range []string{"SKYPILOT_", "SKYPILOT_SETUP_"} {
		variables[prefix+"NODE_RANK"] = "0"
		variables[prefix+"NODE_IPS"] = "{hosts}"
		variables[prefix+"NUM_GPUS_PER_NODE"] = "{gpus}"
	}
	spec.Job.FormatEnv = variables
}

// tasks is a spec that is being completed from a task's file.
type tasks struct {
	*engine.TaskSpec
	launcher format.LaunchHost
	file     *source.File
}

func (t tasks) setVariables(envs *source.Node) {
	for _, f := range envs.Entries() {
		name, text := f.Key.Text, strings.ToLower(f.Value.Text)
		_, isSet := t.launcher.Env(name)
		switch {
		case f.Value.Kind == source.Null && isSet:
			// Where SkyPilot takes --env. That is how tokens are passed, so it is a secret.
			delete(t.Env, name)
			t.Secrets[name] = job.SecretFromEnv + name
		case !f.Value.Quoted && (text == "true" || text == "false"):
			t.Env[name] = strings.ToUpper(text[:1]) + text[1:] // as Python prints it
		}
	}
}

// setSecrets takes each from the launcher's environment, or else from the file, whose value is then kept out of the ledger.
func (t tasks) setSecrets(secrets *source.Node) error {
	for _, f := range field.Named(secrets) {
		name := f.Key.Text
		t.Secrets[name] = job.SecretFromEnv + name
		if _, isSet := t.launcher.Env(name); isSet || !f.Value.Is(source.Scalar) {
			continue
		}
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(f.Value.Text, "\x00") {
			return source.Errorf(f.Key.At, "%q cannot be a variable", name)
		}
		t.AddSecret(name, name, f.Value.Text)
	}
	return nil
}

// toCloud has each of a task's file_mounts appear at its path.
func (t tasks) toCloud(task *source.Node) {
	t.Cloud.Labels = field.Texts(task.Get("resources", "labels"))
	t.Script = "ln -sfn \"$PWD\" ~/sky_workdir 2>/dev/null || :\n" + t.Script
	for _, mount := range task.Get("file_mounts").Entries() {
		from := cmp.Or(mount.Value.String(), mount.Value.Get("source").String(), "gs://"+mount.Value.Get("name").String())
		t.Files = append(t.Files, engine.TaskFile{Path: t.localPath(t.expand(from)), At: t.expand(mount.Key.Text)})
	}
}

var variable = lazyregexp.New(`\$(\w+|\{[^}]*\})`)

// expand fills in the task's own variables.
func (t tasks) expand(text string) string {
	return variable().ReplaceAllStringFunc(text, func(reference string) string { return t.Env[strings.Trim(reference, "${}")] })
}

// localPath is from the task's file, or if nothing is there from the current folder, as it is for SkyPilot.
func (t tasks) localPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		home, _ := t.launcher.Env("HOME")
		path = filepath.Join(home, rest)
	}
	exists := func(path string) bool {
		_, err := fs.Stat(t.launcher.Files, path)
		return err == nil
	}
	beside := job.PathFrom(t.file, path)
	if here, err := filepath.Abs(path); err == nil && !job.IsURL(path) && !exists(beside) && exists(here) {
		return here
	}
	return beside
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	task := j.Native
	v.Labels(j, task.Get("resources", "labels"))
	e.Env = v.Pairs(task.Get("envs"))
	if workdir := task.Get("workdir"); !strings.HasPrefix(workdir.String(), "~") {
		e.Workdir = v.Text(workdir)
	}
	if setup := v.Text(task.Get("setup")); setup != "" {
		e.Run = strings.TrimRight(setup, "\n") + "\n" + e.Run
	}
	if strings.Contains(e.Run, "SKYPILOT_") {
		v.Omit(source.Span{}, "the SKYPILOT_ variables that the script uses")
	}
	// An env without a value is left to the launch, which is how tokens are passed.
	hasValue := func(f source.Field) bool { return f.Value.Kind != source.Null }
	left := slices.DeleteFunc(slices.Clone(task.Get("envs").Entries()), hasValue)
	for _, f := range slices.Concat(field.Named(task.Get("secrets")), left) {
		if f.Key.Is(source.Scalar) {
			e.Secrets[f.Key.Text] = job.SecretFromEnv + v.Text(f.Key)
		}
	}
}
