package server

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// templateTexts returns the published templates. The single user, whom anyone on the machine can pass for, has only ours.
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
		list.Templates, err = append(list.Templates, t), errors.Join(err, readErr)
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
	t, err := team.ReadTemplate(c.cfg.Adapters, name, string(c.text))
	if err != nil {
		return nil, err
	}
	anyTeam := ledger.Team{ID: -1, Unit: ledger.Minutes}
	launch, err := c.sandbox.Rehearse(c.ctx, t, team.Terms{Policy: policy, Team: anyTeam})
	if err != nil {
		return nil, err
	} else if launch.Plan.Check.Verdict != preflight.Go {
		return nil, errNoGo(launch.Plan.Check)
	}
	return t, c.ledger.SetTemplate(c.ctx, name, t.Text)
}

func (c *call) withdraw(api.Nothing) (api.Nothing, error) {
	t, err := c.template(api.Nothing{})
	if err != nil {
		return api.Nothing{}, err
	}
	return api.Nothing{}, c.ledger.SetTemplate(c.ctx, t.Name, "")
}
