// Package team is what a server does for other people: it checks what they send in a sandbox, and runs it on its admin's terms.
package team

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/snapshot"
	"github.com/gonogo-run/gonogo/internal/source"
)

// accountAge is how long a server goes by a pulled account before it looks for a newer one.
const accountAge = 10 * time.Second

// Sent is a job file, a script or a command that someone else sent, with the flags of its check.
type Sent struct {
	Text []byte `json:"-"`
	// Name is only a label: no file of that name is read.
	Name    string   `json:"name"`
	Project string   `json:"project"`
	Region  string   `json:"region"`
	Engine  string   `json:"engine"`
	On      string   `json:"on"`
	AsOf    string   `json:"as_of"`
	Ignore  []string `json:"ignore"`
	Strict  bool     `json:"strict"`
}

// SandboxedChecker checks what is sent to a server. It lets none of that see a file or a variable of this machine,
// nor any project but the server's own. It is safe for concurrent use.
type SandboxedChecker struct {
	cfg *config.Config
	own preflight.Checker
	// isRemote means that senders are on other machines, where their local jobs would run.
	isRemote bool

	mu     sync.Mutex
	known  *snapshot.Evidence
	readAt time.Time
}

// NewSandboxedChecker returns one that has the project and the accounts of the server's own checker.
func NewSandboxedChecker(cfg *config.Config, own preflight.Checker, isRemote bool) *SandboxedChecker {
	return &SandboxedChecker{cfg: cfg, own: own, isRemote: isRemote}
}

// project returns what is known of the server's project.
func (b *SandboxedChecker) project() *snapshot.Evidence {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.readAt) > accountAge {
		b.known, b.readAt = b.own.Evidence.Confined(b.own.Options.Project), time.Now()
	}
	return b.known
}

// checker returns one with the sender's options that has no files and no environment.
func (b *SandboxedChecker) checker(s Sent) (preflight.Checker, error) {
	c := preflight.Checker{Adapters: b.own.Adapters, Facts: b.own.Facts, Evidence: b.project(), Scope: preflight.Scope{Bounded: true}}
	c, err := c.WithOptions(preflight.Options{
		Project: s.Project, Region: s.Region, Engine: s.Engine, On: s.On, Ignore: s.Ignore, Strict: s.Strict,
		AsOf: cmp.Or(s.AsOf, b.own.Options.AsOf),
	})
	if b.lacksHost(s) {
		c.Facts.Ignore = append(slices.Clip(s.Ignore), "fit/host")
		c.Facts.Local = func() account.Host { return account.Host{HasContainers: true} }
	}
	return c, err
}

func (s Sent) check(c preflight.Checker) preflight.Result {
	name := cmp.Or(s.Name, "job.yaml")
	file, err := source.Read(name, bytes.NewReader(s.Text), source.MaxOtherBytes)
	if err != nil {
		return preflight.UnreadableResult(name, err)
	}
	return c.CheckFile(name, file)
}

// lacksHost reports whether nothing is known of the machine that a local job is for.
func (b *SandboxedChecker) lacksHost(s Sent) bool { return b.isRemote && s.On == "" }

const unknownHost = "whether it fits your machine, which a team's server does not know; check it there, or describe that machine with --on"

// noteHost lists the fit of a local job as unchecked if it was, and reports that.
func (b *SandboxedChecker) noteHost(s Sent, r *preflight.Result) bool {
	isLocal := func(j check.Understood) bool { return j.Supports.OnHost() }
	unchecked := b.lacksHost(s) && slices.ContainsFunc(r.Jobs, isLocal)
	if unchecked {
		r.Unchecked = append(r.Unchecked, check.Unchecked{Area: "fit", Reason: unknownHost})
	}
	return unchecked
}

// Check gives the verdict on what was sent. With fix, it is the verdict on the fixed text, which is in Fixed.
func (b *SandboxedChecker) Check(s Sent, fix, unsafeFixes bool) (preflight.Result, error) {
	c, err := b.checker(s)
	if err != nil {
		return preflight.Result{}, err
	}
	r := s.check(c)
	if fix && r.Verdict != preflight.Unreadable {
		c.Options.UnsafeFixes = unsafeFixes
		r = c.Fix(r)
		r.Fixed = r.Text()
	}
	b.noteHost(s, &r)
	return r, nil
}

// Plan ranks the placements of what was sent, and keeps the first top. Its Check is set even with an error.
func (b *SandboxedChecker) Plan(s Sent, top int) (preflight.Plan, error) {
	c, err := b.checker(s)
	if err != nil {
		return preflight.Plan{}, err
	}
	checked := s.check(c)
	if _, err = checked.Only(); checked.Verdict == preflight.Unreadable {
		err = nil
	}
	isUnplaced := b.noteHost(s, &checked)
	p := c.PlanOf(checked, top)
	if isUnplaced {
		p.Placements = []preflight.Placement{}
		p.Notes = append(p.Notes, "it runs on your own machine; --engine batch prices it on Google Cloud")
	}
	return p, err
}

