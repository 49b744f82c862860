package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Remainder is the verdict on the unfinished tasks of a run on a cloud, and what they may cost.
type Remainder struct {
	Run      string           `json:"run"`
	Check    preflight.Result `json:"check"`
	SpentUSD float64          `json:"spent_usd"`
	// HourlyUSD and MostUSD are nil where a price is not known. MostUSD comes on top of what is spent.
	HourlyUSD *float64 `json:"hourly_usd"`
	MostUSD   *float64 `json:"most_usd"`
	ByBudget  bool     `json:"by_budget"`
	// Hold is what a team's run would set aside of its allowance, which is counted in Unit.
	Hold *ledger.AllowanceAmount `json:"hold,omitempty"`
	Unit ledger.AllowanceUnit    `json:"unit,omitempty"`
}

// Remainder checks a run's unfinished tasks against their project as it is now, and prices them under a new budget, or its own for nil.
// It is nil where a resume would ask a cloud for nothing new.
func (r *Runs) Remainder(ctx context.Context, s Status, budget *float64) (*Remainder, error) {
	if s.State.Live() || s.State == ledger.Succeeded {
		return nil, nil
	}
	d, err := r.load(ctx, s.ID)
	if err != nil || d.Specs[0].Job.Cloud == nil || d.Specs[0].Job.Cloud.Adopted != "" {
		return nil, err
	}
	if sent, err := r.isAllSent(ctx, d.Run); err != nil || sent && budget == nil {
		return nil, err
	}
	if d.Run.Budget, err = nextBudget(d.Run, budget, nil); err != nil {
		return nil, err
	}
	rest := &Remainder{Run: s.ID, SpentUSD: s.CostUSD}
	hold, err := d.nextHold("")
	if err != nil {
		return nil, err
	}
	// An interrupted run still has its hold.
	if hold != nil {
		rest.Hold, rest.Unit = new(cmp.Or(d.Run.Held, hold.Amount)), d.Run.Unit
	}
	rest.Check, err = r.checkRest(ctx, d)
	if err = cmp.Or(err, rest.Check.LiveErr); err != nil || slices.ContainsFunc(d.Specs, hasNoRate) {
		return rest, err
	}
	var hourly float64
	left := d.unfinished()
	for _, spec := range left {
		hourly += spec.Rate * float64(min(spec.Slots, spec.Job.Tasks))
	}
	most, byBudget := supervise.MostItCanCost(d.Run, left, d.Engine.Traits())
	if byBudget {
		most = max(most-s.CostUSD, 0)
	}
	rest.HourlyUSD, rest.MostUSD, rest.ByBudget = &hourly, &most, byBudget
	return rest, nil
}

// isAllSent reports whether an interrupted run has given its engine every unfinished task, so that a resume only adopts them.
func (r *Runs) isAllSent(ctx context.Context, run ledger.Run) (bool, error) {
	if !run.State.Live() || run.Stop.State != "" {
		return false, nil
	}
	unsent := 0
	for _, j := range run.Jobs {
		unsent += j.Total - j.Succeeded - j.Failed
	}
	err := r.ledger.LatestAttempts(ctx, run.ID, func(a ledger.AttemptRecord) error {
		if a.State.Live() {
			unsent--
		}
		return nil
	})
	return unsent <= 0, err
}

// checkRest checks the job file while that is still what the run has left to do, and otherwise the machines that the run has recorded.
func (r *Runs) checkRest(ctx context.Context, d *Definition) (preflight.Result, error) {
	run, specs := d.Run, d.Specs
	origin, cloud := run.Origin, specs[0].Job.Cloud
	// What the engine makes of each field was settled when the run began, perhaps by an earlier release.
	settled := []string{"spec/not-honoured"}
	o := r.checker.Options
	c, err := r.checker.WithOptions(preflight.Options{
		AsOf: o.AsOf, Ignore: slices.Concat(o.Ignore, origin.Ignore, settled),
		Project: cloud.Project, Engine: run.Engine, Region: origin.Region, Image: origin.Image,
	})
	if err != nil {
		return preflight.Result{}, err
	}
	c = ForLaunch(ctx, r.Config, c, false)

	hasBegun := slices.ContainsFunc(run.Jobs, func(j ledger.JobProgress) bool { return j.Succeeded > 0 })
	hasOtherTable := func(spec engine.JobSpec) bool { return tableChange(spec) != "" }
	if !hasBegun && hasSameFile(run) && !slices.ContainsFunc(specs, hasOtherTable) {
		if checked := c.Check(run.File); checked.Verdict != preflight.Unreadable {
			return checked, nil
		}
	}
	if cloud.Native != nil {
		c.Options.Region = cloud.Placement.Region
		whole, err := specs[0].Job.WithSecretsInRequest()
		if err != nil {
			return preflight.Result{}, err
		}
		return checkRecorded(c, run.ID+".json", string(whole.Cloud.Native)), nil
	}
	// The run moves on from a placement that is refused, so any one that is left will do.
	var first *preflight.Result
	for placement := specs[0].Placed; placement < len(specs[0].Placements); placement++ {
		text, err := d.restOf(placement)
		if err != nil {
			return preflight.Result{}, err
		}
		checked := checkRecorded(c, run.ID+".yaml", text)
		if checked.Verdict == preflight.Go || checked.LiveErr != nil {
			return checked, checked.LiveErr
		}
		first = cmp.Or(first, &checked)
	}
	return *first, nil
}

