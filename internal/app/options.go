package app

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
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

// Checker reads and checks files under one set of options.
type Checker struct {
	app     *App
	options Options
	facts   check.Facts

	accountFiles []*source.File // those about a project
	evidence     evidence
}

// Checker validates the options and reads the account files.
func (a *App) Checker(o Options) (*Checker, error) {
	c := &Checker{app: a, options: o, facts: check.Facts{
		Rules:   a.Adapters.Rules(),
		Catalog: a.Catalog, Account: &account.Account{}, Local: a.host, NoContainer: o.NoContainer, Ignore: o.Ignore,
		HasEnv: func(name string) bool {
			_, ok := os.LookupEnv(name)
			return ok
		},
	}}
	c.evidence.projects, c.evidence.looked = map[string]knownProject{}, map[string]*account.Live{}
	c.evidence.clusters = map[site]knownProject{}
	var err error
	if c.facts.Day, err = parseDay(o.AsOf); err != nil {
		return nil, err
	}
	if o.Engine != "" {
		if c.options.Engine, err = field.OneOf(job.EngineNames()...)(o.Engine); err != nil {
			return nil, fmt.Errorf("--engine must be %w, not %q", err, o.Engine)
		}
	}
	if region, _ := a.Catalog.Locate(o.Region); region == nil && o.Region != "" {
		// Another cloud's region, or a new one, resembles none of ours.
		known := names(a.Catalog.Regions(), func(r *offering.Region) string { return r.Name })
		if last := o.Region[len(o.Region)-1]; suggest.Closest(o.Region, known) != "" && (last < '0' || last > '9') {
			return nil, fmt.Errorf("--region: %w", unknown("region", o.Region, known))
		}
	}
	if o.On != "" {
		host, err := account.ParseHost(a.Catalog, o.On)
		if err != nil {
			return nil, fmt.Errorf("--on: %w", err)
		}
		c.facts.On = &host
	}
	for _, pattern := range o.Ignore {
		if _, err := c.facts.Rules.Select(pattern); err != nil {
			return nil, fmt.Errorf("--ignore: %w", err)
		}
	}
	return c, c.readAccounts()
}

func parseDay(text string) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, cmp.Or(text, time.Now().UTC().Format(time.DateOnly)))
	if err != nil {
		return day, fmt.Errorf("--as-of must be a date such as 2026-01-31, not %q", text)
	}
	return day, nil
}

func (c *Checker) readAccounts() error {
	for _, path := range c.options.Accounts {
		file, err := c.app.read(path)
		if err != nil {
			return err
		}
		clusters := len(c.facts.Account.Clusters)
		if err := c.facts.Account.Add(file); err != nil {
			return err
		}
		if len(c.facts.Account.Clusters) == clusters {
			c.accountFiles = append(c.accountFiles, file)
		}
	}
	return nil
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
		j.Cluster.Context, j.Cluster.Namespace = flagged(o.Context).Else(j.Cluster.Context), flagged(o.Namespace).Else(j.Cluster.Namespace)
		j.Image = j.Image.Else(flagged(o.Image))
	}
	if o.Engine == "" {
		return
	}
	for _, j := range g.Jobs {
		j.SetEngine(job.Engine(o.Engine))
		for _, pool := range j.Pools {
			for _, option := range pool.Options {
				if option.Cloud == job.AnyCloud {
					option.Cloud = job.GoogleCloud
				}
			}
		}
	}
}

// flagged returns a flag's value, which has no place in a file.
func flagged(value string) job.Value[string] {
	if value == "" {
		return job.Value[string]{}
	}
	return job.Write(value, source.Span{})
}
