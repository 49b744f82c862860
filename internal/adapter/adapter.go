// Package adapter holds the formats, engines and clouds of a program, and joins what they know.
package adapter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Set is the formats, engines and clouds of a program.
type Set struct {
	Formats []format.Format
	Engines []engine.Kind
	Clouds  []cloud.Provider
}

// Format returns the format of that name.
func (s *Set) Format(name job.Format) (format.Format, error) {
	return find(s.Formats, "format", string(name), func(f format.Format) bool { return f.Name == name })
}

// Engine returns the engine of that name.
func (s *Set) Engine(name job.Engine) (engine.Kind, error) {
	return find(s.Engines, "engine", string(name), func(k engine.Kind) bool { return k.Name == name })
}

func find[Adapter any](adapters []Adapter, what, name string, matches func(Adapter) bool) (none Adapter, _ error) {
	if i := slices.IndexFunc(adapters, matches); i >= 0 {
		return adapters[i], nil
	}
	return none, fmt.Errorf("gonogo has no %s called %q", what, name)
}

// Supports returns what the engine that a run has recorded can do, which is nothing if there is none of that name.
func (s *Set) Supports(name string) job.Support {
	kind, _ := s.Engine(job.Engine(name))
	return kind.Supports
}

// EngineNames returns the engines that a user can ask for. The first is the default.
func (s *Set) EngineNames() []string {
	return s.EnginesThat(func(kind engine.Kind) bool { return kind.Supports.Runs })
}

// EnginesThat returns the names of those that pass a test.
func (s *Set) EnginesThat(test func(engine.Kind) bool) []string {
	return collect(s.Engines, func(kind engine.Kind) (string, bool) { return string(kind.Name), test(kind) })
}

// collect returns a part of each adapter that has it.
func collect[Adapter, Part any](adapters []Adapter, partOf func(Adapter) (Part, bool)) (parts []Part) {
	for _, adapter := range adapters {
		if part, ok := partOf(adapter); ok {
			parts = append(parts, part)
		}
	}
	return parts
}

// Storage returns a new client for the buckets of every cloud.
func (s *Set) Storage() *blob.Client {
	schemes := collect(s.Clouds, func(p cloud.Provider) (blob.Scheme, bool) { return p.Storage, p.API != nil })
	return blob.NewClient(schemes...)
}

// Sellers returns the clouds that have a catalog.
func (s *Set) Sellers() offering.Sellers {
	return collect(s.Clouds, func(p cloud.Provider) (offering.Seller, bool) { return p.Seller, p.Seller != nil })
}

// Cloud returns the provider of a cloud that has a catalog. Where a command names none, it is for the first that is listed.
func (s *Set) Cloud(name string) (cloud.Provider, error) {
	return find(s.Clouds, "cloud", name, func(p cloud.Provider) bool { return p.Seller != nil && cmp.Or(name, p.Name) == p.Name })
}

// CloudAPI is Cloud for an operation that asks the cloud.
func (s *Set) CloudAPI(name string) (cloud.Provider, error) {
	provider, err := s.Cloud(name)
	if err == nil && provider.API == nil {
		err = fmt.Errorf("gonogo cannot connect to %s", provider.Name)
	}
	return provider, err
}

// CloudsOf returns those whose accounts a group may have machines created in.
func (s *Set) CloudsOf(g *job.Group) []cloud.Provider {
	return slices.DeleteFunc(slices.Clone(s.Clouds), func(provider cloud.Provider) bool {
		return provider.API == nil || !slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return j.MayUse(provider.Name) })
	})
}

// IsCloudError reports whether an error is some cloud's answer to a call.
func (s *Set) IsCloudError(err error) bool {
	return slices.ContainsFunc(s.Clouds, func(provider cloud.Provider) bool { return provider.API != nil && provider.API.IsReply(err) })
}

// NewAccounts returns an account for each cloud, which knows nothing yet.
func (s *Set) NewAccounts() *account.Inventory {
	accounts := &account.Inventory{Clouds: map[string]account.Account{}, Engines: cluster.Engines{}}
	for _, kind := range s.Engines {
		if kind.Clusters != nil {
			accounts.Engines[kind.Name] = kind.Clusters.Empty
		}
	}
	for _, provider := range s.Clouds {
		if provider.NewAccount != nil {
			accounts.Clouds[provider.Name] = provider.NewAccount()
		}
	}
	return accounts
}

// Advisers returns what the clouds can add to a diagnosis.
func (s *Set) Advisers() []explain.Adviser {
	return collect(s.Clouds, func(p cloud.Provider) (explain.Adviser, bool) { return p.Adviser, p.Adviser != nil })
}

// Rules returns the core's rules with those of every adapter.
func (s *Set) Rules() check.Rules {
	rules := check.CoreRules()
	for _, provider := range s.Clouds {
		seller := ""
		if provider.Seller != nil {
			seller = provider.Name
		}
		rules = rules.With(check.Selector{Seller: &seller}, provider.Rules)
	}
	for _, f := range s.Formats {
		rules = rules.With(check.Selector{Format: f.Name}, f.Rules)
	}
	for _, kind := range s.Engines {
		rules = rules.With(check.Selector{Engine: kind.Name}, kind.Rules)
	}
	return rules
}

// Restore lets each format complete a stored spec.
func (s *Set) Restore(spec *engine.JobSpec) {
	for _, f := range s.Formats {
		if f.Restore != nil {
			f.Restore(spec)
		}
	}
}

// Bind gives a group its format's traits, and each job what its engine supports. Call it again after changing an engine.
func (s *Set) Bind(g *job.Group) error {
	f, err := s.Format(g.Format)
	if err != nil {
		return err
	}
	g.Traits = f.Traits
	for _, j := range g.Jobs {
		kind, err := s.Engine(j.Engine)
		if err != nil {
			return err
		}
		j.Supports = kind.Supports
		j.Service = cmp.Or(j.Service, kind.Supports.Service)
	}
	return nil
}

// Conversions returns the parts that a group's format, and the program that sends it, have in its conversion.
func (s *Set) Conversions(g *job.Group) []convert.FormatPart {
	return collect(s.Formats, func(f format.Format) (convert.FormatPart, bool) { return f.Convert, g.IsIn(f.Name) })
}

// JobSpec returns what a job's tasks run. A program that sends the request has the say in place of the request's format.
// Where they run is for the engine to add.
func (s *Set) JobSpec(g *job.Group, j *job.Job, launcher format.LaunchHost) (engine.JobSpec, error) {
	f, err := s.Format(g.WrittenAs())
	if err != nil {
		f, err = s.Format(g.Format)
	}
	if err != nil {
		return engine.JobSpec{}, err
	}
	spec, err := engine.NewJobSpec(g, j)
	if err == nil && f.Work != nil {
		err = f.Work(&spec, g, j, launcher)
	}
	return spec, err
}
