package skypilot

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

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
		switch presence := locate(in, workdir); {
		case presence == Above:
			notHere("is found only from a folder further up", "launch the task from there")
		case presence == Nowhere && isInProject(workdir.Text):
			r.Fail(job.MissingInput, workdir.At, "the workdir "+workdir.Text+" does not exist, so the launch fails", remedy)
		case presence == Nowhere:
			notHere("does not exist here, and without it the launch fails", "correct the path, unless another machine launches the task")
		}
		// These are often a user's own credentials and data, which only the machine that launches has.
		for _, path := range j.Native.Find("file_mounts.*") {
			if path.Is(source.Map) {
				path = path.Get("source")
			}
			if locate(in, path) == Nowhere {
				r.Doubt(job.MissingInput, path.At, path.Text+" does not exist here, and without it the launch fails", remedy)
			}
		}
	}
	return g
}

// isInProject reports whether a path comes with a copy of the task's folder, as the home folder and the neighbours of a checkout do not.
func isInProject(path string) bool { return filepath.IsLocal(path) && !strings.HasPrefix(path, "~") }

// Presence is where a task's local path was found.
type Presence uint8

// The presences. Found is also for what cannot be looked for.
const (
	Found Presence = iota
	Above
	Nowhere
)

// locate looks for a path in the current folder, as SkyPilot does, and in those of its file, from which it may be launched.
func locate(in *field.Input, path *source.Node) Presence {
	if path.String() == "" || field.IsPlaceholder(path) || job.IsURL(path.Text) {
		return Found
	}
	name := path.Text
	if rest, inHome := strings.CutPrefix(name, "~"); inHome {
		home, _ := in.Env("HOME")
		if home == "" || rest != "" && rest[0] != '/' {
			return Found
		}
		name = filepath.Join(home, rest)
	}
	exists := func(path string) bool {
		_, err := fs.Stat(in.Files, path)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if exists(job.PathFrom(path.At.File, name)) || exists(name) {
		return Found
	}
	const levels = 6
	for up := ".."; !filepath.IsAbs(name) && strings.Count(up, "..") <= levels; up = filepath.Join(up, "..") {
		if exists(job.PathFrom(path.At.File, filepath.Join(up, name))) {
			return Above
		}
	}
	return Nowhere
}
