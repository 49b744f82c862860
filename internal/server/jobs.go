package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// explainTimeout bounds the reading of a log that was sent compressed.
const explainTimeout = 20 * time.Second

func (c *call) check(request api.CheckQuery) (preflight.Report, error) {
	defer c.compute()()
	request.Text = c.text
	result, err := c.sandbox.Check(request.Sent, request.Fix, request.UnsafeFixes)
	isOneLineFromCurl := c.claimsForm() && len(c.text) > 0 && !bytes.ContainsAny(c.text, "\r\n")
	if result.Verdict == preflight.Unreadable && !result.WhollySkipped() && isOneLineFromCurl {
		result.Findings[0].Remedy = "it came as one line; `curl -d` drops a file's line ends, and `--data-binary` keeps them"
	}
	return preflight.ReportOf(result), err
}

func (c *call) plan(request api.PlanQuery) (preflight.Plan, error) {
	defer c.compute()()
	top := *cmp.Or(request.Top, new(100))
	request.Text = c.text
	if top < 0 {
		return preflight.Plan{}, errors.New("top must be 0 or more")
	}
	return c.sandbox.Plan(request.Sent, top)
}

func (c *call) explain(request api.ExplainQuery) (preflight.Explanation, error) {
	defer c.compute()()
	ctx, cancel := context.WithTimeout(c.ctx, explainTimeout)
	defer cancel()
	return c.sandbox.Explain(ctx, request.Name, bytes.NewReader(c.text))
}

func (c *call) gpus(request lookup.Filter) (lookup.GPUs, error) {
	defer c.compute()()
	return c.sandbox.GPUs(request)
}

func (c *call) policy() (ledger.Policy, error) {
	if !c.isTeam {
		return team.SoloPolicy(c.cfg.Adapters), nil
	}
	settings, err := c.ledger.Settings(c.ctx)
	return *cmp.Or(settings.Policy, &ledger.Policy{}), err
}

// terms returns those of a launch. On a team server some team always pays.
func (c *call) terms(teamName string) (t team.Terms, err error) {
	if t.Team, err = c.scope(teamName); err != nil {
		return t, err
	}
	if c.isTeam && t.Team.ID == ledger.NoTeam {
		return t, errors.New("an admin has no allowance, so name the team that pays")
	}
	t.Author = c.person.Name
	t.Policy, err = c.policy()
	return t, err
}

func errOnlyTemplates(t ledger.Team) error {
	return refuse(http.StatusForbidden, "%s runs only templates; an admin can allow it its own job files", t.Name)
}

// prepared is a launch that is checked and priced. atMost is what its sender has agreed to, if anything.
type prepared struct {
	launch *run.Prepared
	payer  ledger.Team
	atMost *ledger.AllowanceAmount
}

func (p prepared) preview() *team.Preview { return team.PreviewOf(p.launch, p.payer) }

func (c *call) prepareFile(request api.FileLaunch) (prepared, error) {
	return c.placeFile(request, false)
}

func (c *call) placeFile(request api.FileLaunch, dry bool) (prepared, error) {
	terms, err := c.terms(request.Team)
	switch {
	case err != nil:
		return prepared{}, err
	case c.isTeam && !terms.Team.OwnFiles:
		return prepared{}, errOnlyTemplates(terms.Team)
	case request.Pilot < 0 || request.StallSeconds < 0 || request.StallSeconds > 1e9 || request.BudgetUSD != nil && *request.BudgetUSD < 0:
		return prepared{}, errors.New("a budget, a stall or a pilot cannot be below 0, nor a stall take decades")
	}
	request.Text = c.text
	launch, err := c.sandbox.Prepare(c.ctx, request.Sent, terms, run.LaunchOptions{
		Budget: request.BudgetUSD, Stall: time.Duration(request.StallSeconds * float64(time.Second)), Pilot: request.Pilot, Dry: dry,
	})
	return prepared{launch, terms.Team, request.AtMost}, err
}

func (c *call) prepareTemplate(request api.TemplateLaunch) (prepared, error) {
	t, err := c.template(api.Nothing{})
	if err != nil {
		return prepared{}, err
	}
	terms, err := c.terms(request.Team)
	if err == nil && request.Name != "" {
		err = team.ValidateLine("a run's name", request.Name, team.MaxName)
	}
	if err != nil {
		return prepared{}, err
	}
	form := team.Form{RunName: request.Name, Values: map[string]string{}}
	form.Upload = func(id string) (string, int64, error) { return c.uploads.Find(terms.Team.ID, id) }
	for name, value := range request.Parameters {
		switch value.(type) {
		case string, json.Number:
			form.Values[name] = fmt.Sprint(value)
		default:
			return prepared{}, team.FormError{name: "must be a string or a number"}
		}
	}
	launch, err := c.sandbox.PrepareTemplate(c.ctx, t, form, terms, false)
	return prepared{launch, terms.Team, request.AtMost}, err
}

