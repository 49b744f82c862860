package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Options are what check, plan and run take besides the file, as the user wrote them.
type Options struct {
	Accounts, Ignore                  []string
	Project, Region, Engine, On, AsOf string
	Context, Namespace, Image         string
	// Strict makes a warning a NO-GO. OnlyJobs passes over named files that hold no job, as in a folder.
	Strict, OnlyJobs bool
	NoContainer      bool
	// UnsafeFixes lets Fix make the proven fixes that may do harm too.
	UnsafeFixes bool
}

// Checker checks files. It sees nothing but its fields and changes none of them, so a copy with other fields is another checker.
type Checker struct {
	Adapters *adapter.Set
	Options  Options
	Facts    check.Facts
	Evidence *snapshot.Evidence
	Scope
}

// Scope is what a check may see of the machine that a file comes from, and what it must hold the file to. The zero value sees nothing.
type Scope struct {
	// Files and Env are nil where they are not known. What a job takes from them is then listed as unchecked.
	Files fs.FS
	Env   func(name string) (string, bool)
	Stdin io.Reader
	// Paths resolves the links among Files.
	Paths    func() check.Paths
	Defaults func() (config.Defaults, error)
	// Admit returns why a group is refused, or else may complete it. It comes before anything that the group names is looked up.
	Admit func(*job.Group) []check.Finding
	// Bounded limits the work for one file, as a server must.
	Bounded bool
}

// NewChecker returns one that sees this machine, and the account files that the options name.
func NewChecker(cfg *config.Config, o Options) (c Checker, err error) {
	c = Checker{Adapters: cfg.Adapters, Facts: check.Facts{Rules: cfg.Adapters.Rules(), Catalog: cfg.Catalog, Local: cfg.Host}}
	c.Scope = Scope{
		Files: config.LocalFiles{}, Env: os.LookupEnv, Stdin: cfg.Stdin, Defaults: cfg.Defaults,
		Paths: func() check.Paths { return files.NewResolver() },
	}
	if c, err = c.WithOptions(o); err != nil {
		return c, err
	}
	c.Evidence, err = snapshot.NewEvidence(cfg, o.Accounts)
	return c, err
}

// Live returns a checker that reads each project and cluster anew, and looks up what a file names.
func (c Checker) Live(ctx context.Context, cfg *config.Config) Checker {
	c.Evidence = c.Evidence.Live(ctx, func(checked check.Evaluation) []error { return c.dryRun(ctx, cfg, checked) })
	return c
}

// facts joins what the checker may know.
func (c Checker) facts() check.Facts {
	facts := c.Facts
	facts.Accounts, facts.NewPaths = c.Evidence.Accounts, c.Paths
	facts.HasEnv = func(name string) bool {
		_, ok := c.env(name)
		return ok || c.Env == nil
	}
	return facts
}

func (c Checker) env(name string) (string, bool) {
	if c.Env == nil {
		return "", false
	}
	return c.Env(name)
}

func (c Checker) files() fs.FS {
	if c.Files == nil {
		return &noFiles{}
	}
	return c.Files
}

func (c Checker) read(path string) (*source.File, error) {
	return config.ReadFile(c.files(), c.Stdin, path)
}

func (c Checker) userDefaults() (config.Defaults, error) {
	if c.Defaults == nil {
		return config.Defaults{}, nil
	}
	return c.Defaults()
}

