package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// fromSkyPilot makes one script of setup and run, so that in a container what the first installs is there for the second.
// As in SkyPilot, each has a shell of its own, and goes on after a command that fails.
func fromSkyPilot(j *engine.TaskSpec, task *source.Node, file *source.File) error {
	j.Dialect = job.SkyPilotFormat
	if setup := task.Get("setup").String(); strings.TrimSpace(setup) != "" {
		j.Script = "(\n:\n" + setup + "\n)\ngonogo_setup=$?\n[ $gonogo_setup -eq 0 ] || exit $gonogo_setup\n" + j.Script
	}
	j.Script = "set +e\n" + j.Script
	for _, f := range task.Get("envs").Entries() {
		switch text := strings.ToLower(f.Value.Text); {
		case f.Value.Kind == source.Null:
			// Where SkyPilot takes --env. That is how tokens are passed, so it is a secret.
			if _, set := os.LookupEnv(f.Key.Text); set {
				delete(j.Env, f.Key.Text)
				j.Secrets[f.Key.Text] = job.SecretFromEnv + f.Key.Text
			}
		case !f.Value.Quoted && (text == "true" || text == "false"):
			j.Env[f.Key.Text] = strings.ToUpper(text[:1]) + text[1:] // as Python prints it
		}
	}
	if workdir := os.Expand(task.Get("workdir").String(), func(name string) string { return j.Env[name] }); workdir != "" {
		if rest, ok := strings.CutPrefix(workdir, "~"); ok {
			workdir = filepath.Join(os.Getenv("HOME"), rest)
		}
		j.Workdir = localPath(file, workdir)
	}
	return skyPilotSecrets(j, task.Get("secrets"))
}

// skyPilotSecrets keeps a value that the file itself holds out of the ledger, by passing it through this process's environment.
func skyPilotSecrets(j *engine.TaskSpec, secrets *source.Node) error {
	entries := secrets.Entries()
	if secrets.Is(source.List) {
		for _, name := range secrets.Items {
			entries = append(entries, source.Field{Key: name})
		}
	}
	for _, f := range entries {
		name := f.Key.Text
		j.Secrets[name] = job.SecretFromEnv + name
		if _, set := os.LookupEnv(name); !set && f.Value.Is(source.Scalar) {
			if err := os.Setenv(name, f.Value.Text); err != nil {
				return source.Errorf(f.Key.At, "%q cannot be a variable: %v", name, err)
			}
		}
	}
	return nil
}

// localPath is from the task's file, or if nothing is there from the current folder, as it is for SkyPilot.
func localPath(file *source.File, path string) string {
	beside := job.PathFrom(file, path)
	if _, err := os.Stat(beside); err == nil || job.IsURL(path) {
		return beside
	}
	here, err := filepath.Abs(path)
	if _, missing := os.Stat(here); err != nil || missing != nil {
		return beside
	}
	return here
}

// skyPilotToCloud sends only a workdir that the task names, and has each of its file_mounts appear at its path.
func skyPilotToCloud(j *engine.TaskSpec, task *source.Node, writtenIn *source.File) error {
	file, err := engine.Absolute(writtenIn)
	if !task.Has("workdir") {
		j.Workdir = ""
	}
	j.Cloud.Labels = texts(task.Get("resources", "labels"))
	j.Script = "ln -sfn \"$PWD\" ~/sky_workdir 2>/dev/null || :\n" + j.Script
	expand := func(text string) string { return os.Expand(text, func(name string) string { return j.Env[name] }) }
	for _, mount := range task.Get("file_mounts").Entries() {
		from := cmp.Or(mount.Value.String(), mount.Value.Get("source").String())
		if name := mount.Value.Get("name").String(); from == "" {
			from = "gs://" + name
		}
		if rest, ok := strings.CutPrefix(from, "~"); ok {
			from = filepath.Join(os.Getenv("HOME"), rest)
		}
		j.Files = append(j.Files, engine.File{Path: localPath(file, expand(from)), At: expand(mount.Key.Text)})
	}
	return err
}