// changeableAreas have the rules whose answers depend on the project and the day.
var changeableAreas = []string{"quota", "access", "retired", "location", "input"}

// checkRecorded checks a request that was GO at its launch, by what can have changed since.
func checkRecorded(c preflight.Checker, name, text string) preflight.Result {
	checked := c.Evaluate(name, preflight.Sources{Main: &source.File{Name: name, Text: text}})
	if checked.Verdict == preflight.Unreadable {
		unseen := check.Unchecked{Area: "quota", Reason: "this run's machines, which no job file can describe"}
		checked.Unchecked = append(checked.Unchecked, unseen)
	}
	checked.Findings = slices.DeleteFunc(checked.Findings, func(f check.Finding) bool {
		area, _, _ := strings.Cut(f.Rule, "/")
		return !slices.Contains(changeableAreas, area)
	})
	checked.Verdict = preflight.Go
	if slices.ContainsFunc(checked.Findings, func(f check.Finding) bool { return f.Severity == check.Error }) {
		checked.Verdict = preflight.NoGo
	}
	return checked
}

// restFile is a job file with only what a run asks of its project.
type restFile struct {
	Version        int                `yaml:"gonogo"`
	Engine         string             `yaml:"engine"`
	Project        string             `yaml:"project"`
	Regions        []string           `yaml:"regions,flow"`
	ServiceAccount string             `yaml:"service_account,omitempty"`
	Network        string             `yaml:"network,omitempty"`
	Subnetwork     string             `yaml:"subnetwork,omitempty"`
	PublicIP       bool               `yaml:"public_ip"`
	Jobs           map[string]restJob `yaml:"jobs"`
}

type restJob struct {
	Run       string            `yaml:"run"`
	Tasks     int               `yaml:"tasks"`
	After     []string          `yaml:"after,omitempty,flow"`
	Companion bool              `yaml:"companion,omitempty"`
	Inputs    map[string]string `yaml:"inputs,omitempty"`
	Resources restResources     `yaml:"resources,omitempty"`
}

type restResources struct {
	Machine      string   `yaml:"machine,omitempty"`
	Accelerator  string   `yaml:"accelerator,omitempty"`
	Provisioning job.Mode `yaml:"provisioning,omitempty"`
	Nodes        int      `yaml:"nodes,omitempty"`
	Disk         float64  `yaml:"disk,omitempty"`
	DiskType     string   `yaml:"disk_type,omitempty"`
}

// restOf writes a job file that asks a project for what a cloud run's unfinished jobs need in one of its placements:
// a task for each machine that they use at once, and their inputs in buckets. It is for checking, and runs nothing.
func (d *Definition) restOf(placement int) (string, error) {
	specs := d.unfinished()
	cloud := specs[0].Job.Cloud
	file := restFile{
		Version: 1, Engine: d.Run.Engine, Project: cloud.Project, Regions: []string{specs[0].Placements[placement].Region},
		ServiceAccount: cloud.ServiceAccount, Network: cloud.Network, Subnetwork: cloud.Subnetwork, PublicIP: !cloud.PrivateIP,
		Jobs: map[string]restJob{},
	}
	for _, spec := range specs {
		if spec.Job.Tasks == 0 {
			continue
		}
		p := spec.Placements[placement]
		atOnce, perMachine := min(spec.Job.Tasks, spec.Slots), max(p.TasksPerMachine, 1)
		j := restJob{Run: "true", Tasks: (atOnce + perMachine - 1) / perMachine, Companion: spec.Companion}
		j.Resources = restResources{Machine: p.Machine, Provisioning: p.Mode, Nodes: p.Nodes, Disk: p.DiskGiB, DiskType: p.DiskType}
		if p.Attached {
			j.Resources.Accelerator = fmt.Sprintf("%s:%v", p.Accelerator, p.Count)
		}
		for _, earlier := range spec.After {
			if specs[earlier].Job.Tasks > 0 {
				j.After = append(j.After, specs[earlier].Job.Name)
			}
		}
		if len(j.After) == 0 { // or an earlier job may be yet to write them
			j.Inputs = bucketInputs(spec.Job.Files)
		}
		file.Jobs[spec.Job.Name] = j
	}
	text, err := yaml.Marshal(file)
	return string(text), err
}

func bucketInputs(files []engine.TaskFile) map[string]string {
	inputs := map[string]string{}
	for _, f := range files {
		if !f.Output && job.IsURL(f.Path) {
			inputs[f.Variable] = f.Path
		}
	}
	return inputs
}
