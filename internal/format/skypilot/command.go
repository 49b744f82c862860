package skypilot

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

var grammar = command.Grammar{
	Values: `cluster name workdir infra cloud region zone num-nodes cpus memory disk-size disk-tier network-tier image-id gpus tpus
		instance-type idle-minutes-to-autostop job-recovery spot-recovery env-file priority pool num-jobs config git-url git-ref
		clone-disk-from wait-for`,
	Switches: "use-spot no-use-spot dryrun detach-run detach-setup down retry-until-up yes no-setup fast async docker screen tmux tpu-vm",
	Repeated: "env secret ports port-forward",
	Short: map[string]string{
		"c": "cluster", "n": "name", "t": "instance-type", "i": "idle-minutes-to-autostop", "d": "detach-run", "s": "detach-setup",
		"r": "retry-until-up", "y": "yes", "p": "pool",
	},
}

// readCommand lays the flags over the task file, as SkyPilot does.
func readCommand(l *command.Launch) *job.Group {
	verb := strings.Fields(l.At.Text())
	p := l.Parse(grammar)
	entry, isExec := p.Positional, verb[len(verb)-1] == "exec"
	if isExec && !p.Flags.Has("cluster") && len(entry) > 0 {
		entry = entry[1:]
	}
	docs := []*source.Node{source.NewMap(l.At)}
	if len(entry) == 1 && (strings.HasSuffix(entry[0].Text, ".yaml") || strings.HasSuffix(entry[0].Text, ".yml")) {
		if docs = l.Documents(entry[0].Node(), "the task file"); len(docs) == 0 {
			return l.Unseen(gcpbatch.Name)
		}
	} else if len(entry) > 0 {
		docs[0] = docs[0].With("run", source.Text(strings.Join(shell.Texts(entry), " "), entry[0].At))
	}
	if slices.Contains(verb, "spot") && !p.Flags.Has("no-use-spot") {
		p.Flags = p.Flags.With("use-spot", source.Text("true", l.At))
	}
	for i, doc := range docs {
		if isHeader := i == 0 && len(docs) > 1 && isHeader(doc); !isHeader {
			docs[i] = applyFlags(l, doc, p)
		}
	}
	g := read(l.Reader, l.Request(docs...))
	for _, j := range g.Jobs {
		j.Native = j.Native.With("cluster", p.Flags.Get("cluster"))
		if workdir := j.Native.Get("workdir"); locate(l.In, workdir) == nowhere {
			l.Locate(workdir, "the workdir", job.MissingInput)
		}
		for _, option := range j.Pools[0].Options {
			if isExec {
				option.Elsewhere = job.Imply("the running cluster (see --on)", l.At, "")
			}
		}
	}
	return g
}

func applyFlags(l *command.Launch, doc *source.Node, p command.Parsed) *source.Node {
	f := p.Flags
	flags := source.NewMap(l.At)
	for name := range strings.FieldsSeq("gpus tpus infra cloud region zone cpus memory disk-size disk-tier image-id instance-type use-spot") {
		value := f.Get(name)
		if strings.EqualFold(value.String(), "none") {
			value = &source.Node{Kind: source.Null, At: value.At} // it clears the file's
		}
		flags = flags.With(strings.NewReplacer("-", "_", "gpus", "accelerators", "tpus", "accelerators").Replace(name), value)
	}
	if f.Has("no-use-spot") {
		flags = flags.With("use_spot", source.Text("false", f.Get("no-use-spot").At))
	}
	if len(flags.Fields) > 0 {
		doc = doc.With("resources", override(doc.Get("resources"), flags))
	}
	// An --env that only names a variable takes its value from the launcher's environment.
	isInherited := func(w shell.Word) bool { return job.IsVariableName(w.Text) }
	assigned := slices.DeleteFunc(slices.Clone(p.Words["env"]), isInherited)
	inherited := slices.DeleteFunc(slices.Clone(p.Words["env"]), func(w shell.Word) bool { return !isInherited(w) })
	for _, secret := range slices.Concat(inherited, p.Words["secret"]) {
		doc = withSecret(doc, secret)
	}
	for _, env := range command.Pairs(assigned).Entries() {
		doc = doc.With("envs", doc.Get("envs").Without(env.Key.Text).With(strings.ReplaceAll(env.Key.Text, ".", "_"), env.Value))
	}
	for _, env := range doc.Get("envs").Entries() {
		if env.Value.Kind == source.Null && (f.Has("env-file") || l.Open) {
			doc = doc.With("envs", doc.Get("envs").Without(env.Key.Text))
		}
	}
	return doc.With("name", f.Get("name")).With("num_nodes", f.Get("num-nodes")).With("workdir", f.Get("workdir"))
}

