package app

import (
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
	"github.com/gonogo-run/gonogo/internal/job"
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
	own *Checker
	// isRemote means that senders are on other machines, where their local jobs would run.
	isRemote bool

	mu     sync.Mutex
	known  knownProject
	readAt time.Time
}

// Sandboxed returns one that has this checker's project and accounts.
func (c *Checker) Sandboxed(isRemote bool) *SandboxedChecker {
	return &SandboxedChecker{own: c, isRemote: isRemote}
}

// project returns the server's project, if it has one, and what is known of it.
func (in *SandboxedChecker) project() (string, knownProject) {
	c := in.own
	name, err := c.app.Project(cmp.Or(c.options.Project, c.facts.Account.Project.V))
	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil && time.Since(in.readAt) > accountAge {
		in.known, in.readAt = c.readProject(name), time.Now()
	}
	return name, in.known
}

// checker returns one for a single submission. A live one reads the project anew.
func (in *SandboxedChecker) checker(s Sent, sent *submission, live bool) (*Checker, error) {
	project, known := in.project()
	sealed := *in.own.app
	sent.name, sent.text = cmp.Or(s.Name, "job.yaml"), s.Text
	sealed.sent, sealed.defaultProject = sent, func() string { return project }
	c, err := sealed.Checker(Options{
		Project: s.Project, Region: s.Region, Engine: s.Engine, On: s.On, AsOf: cmp.Or(s.AsOf, in.own.options.AsOf), Ignore: s.Ignore, Strict: s.Strict,
	})
	if err != nil {
		return nil, err
	}
	// The environment that matters is the sender's, of which nothing is known.
	c.facts.HasEnv = func(string) bool { return true }
	c.facts.Account, c.accountFiles = cmp.Or(known.account, in.own.facts.Account), in.own.accountFiles
	if in.lacksHost(s) && sent.terms == nil {
		c.facts.Ignore = append(slices.Clip(s.Ignore), "fit/host")
		c.facts.Local = func() account.Host { return account.Host{HasContainers: true} }
	}
	if !live {
		c.evidence.projects[project] = known
	}
	return c, nil
}

// lacksHost reports whether nothing is known of the machine that a local job is for.
func (in *SandboxedChecker) lacksHost(s Sent) bool { return in.isRemote && s.On == "" }

const unknownHost = "whether it fits your machine, which a team's server does not know; check it there, or describe that machine with --on"

// noteHost lists the fit of a local job as unchecked if it was, and reports that.
func (in *SandboxedChecker) noteHost(s Sent, r *Result) bool {
	unchecked := in.lacksHost(s) && slices.ContainsFunc(r.Jobs, func(j check.Understood) bool { return j.Engine == job.Local })
	if unchecked {
		r.Unchecked = append(r.Unchecked, check.Unchecked{Area: "fit", Reason: unknownHost})
	}
	return unchecked
}

// Check gives the verdict on what was sent. With fix, it is the verdict on the mended text, which is in Fixed.
func (in *SandboxedChecker) Check(s Sent, fix, unsafeFixes bool) (Result, error) {
	c, err := in.checker(s, &submission{}, false)
	if err != nil {
		return Result{}, err
	}
	r := c.Check(c.app.sent.name)
	if fix && r.Verdict != Unreadable {
		c.options.UnsafeFixes = unsafeFixes
		r = c.Fix(r)
		r.Fixed = r.draft.main.Text
	}
	in.noteHost(s, &r)
	return r, nil
}

// Plan ranks the placements of what was sent, and keeps the first top. Its Check is set even with an error.
func (in *SandboxedChecker) Plan(s Sent, top int) (Plan, error) {
	c, err := in.checker(s, &submission{}, false)
	if err != nil {
		return Plan{}, err
	}
	checked := c.Check(c.app.sent.name)
	if _, err = checked.only(); checked.Verdict == Unreadable {
		err = nil
	}
	isUnplaced := in.noteHost(s, &checked)
	p := c.plan(checked, top)
	if isUnplaced {
		p.Placements, p.Notes = []Placement{}, append(p.Notes, "it runs on your own machine; --engine batch prices it on Google Cloud")
	}
	return p, err
}

// Explain diagnoses a text, and gives up when ctx is done, as a small archive can hold a huge log.
func (in *SandboxedChecker) Explain(ctx context.Context, name string, text io.Reader) (Explanation, error) {
	c, err := in.checker(Sent{}, &submission{}, false)
	if err != nil {
		return Explanation{}, err
	}
	return c.explainText(cmp.Or(name, "text"), readerUntil{ctx, text})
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

// account returns what is known of the server's project.
func (in *SandboxedChecker) account() *account.Account {
	_, project := in.project()
	return cmp.Or(project.account, in.own.facts.Account)
}

// HasQuotas reports whether the server knows any of its project's.
func (in *SandboxedChecker) HasQuotas() bool { return in.account().HasQuotas() }

// GPUs is the look-up with those.
func (in *SandboxedChecker) GPUs(f Filter) (GPUs, error) {
	known := in.account()
	list, err := in.own.app.GPUs(f)
	for i := 0; i < len(list.GPUs) && known.HasQuotas(); i++ {
		in.own.app.addQuotas(&list.GPUs[i], known, f.Name == "" && f.Region == "")
	}
	return list, err
}

// Prepare checks and places a sender's own job file for a run on some terms. Only a Launch whose verdict is Go can be started.
func (in *SandboxedChecker) Prepare(ctx context.Context, s Sent, terms Terms, o RunOptions) (*Launch, error) {
	// The name is recorded, and must not pass for a template's.
	s.Name = strings.ReplaceAll(path.Base(cmp.Or(s.Name, "job.yaml")), ":", "-")
	if !isPlainName(s.Name) {
		return nil, fmt.Errorf("the file's name must be one line of up to %d characters", usualTextLength)
	}
	return in.prepare(ctx, s, &submission{terms: &terms}, o)
}

func (in *SandboxedChecker) prepare(ctx context.Context, s Sent, sent *submission, o RunOptions) (*Launch, error) {
	if sent.terms.forTeam() {
		s.Project, s.AsOf, s.Ignore = "", "", nil
	}
	c, err := in.checker(s, sent, !o.Dry)
	if err != nil {
		return nil, err
	}
	l, err := c.Prepare(ctx, sent.name, o)
	if err != nil || l.Plan.Check.Verdict != Go {
		return l, err
	}
	l.run.File, l.run.Served, l.run.Author = sent.name, true, sent.terms.Author
	for i := range l.specs {
		// The folder of a file that was sent is not on this machine.
		if l.specs[i].Job.Workdir = ""; l.run.Engine == string(job.Local) {
			l.specs[i].Job.Hidden = privateVariables()
		}
	}
	return l, l.chargeTo(sent.terms.Team)
}
