package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const configVariable = "GONOGO_CONFIG"

var defaultKeys = []string{"project", "regions", "engine", "budget"}

// Defaults are a user's own values for what neither a flag nor a file says. Each keeps its place, in the config file or in a variable.
type Defaults struct {
	project, engine job.Value[string]
	regions         []job.Value[string]
	budget          job.Value[float64]
}

// configPath returns $GONOGO_CONFIG, or gonogo/config.yaml in the XDG config folder.
func configPath() string {
	if path := os.Getenv(configVariable); path != "" {
		return path
	}
	dir := os.Getenv("XDG_CONFIG_HOME")
	if user, _ := os.UserHomeDir(); !filepath.IsAbs(dir) {
		dir = filepath.Join(user, ".config")
	}
	return filepath.Join(dir, "gonogo", "config.yaml")
}

// readDefaults lets GONOGO_PROJECT and its like replace the config file's keys.
func (cfg *Config) readDefaults() (d Defaults, err error) {
	r := &field.Reader{Own: true}
	settings, err := cfg.readConfig(r)
	if err != nil {
		return d, err
	}
	for _, key := range defaultKeys {
		name := "GONOGO_" + strings.ToUpper(key)
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			settings = settings.With(key, fromVariable(name, value, key == "regions"))
		}
	}
	d = Defaults{
		project: r.Name(settings, "project"),
		engine:  field.Get(r, settings, "engine", field.OneOf(cfg.Adapters.EngineNames()...)),
		regions: r.Names(settings, "regions"), budget: field.Get(r, settings, "budget", unit.Dollars),
	}
	for _, remark := range r.Remarks() {
		if !remark.Certain {
			r.Fail(job.BadValue, remark.At, "a default cannot be a placeholder", "write the value, or leave it out")
		}
	}
	return d, r.Err()
}

func (cfg *Config) readConfig(r *field.Reader) (*source.Node, error) {
	empty := source.NewMap(source.Span{})
	file, err := cfg.Read(configPath())
	isAbsent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
	if isAbsent && os.Getenv(configVariable) == "" {
		return empty, nil // a service's user may have no home of its own
	} else if err != nil {
		return nil, err
	}
	file.Derived = true // a fix must not edit it
	docs, err := source.Parse(file)
	switch {
	case err != nil || len(docs) == 0 || docs[0].Is(source.Null):
		return empty, err
	case len(docs) > 1:
		return nil, source.Errorf(docs[1].At, "a second document starts here, and a config file holds one")
	case r.AsMap(docs[0], "a config file") == nil:
		return nil, r.Err()
	}
	r.Keys(docs[0], "a config file", defaultKeys...)
	return docs[0], nil
}

// fromVariable makes a variable a file of one line, so that a finding can point at it.
func fromVariable(name, value string, isList bool) *source.Node {
	file := &source.File{Name: "$" + name, Text: value + "\n", Derived: true}
	if !isList {
		return source.Text(value, file.Span(0, len(value)))
	}
	var items []*source.Node
	for _, item := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' }) {
		start := strings.Index(value, item)
		items = append(items, source.Text(item, file.Span(start, start+len(item))))
	}
	return source.NewList(items...)
}

// ChooseEngine gives the default engine to a file that could name one, and does not.
func (d Defaults) ChooseEngine(g *job.Group) {
	for _, j := range g.Jobs {
		if g.EngineOpen && d.engine.Known() {
			j.SetEngine(job.Engine(d.engine.V))
		}
	}
}

// Apply comes after the flags, on a group that is bound to its engines.
func (d Defaults) Apply(g *job.Group) {
	for _, j := range g.Jobs {
		if !j.Supports.OnCloud() || g.Endpoint.Given() || !g.Traits.Portable {
			continue
		}
		for _, pool := range j.Pools {
			for _, option := range pool.Options {
				if len(option.Locations) == 0 && (option.Cloud == "" || option.Cloud == j.Supports.Cloud) {
					option.Locations = slices.Clone(d.regions)
				}
			}
		}
	}
	// A budget that nothing counts against would only keep a run on a cluster from starting.
	if slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return j.Supports.OnCloud() || j.Rate.V > 0 }) {
		g.Budget = g.Budget.Else(d.budget)
	}
}