// withSecret adds NAME or NAME=VALUE to a task's secrets, in place of any variable of that name.
func withSecret(task *source.Node, secret shell.Word) *source.Node {
	name, value, hasValue := secret.Cut("=")
	added := source.Field{Key: name.Node(), Value: &source.Node{Kind: source.Null, At: secret.At}}
	if hasValue {
		added.Value = value.Node()
	}
	written := task.Get("secrets")
	secrets := (&source.Node{Kind: source.Map, Fields: field.Named(written), At: written.Span().Or(secret.At)}).Without(name.Text)
	secrets.Fields = append(secrets.Fields, added)
	if task.Has("envs") {
		task = task.With("envs", task.Get("envs").Without(name.Text))
	}
	return task.With("secrets", secrets)
}

// readFile is Read for a task file by itself, whose local paths it also looks for.
func readFile(r *field.Reader, in *field.Input) *job.Group {
	g := read(r, in)
	for _, j := range g.Jobs {
		r.Job = j.Name
		const remedy = "correct the path, which is looked for beside the file and in the current folder"
		workdir := j.Native.Get("workdir")
		notHere := func(why, remedy string) {
			message := "the workdir " + workdir.Text + " " + why
			r.Add(job.Remark{Kind: job.MissingInput, CertainFromHere: true, At: workdir.At, Message: message, Remedy: remedy})
		}
		switch where := locate(in, workdir); {
		case where == above:
			notHere("is found only from a folder further up", "launch the task from there")
		case where == nowhere && isInProject(workdir.Text):
			r.Fail(job.MissingInput, workdir.At, "the workdir "+workdir.Text+" does not exist, so the launch fails", remedy)
		case where == nowhere:
			notHere("does not exist here, and without it the launch fails", "correct the path, unless another machine launches the task")
		}
		// These are often a user's own credentials and data, which only the machine that launches has.
		for _, path := range j.Native.Find("file_mounts.*") {
			if path.Is(source.Map) {
				path = path.Get("source")
			}
			if locate(in, path) == nowhere {
				r.Doubt(job.MissingInput, path.At, path.Text+" does not exist here, and without it the launch fails", remedy)
			}
		}
	}
	return g
}

// isInProject reports whether a path comes with a copy of the task's folder, as the home folder and the neighbours of a checkout do not.
func isInProject(path string) bool { return filepath.IsLocal(path) && !strings.HasPrefix(path, "~") }

// presence is where a task's local path was found.
type presence uint8

const (
	found presence = iota // or it cannot be looked for
	above
	nowhere
)

// locate looks for a path in the current folder, as SkyPilot does, and in those of its file, from which it may be launched.
func locate(in *field.Input, path *source.Node) presence {
	if path.String() == "" || field.IsPlaceholder(path) || job.IsURL(path.Text) {
		return found
	}
	name := path.Text
	if rest, inHome := strings.CutPrefix(name, "~"); inHome {
		home, _ := in.Env("HOME")
		if home == "" || rest != "" && rest[0] != '/' {
			return found
		}
		name = filepath.Join(home, rest)
	}
	exists := func(path string) bool {
		_, err := fs.Stat(in.Files, path)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if exists(job.PathFrom(path.At.File, name)) || exists(name) {
		return found
	}
	const levels = 6
	for up := ".."; !filepath.IsAbs(name) && strings.Count(up, "..") <= levels; up = filepath.Join(up, "..") {
		if exists(job.PathFrom(path.At.File, filepath.Join(up, name))) {
			return above
		}
	}
	return nowhere
}
