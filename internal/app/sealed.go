package app

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

var (
	// errNotSent is not fs.ErrNotExist, because the file may well exist where the job came from.
	errNotSent    = errors.New("it was not sent to the server")
	errNoSuchFile = fmt.Errorf("a check of what was sent opens no file: %w", fs.ErrNotExist)
)

// Bounds on the work for one submission: in one check, and in all those that prove its fixes.
const (
	maxSentAlternatives = 128
	maxSentSearches     = 1024
)

// submission is all that a sealed app can read, and what it must hold that to.
type submission struct {
	name string
	text []byte
	// terms is nil for what is only checked, and filled is set for a template.
	terms  *Terms
	filled *filled
	// searched counts the alternatives of all its checks so far.
	searched int
}

// admit refuses a text that would keep the server busy for long. Each alternative is a search of the catalog.
func (s *submission) admit(groups []*job.Group) error {
	if s == nil {
		return nil
	}
	alternatives := 0
	for _, g := range groups {
		for _, j := range g.Jobs {
			for _, pool := range j.Pools {
				if alternatives += len(pool.Options); alternatives > maxSentAlternatives {
					return source.Errorf(j.At, "a server checks up to %d alternatives of machines in one file, and here there are more", maxSentAlternatives).
						WithRemedy("split the file, or check it without a server")
				}
			}
		}
	}
	s.searched += alternatives
	return nil
}

// isSpent reports whether the server has done enough for one submission, and proves no more of its fixes.
func (s *submission) isSpent() bool { return s != nil && s.searched > maxSentSearches }

func (s *submission) read(name string) (*source.File, error) {
	if name != s.name {
		return nil, errNoSuchFile
	}
	return source.Read(name, bytes.NewReader(s.text), source.MaxOtherBytes)
}

// noFiles answers alike for every path, and remembers what it was asked for.
type noFiles struct{ opened, sought []string }

func (n *noFiles) Open(name string) (fs.File, error) {
	n.opened = append(n.opened, name)
	return nil, errNotSent
}

func (n *noFiles) Stat(name string) (fs.FileInfo, error) {
	n.sought = append(n.sought, name)
	return nil, errNotSent
}

// read reads a text whose Files these are, and lists the ones that it names as unchecked.
func (n *noFiles) read(adapters *adapter.Set, in field.Input) (groups []*job.Group, unseen []check.Unchecked, err error) {
	if groups, err = adapters.Read(in); err != nil && len(n.opened) > 0 {
		groups, err = readWithoutTables(adapters, in, n.opened)
	}
	if named := slices.Compact(slices.Sorted(slices.Values(n.sought))); len(named) > 0 {
		unseen = append(unseen, notSent(named))
	}
	return groups, unseen, err
}

// factsInReach is factsFor, but keeps what was sent from the server's files, its kubeconfig and the clusters that it has pulled.
func (c *Checker) factsInReach(g *job.Group) (check.Facts, knownProject) {
	if c.app.sent != nil && g.Jobs[0].Engine.IsCluster() {
		return c.facts, knownProject{}
	}
	facts, known := c.factsFor(g)
	if c.app.sent == nil {
		facts.NewPaths = func() check.Paths { return files.NewResolver() }
	}
	return facts, known
}

// readWithoutTables reads a job file, which cannot be read without its task tables, with stand-ins that it then forgets.
func readWithoutTables(adapters *adapter.Set, in field.Input, paths []string) ([]*job.Group, error) {
	in.Edited = map[string]*source.File{}
	for _, path := range paths {
		in.Edited[path] = &source.File{Name: path, Text: "GONOGO_UNSEEN_ROW\n0\n"}
	}
	groups, err := adapters.Read(in)
	for _, g := range groups {
		for _, j := range g.Jobs {
			if j.Table == nil {
				continue
			}
			j.Table, j.Tasks = nil, job.Value[int]{At: j.Tasks.At, Origin: job.Unknown}
			g.Remarks = append(g.Remarks, job.Remark{
				Kind: job.Placeholder, Job: j.Name, At: j.Tasks.At,
				Message: "the task table was not sent to the server, so its tasks were not checked", Remedy: "run `gonogo check` where the table is",
			})
		}
	}
	return groups, err
}

func notSent(paths []string) check.Unchecked {
	return check.Unchecked{Area: "input", Reason: prose.Some(paths, 3) + ", as a server is sent only the text; `gonogo check` beside the file looks at what it names"}
}

// taskVariables are all of a server's own variables that a template's tasks on its machine get: what finds programs, GPUs and containers.
var taskVariables = strings.Fields(`PATH HOME USER LOGNAME LANG LC_ALL TZ TMPDIR LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES
	XDG_RUNTIME_DIR DOCKER_HOST CONTAINERS_CONF CONTAINERS_STORAGE_CONF`)

// privateVariables returns the names of the rest.
func privateVariables() (names []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(taskVariables, name) {
			names = append(names, name)
		}
	}
	return names
}

// settleIn gives the tasks of a template on this machine an empty workdir in their run's folder.
func (l *Launch) settleIn(dir string) error {
	if !l.run.Served || l.run.Engine != string(job.Local) {
		return nil
	}
	workdir := filepath.Join(dir, "work")
	for i := range l.specs {
		l.specs[i].Job.Workdir = workdir
	}
	return os.Mkdir(workdir, 0o700)
}
