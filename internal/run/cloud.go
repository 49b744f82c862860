package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Outlay is where a run on a cloud would go, and what it may cost there.
type Outlay struct {
	Project string
	Jobs    []OutlayJob
	// HourlyUSD and MostUSD are nil where a price is not known.
	HourlyUSD, MostUSD *float64
	ByBudget           bool
	// Fallbacks are the regions to which it may move, in order.
	Fallbacks []string
	// Cuts say where the budget shortens a time limit.
	Cuts []string
}

// OutlayJob is one job's machines.
type OutlayJob struct {
	Name, Machine, Region string
	Spot                  bool
	AtOnce, Nodes         int
	// Deadline is when the engine would end an attempt by itself.
	Deadline time.Duration
}

func (c placer) placeOnCloud(ctx context.Context, l *Launch, g *job.Group, dry bool) error {
	checked := l.Plan.Check
	if err := cmp.Or(oneDestination(g, checked.Checked()), l.isReady(g, dry)); err != nil {
		return err
	}
	project, err := c.Evidence.ProjectOf(g)
	if dry && errors.Is(err, config.ErrNoProject) {
		project = "PROJECT"
	} else if err != nil {
		return err
	}
	ranked, _, _ := checked.Checked().Rank()
	site := launch.Site{
		Catalog: catalog.In(c.Facts.Catalog), Project: project, Ranked: ranked, Stockouts: stockouts(ctx),
		Pipelines: checked.Pipelines(), Traits: l.Engine.Traits(),
		Asked: func(j *job.Job) *offering.Request { return checked.Checked().Destination(j).Request },
	}
	if err := site.Place(l.Specs, g); err != nil {
		return err
	}
	// Dataflow reports what it costs as it goes.
	if i := slices.IndexFunc(l.Specs, func(s engine.JobSpec) bool { return s.Rate == 0 }); i >= 0 && l.Run.Budget != nil && !g.WarnOnBudget && g.Jobs[i].Engine != job.Dataflow {
		return fmt.Errorf("the price of %s is not known, so a budget cannot hold it; "+
			"name a machine type that gonogo knows, or in a job file its rate, or run it without a budget", g.Jobs[i].Name)
	}
	l.Outlay, err = l.outlay(catalog.In(c.Facts.Catalog), project)
	return err
}

// oneDestination refuses a group with a job that is meant for another place than the run's. It is no rule, so it cannot be ignored.
func oneDestination(g *job.Group, checked check.Result) error {
	first := g.Jobs[0]
	for _, j := range g.Jobs {
		switch to := checked.Destination(j); {
		case to.OtherCloud != "":
			return source.Errorf(to.Request.At, "%s goes to %s, where gonogo does not run jobs", j.Name, to.OtherCloud).
				WithRemedy("launch it with `sky launch`, rehearse it with --engine local, or move it to Google Cloud with `infra: gcp`")
		case j.Engine != first.Engine || j.Cluster.Context.V != first.Cluster.Context.V && g.Format == job.SkyPilotFormat:
			return source.Errorf(j.At, "%s is meant for another cloud or cluster than %s, and a run goes to one", j.Name, first.Name).
				WithRemedy("launch the file with `sky jobs launch`, or give each task a file of its own")
		}
	}
	return nil
}

// stockouts are only a preference, so a ledger that cannot be read has none.
func stockouts(ctx context.Context) []ledger.Stockout {
	home, _ := config.Home()
	path := filepath.Join(home, config.LedgerName)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	l, err := ledger.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer l.Close()
	all, _ := l.Stockouts(ctx, time.Now())
	return all
}

func (l *Launch) outlay(c *catalog.Catalog, project string) (*Outlay, error) {
	q, traits := &Outlay{Project: project}, l.Engine.Traits()
	first, err := supervise.FirstAttempts(l.Run, l.Specs, traits)
	if err != nil {
		return nil, err
	}
	var hourly float64
	for i, spec := range l.Specs {
		p := spec.Job.Cloud.Placement
		machine := cmp.Or(p.Machine, "the service's own machines")
		if p.Attached {
			machine += fmt.Sprintf(" + %s:%v", p.Accelerator, p.Count)
		}
		if m, err := c.Machine(p.Machine); err == nil && m.CoreShare > 0 {
			machine += " (sustains " + prose.Count(m.CoreShare, "vCPU") + ")"
		}
		deadline := spec.TryLength(traits)
		if share := first[i][0].Deadline / time.Duration(max(spec.Turns, 1)); share > 0 && share < deadline {
			if own := cmp.Or(spec.Timeout, spec.OwnTimeout); own > 0 && l.Run.Budget != nil || spec.Turns > 1 {
				q.Cuts = append(q.Cuts, fmt.Sprintf("so that the budget holds, each try of a task of %s is ended after %s, not %s", spec.Job.Name, prose.Duration(share), prose.Duration(deadline)))
			}
			deadline = share
		}
		q.Jobs = append(q.Jobs, OutlayJob{spec.Job.Name, machine, p.Region, p.Mode == job.Spot, spec.Slots, max(p.Nodes, 1), deadline})
		hourly += spec.Rate * float64(spec.Slots)
	}
	for _, p := range l.Specs[0].Placements[1:] {
		if !slices.Contains(q.Fallbacks, p.Region) {
			q.Fallbacks = append(q.Fallbacks, p.Region)
		}
	}
	if !slices.ContainsFunc(l.Specs, func(s engine.JobSpec) bool { return s.Rate == 0 }) {
		most, byBudget := supervise.MostItCanCost(l.Run, l.Specs, traits)
		q.HourlyUSD, q.MostUSD, q.ByBudget = &hourly, &most, byBudget
	}
	return q, nil
}