// refuseNoGo returns nil for a GO.
func refuseNoGo(checked preflight.Result) error {
	if checked.Verdict == preflight.Go {
		return nil
	}
	message := "NO-GO"
	if len(checked.Findings) > 0 {
		message += ": " + checked.Findings[0].Message
	}
	return &api.Error{Status: http.StatusUnprocessableEntity, Message: message, Check: &checked}
}

func (c *call) start(p prepared) (run.Status, error) {
	preview := p.preview()
	if err := refuseNoGo(preview.Check); err != nil {
		return run.Status{}, err
	}
	if p.atMost != nil && (preview.Most == nil || *preview.Most > *p.atMost) {
		return run.Status{}, refuse(http.StatusConflict,
			"this can cost more than the %s that was agreed to; look at it again before you start it", preview.Unit.Format(*p.atMost))
	}
	id, err := c.manager.Start(c.ctx, p.launch)
	if err != nil {
		return run.Status{}, err
	}
	return c.runs.Status(c.ctx, id)
}

func (*call) preview(p prepared) (team.Preview, error) { return *p.preview(), nil }

func (c *call) dryRun(request api.FileLaunch) (run.DryRun, error) {
	p, err := c.placeFile(request, true)
	if err == nil {
		err = refuseNoGo(p.launch.Plan.Check)
	}
	if err != nil {
		return run.DryRun{}, err
	}
	return p.launch.DryRun()
}

func (c *call) upload(request api.Upload) (team.Uploaded, error) {
	terms, err := c.terms(request.Team)
	if err != nil {
		return team.Uploaded{}, err
	}
	return c.uploads.Add(terms.Team.ID, request.Name, c.file, int64(terms.Policy.MaxUploadMiB)<<20)
}

// templateTexts returns the published templates. The single user has only the one that gonogo ships.
func (c *call) templateTexts() (map[string]string, error) {
	if !c.isTeam {
		return map[string]string{classifier.Name: classifier.Template}, nil
	}
	return c.ledger.Templates(c.ctx)
}

func (c *call) readTemplate(name, text string) (*team.Template, error) {
	t, err := team.ReadTemplate(c.cfg.Adapters, name, text)
	if err == nil && !isAdmin(c.person) {
		t.Text = ""
	}
	return t, err
}

func (c *call) templates(api.Nothing) (api.Templates, error) {
	list := api.Templates{Templates: []*team.Template{}}
	texts, err := c.templateTexts()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		t, readErr := c.readTemplate(name, texts[name])
		list.Templates = append(list.Templates, t)
		err = errors.Join(err, readErr)
	}
	return list, err
}

func (c *call) template(api.Nothing) (*team.Template, error) {
	name := c.r.PathValue("template")
	texts, err := c.templateTexts()
	if err != nil {
		return nil, err
	} else if texts[name] == "" {
		return nil, refuse(http.StatusNotFound, "there is no template %q", name)
	}
	return c.readTemplate(name, texts[name])
}

// publish takes only a template that a team could launch as it stands.
func (c *call) publish(api.Nothing) (*team.Template, error) {
	name := cmp.Or(c.r.PathValue("template"), c.r.PostForm.Get("name"))
	policy, err := c.policy()
	if err = errors.Join(err, team.ValidateTemplateName(name)); err != nil {
		return nil, err
	}
	t, err := c.readTemplate(name, string(c.text))
	if err != nil {
		return nil, err
	}
	anyTeam := ledger.Team{ID: -1, Unit: ledger.Minutes}
	launch, err := c.sandbox.Rehearse(c.ctx, t, team.Terms{Policy: policy, Team: anyTeam})
	if err == nil {
		err = refuseNoGo(launch.Plan.Check)
	}
	if err != nil {
		return nil, err
	}
	return t, c.ledger.SetTemplate(c.ctx, name, t.Text)
}

func (c *call) withdraw(t *team.Template) (api.Nothing, error) {
	return api.Nothing{}, c.ledger.SetTemplate(c.ctx, t.Name, "")
}
