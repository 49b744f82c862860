package engine

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// JobSpec is what a job runs and how it is supervised, as fixed at launch.
type JobSpec struct {
	Job TaskSpec `json:"job"`
	// Prepared is set once the engine has pinned the job.
	Prepared  bool          `json:"prepared,omitempty"`
	After     []int         `json:"after,omitempty"`
	Companion bool          `json:"companion,omitempty"`
	Slots     int           `json:"slots"`
	Retries   int           `json:"retries,omitempty"`
	Timeout   time.Duration `json:"timeout_ns,omitempty"`
	Stall     time.Duration `json:"stall_ns,omitempty"`
	// Rate is dollars for each hour of a task.
	Rate float64 `json:"rate_usd,omitempty"`
	// SpotAttempts is how many of a task's attempts are on Spot before the rest cost OnDemandRate. Zero is all.
	SpotAttempts int     `json:"spot_attempts,omitempty"`
	OnDemandRate float64 `json:"on_demand_rate_usd,omitempty"`

	// Placements are the job's part of each of the group's, best first. Placed is the present one,
	// and a higher MovingTo the one that it takes once its attempts here have ended.
	Placements    []CloudPlacement `json:"placements,omitempty"`
	Placed        int              `json:"placed,omitempty"`
	MovingTo      int              `json:"moving_to,omitempty"`
	FailoverAfter time.Duration    `json:"failover_after_ns,omitempty"`
	// Limit is the engine's deadline for an attempt that has no other, as a companion's is the length of its group.
	Limit time.Duration `json:"limit_ns,omitempty"`
	// A service's own request counts as one task, within which it may run so many Turns one after another, each up to OwnTimeout.
	Turns      int           `json:"turns,omitempty"`
	OwnTimeout time.Duration `json:"own_timeout_ns,omitempty"`

	// A task has a row of the table, or one of TaskEnv, or neither.
	TablePath string `json:"table_path,omitempty"`
	TableText string `json:"-"`
	// TrimsCells is set where the cells of the table lose the spaces around their commas.
	TrimsCells bool                `json:"trims_cells,omitempty"`
	TaskEnv    []map[string]string `json:"task_env,omitempty"`

	// Owner is nil unless the job's format sets it, at the launch and again when the spec is read from the ledger.
	Owner Owner `json:"-"`
}

// Owner is a program that launches jobs through gonogo, and has its own way with their tasks. It may also be a supervise.StepObserver.
type Owner interface {
	// Attempt returns what a task has beyond its job. The table is nil for a job without one.
	Attempt(key Key, table *job.Table) Attempt
}

// NewJobSpec returns a job's work and how it is supervised. Its format may add to that, and its engine then places it.
func NewJobSpec(g *job.Group, j *job.Job) (JobSpec, error) {
	file, err := Absolute(g.File)
	if err != nil {
		return JobSpec{}, err
	}
	spec := JobSpec{
		Job: TaskSpec{
			Position: slices.Index(g.Jobs, j), Name: j.Name, Tasks: j.TaskCount(),
			Step:    Step{Script: j.Script.V, Image: j.Image.V, Args: j.Args},
			Workdir: job.PathFrom(file, cmp.Or(j.Workdir.V, ".")), Env: job.ByName(j.Env), Secrets: job.ByName(j.Secrets),
		},
		Companion: j.Companion, Slots: j.Width(), Retries: j.Retries.V, Timeout: j.Timeout.V, Stall: j.Stall.V,
		Rate: j.Rate.V, OnDemandRate: j.Rate.V, SpotAttempts: j.SpotAttempts.V,
	}
	if j.Supports.OnCloud() {
		spec.Job.Cloud = &Cloud{
			Staging: g.Staging.V, ServiceAccount: g.ServiceAccount.V, Labels: job.ByName(g.Labels),
			Network: g.Network.V, Subnetwork: g.Subnetwork.V, PrivateIP: !g.PublicIP.Or(true),
		}
	}
	for _, v := range j.Inputs {
		spec.Job.Files = append(spec.Job.Files, NewFile(file, v.Name, v.Value, false))
	}
	for _, v := range j.Outputs {
		spec.Job.Files = append(spec.Job.Files, NewFile(file, v.Name, v.Value, true))
	}
	for _, name := range j.After {
		spec.After = append(spec.After, slices.Index(g.Jobs, g.Job(name.V)))
	}
	if j.Table != nil {
		spec.TableText, spec.TrimsCells = j.Table.File.Text, true
		spec.TablePath, err = filepath.Abs(j.Table.File.Name)
	}
	return spec, err
}

// Absolute names a file so that its paths mean the same from any folder, to any later supervisor.
func Absolute(file *source.File) (*source.File, error) {
	path, err := filepath.Abs(file.Name)
	return &source.File{Name: path}, err
}

// TryLength returns the longest that one try can run without a budget. An engine's longest run may be only its default.
func (s *JobSpec) TryLength(traits Traits) time.Duration {
	length := cmp.Or(s.Timeout, s.OwnTimeout, traits.LongestRun)
	return min(length, cmp.Or(s.Limit, length))
}

// Place puts the job in one of its placements.
func (s *JobSpec) Place(i int) {
	cloud := *s.Job.Cloud
	cloud.Placement = s.Placements[i]
	s.Job.Cloud, s.Placed, s.MovingTo = &cloud, i, i
	s.Rate, s.OnDemandRate = cloud.Placement.Rate, cloud.Placement.OnDemandRate
}

// Accelerators returns how many a task counts as in one of the placements. A task without any counts as one, so that none is free.
func (s *JobSpec) Accelerators(placement int) float64 {
	if placement >= len(s.Placements) {
		return max(s.Job.Needs.GPUs, 1)
	}
	p := s.Placements[placement]
	return max(p.Count, 1) * float64(max(p.Nodes, 1))
}

// LimitCompanions ends them with their group even if nobody is there, wherever the others' timeouts say how long that is.
func LimitCompanions(specs []JobSpec) {
	seconds := time.Hour.Seconds() // in which the others wait for machines and start
	for _, spec := range specs {
		if spec.Companion {
			continue
		}
		if spec.Timeout == 0 {
			return
		}
		rounds := math.Ceil(float64(spec.Job.Tasks) / float64(spec.Slots))
		seconds += spec.Timeout.Seconds() * float64(1+spec.Retries) * rounds
	}
	for i := range specs {
		if specs[i].Companion {
			specs[i].Limit = time.Duration(min(seconds, 1e9)) * time.Second
		}
	}
}
