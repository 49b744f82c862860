package preflight

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// errNotSent is not fs.ErrNotExist, because the file may well exist where the job came from.
var errNotSent = errors.New("it was not sent to the server")

// Bounds on the work for one submission: in one check, and in all those that prove its fixes.
const (
	maxSentAlternatives = 128
	maxSentSearches     = 1024
)

// countAlternatives refuses a text that would keep the server busy for long. Each alternative is a search of the catalog.
func countAlternatives(groups []*job.Group) (alternatives int, err error) {
	for _, g := range groups {
		for _, j := range g.Jobs {
			for _, pool := range j.Pools {
				alternatives += len(pool.Options)
				if alternatives > maxSentAlternatives {
					return 0, source.Errorf(j.At,
						"a server checks up to %d alternatives of machines in one file, and here there are more", maxSentAlternatives).
						WithRemedy("split the file, or check it without a server")
				}
			}
		}
	}
	return alternatives, nil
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
	const why = ", as a server is sent only the text; `gonogo check` beside the file looks at what it names"
	return check.Unchecked{Area: "input", Reason: prose.Some(paths, 3) + why}
}