// WithOptions validates other options, and returns a checker that has them. It keeps its account files.
func (c Checker) WithOptions(o Options) (Checker, error) {
	c.Options = o
	c.Facts.NoContainer, c.Facts.Ignore, c.Facts.On = o.NoContainer, o.Ignore, nil
	var err error
	if c.Facts.Day, err = lookup.ParseDay(o.AsOf); err != nil {
		return c, err
	}
	if o.Engine != "" {
		if c.Options.Engine, err = field.OneOf(c.Adapters.EngineNames()...)(o.Engine); err != nil {
			return c, fmt.Errorf("--engine must be %w, not %q", err, o.Engine)
		}
	}
	if region, _ := c.Facts.Catalog.Locate(o.Region); region == nil && o.Region != "" {
		// Another cloud's region, or a new one, resembles none of ours.
		known := prose.Names(c.Facts.Catalog.Regions(), func(r *offering.Region) string { return r.Name })
		if last := o.Region[len(o.Region)-1]; suggest.Closest(o.Region, known) != "" && (last < '0' || last > '9') {
			return c, fmt.Errorf("--region: %w", lookup.Unknown("region", o.Region, known))
		}
	}
	if o.On != "" {
		host, err := account.ParseHost(c.Facts.Catalog, o.On)
		if err != nil {
			return c, fmt.Errorf("--on: %w", err)
		}
		c.Facts.On = &host
	}
	for _, pattern := range o.Ignore {
		if _, err := c.Facts.Rules.Select(pattern); err != nil {
			return c, fmt.Errorf("--ignore: %w", err)
		}
	}
	return c, nil
}

// apply lets the flags fill in what the file leaves open. Only the engine, the context and the namespace override the file.
func (o Options) apply(g *job.Group) {
	if o.Project != "" && !g.Project.Known() {
		g.Project = job.Write(o.Project, source.Span{})
	}
	if o.Region != "" && !g.Endpoint.Known() {
		g.Endpoint = job.Write(o.Region, source.Span{})
	}
	for _, j := range g.Jobs {
		j.Cluster.Context = Flagged(o.Context).Else(j.Cluster.Context)
		j.Cluster.Namespace = Flagged(o.Namespace).Else(j.Cluster.Namespace)
		j.Image = j.Image.Else(Flagged(o.Image))
		if o.Engine == "" {
			continue
		}
		was := j.Supports.Cloud
		j.SetEngine(job.Engine(o.Engine))
		for _, pool := range j.Pools {
			for _, option := range pool.Options {
				// The new engine settles the cloud, unless the file names one that the old engine had no part in.
				if option.Cloud == job.AnyCloud || option.Cloud == was {
					option.Cloud = ""
				}
			}
		}
	}
}

// Flagged returns a flag's value, which has no place in a file.
func Flagged(value string) job.Value[string] {
	if value == "" {
		return job.Value[string]{}
	}
	return job.Write(value, source.Span{})
}

// errNotSent is not fs.ErrNotExist, because the file may well exist where the job came from.
var errNotSent = errors.New("it was not sent to the server")

// Bounds on the work for one submission: in one check, and in all those that prove its fixes.
const (
	maxSentAlternatives = 128
	maxSentSearches     = 1024
)

// countAlternatives refuses a text that would keep the server busy for long. Each alternative is a search of the catalog.
func (r Result) countAlternatives() error {
	alternatives := 0
	for _, g := range r.groups {
		for _, j := range g.Jobs {
			for _, pool := range j.Pools {
				alternatives += len(pool.Options)
			}
			if alternatives > maxSentAlternatives {
				const message = "a server checks up to %d alternatives of machines in one file, and here there are more"
				return source.Errorf(j.At, message, maxSentAlternatives).WithRemedy("split the file, or check it without a server")
			}
		}
	}
	*r.searched += alternatives
	return nil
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

// readWithoutFiles reads a text alone, and lists the files that it names as unchecked.
func (r *Result) readWithoutFiles(adapters *adapter.Set, in field.Input) (err error) {
	none := &noFiles{}
	in.Files = none
	r.groups, err = adapters.Read(in)
	if err != nil && len(none.opened) > 0 {
		r.groups, err = readWithoutTables(adapters, in, none.opened)
	}
	if named := slices.Compact(slices.Sorted(slices.Values(none.sought))); len(named) > 0 {
		const why = ", as a server is sent only the text; `gonogo check` beside the file looks at what it names"
		r.Unchecked = append(r.Unchecked, check.Unchecked{Area: "input", Reason: prose.Some(named, 3) + why})
	}
	return err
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