// Explain diagnoses a text, and gives up when ctx is done, as a small archive can hold a huge log.
func (b *SandboxedChecker) Explain(ctx context.Context, name string, text io.Reader) (preflight.Explanation, error) {
	c, err := b.checker(Sent{})
	if err != nil {
		return preflight.Explanation{}, err
	}
	return c.ExplainText(cmp.Or(name, "text"), readerUntil{ctx, text})
}

type readerUntil struct {
	ctx context.Context
	io.Reader
}

func (r readerUntil) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// HasQuotas reports whether the server knows any of its project's.
func (b *SandboxedChecker) HasQuotas() bool {
	accounts := b.project().Accounts
	return slices.ContainsFunc(b.cfg.Catalog, func(s offering.Seller) bool { return accounts.Limits(s.Name(), "") != nil })
}

// GPUs is the look-up with those.
func (b *SandboxedChecker) GPUs(f lookup.Filter) (lookup.GPUs, error) {
	list, err := lookup.ListGPUs(b.cfg, f)
	list.AddQuotas(b.cfg, f, b.project().Accounts)
	return list, err
}

// CouldLaunch reports whether a file that was checked is of the kind that Prepare takes.
func CouldLaunch(r preflight.Result) bool {
	g, err := r.Only()
	if err != nil || r.Verdict != preflight.Go {
		return false
	}
	on := g.Jobs[0].Supports
	return g.Traits.Own && on.Served && !on.OnHost()
}

// Prepare checks and places a sender's own job file for a run on some terms. Only one whose verdict is Go can be started.
func (b *SandboxedChecker) Prepare(ctx context.Context, s Sent, terms Terms, o run.LaunchOptions) (*run.Prepared, error) {
	// The name is recorded, and must not pass for a template's.
	s.Name = strings.ReplaceAll(path.Base(cmp.Or(s.Name, "job.yaml")), ":", "-")
	if !isPlainName(s.Name) {
		return nil, fmt.Errorf("the file's name must be one line of up to %d characters", usualTextLength)
	}
	return b.prepare(ctx, s, terms, nil, o)
}

func (b *SandboxedChecker) prepare(ctx context.Context, s Sent, terms Terms, form *filled, o run.LaunchOptions) (*run.Prepared, error) {
	if terms.forTeam() {
		s.Project, s.AsOf, s.Ignore = "", "", nil
	}
	c, err := b.checker(s)
	if err != nil {
		return nil, err
	}
	c.Facts.Local, c.Facts.Ignore = b.own.Facts.Local, s.Ignore // a local job would run on this machine
	c.Admit = func(g *job.Group) []check.Finding { return terms.confine(b.cfg.Adapters, g, form) }
	l, err := run.Place(ctx, b.cfg, c, s.check(run.ForLaunch(ctx, b.cfg, c, o.Dry)), o)
	if err != nil || l.Plan.Check.Verdict != preflight.Go {
		return l, err
	}
	l.Run.File, l.Run.Served, l.Run.Author = s.Name, true, terms.Author
	for i := range l.Specs {
		l.Specs[i].Job.Workdir = "" // the folder of a file that was sent is not on this machine
		if l.Supports.OnHost() {
			l.Specs[i].Job.Hidden = run.PrivateVariables()
		}
	}
	if terms.forTeam() {
		l.Run.Team = terms.Team.ID
		l.Run.Held, err = run.MostItCanTake(l.Run, l.Specs, l.Engine.Traits(), terms.Team.Unit)
	}
	return l, err
}

// Preview is what someone sees before they start something on a server. Without a GO, it has only the check.
type Preview struct {
	Check     preflight.Result     `json:"check"`
	Placement *preflight.Placement `json:"placement"`
	// Most is the most that it can cost, and null where nothing bounds that. Balance is null without a team.
	Unit    ledger.AllowanceUnit    `json:"unit"`
	Most    *ledger.AllowanceAmount `json:"most"`
	Balance *ledger.AllowanceAmount `json:"balance"`
}

// PreviewOf says what a launch would be for a team, or for the single user.
func PreviewOf(l *run.Prepared, team ledger.Team) *Preview {
	p := &Preview{Check: l.Plan.Check, Unit: ledger.Dollars}
	if team.ID != ledger.NoTeam {
		p.Unit, p.Balance = team.Unit, &team.Balance
	}
	if p.Check.Verdict != preflight.Go {
		return p
	}
	if len(l.Plan.Placements) > 0 {
		p.Placement = &l.Plan.Placements[0]
	}
	if most, err := run.MostItCanTake(l.Run, l.Specs, l.Engine.Traits(), p.Unit); err == nil {
		p.Most = &most
	}
	return p
}
