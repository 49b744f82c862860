package slurm

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/job"
)

// clusters implements engine.Clusters. A login node has one.
type clusters struct{}

func (clusters) Empty() cluster.Cluster { return &slurmcheck.Facts{} }

// Target is not known for a script that names another cluster of the site.
func (clusters) Target(asked job.ClusterOptions) (engine.Target, bool) {
	return engine.Target{}, asked.Allocation == nil || !asked.Context.Given()
}

func (clusters) IsSetUp(engine.Target) bool {
	_, err := exec.LookPath("sbatch")
	return err == nil && (slurmcmd.Locate() != "" || os.Getenv("SLURM_CONF_SERVER") != "")
}

func (clusters) Locate(engine.Target) (string, error) {
	return cmp.Or(slurmcmd.Locate(), "cluster"), nil
}

func (clusters) Pull(ctx context.Context, _ engine.Target) (cluster.Cluster, error) {
	return slurmcmd.Pull(ctx)
}

// DryRun gives sbatch a script on its standard input, where --test-only reads the directives and runs nothing.
func (clusters) DryRun(ctx context.Context, j *job.Job, viaEngine func() error) error {
	script := j.Cluster.Allocation
	if script == nil {
		return viaEngine()
	}
	if script.Text == "" {
		return errors.New("the submission has parts that are not known")
	}
	return testOnly(ctx, slurmcmd.Call{Args: append([]string{"sbatch", "--test-only"}, script.Options...), Stdin: script.Text})
}

func testOnly(ctx context.Context, sbatch slurmcmd.Call) error {
	_, err := sbatch.Run(ctx)
	if slurmcmd.Refused(err) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}

func doctor(_ context.Context, accounts engine.Accounts) []engine.Need {
	pulled, err := accounts.Cluster()
	c, _ := pulled.(*slurmcheck.Facts)
	switch {
	case errors.Is(err, slurmcmd.ErrNoCluster):
		return []engine.Need{engine.Missing.Need("cluster", "sbatch is not on the PATH", "ssh LOGIN_NODE")}
	case c == nil:
		return []engine.Need{engine.Missing.Need("cluster", err.Error(), "scontrol ping")}
	}
	needs := []engine.Need{engine.Ready.Need("containers", c.Containers, "")}
	if c.Containers == slurmcheck.NoContainers {
		const detail = "neither Apptainer nor Singularity is on the PATH, so a job with an image needs --no-container"
		needs[0] = engine.Limited.Need("containers", detail, "module load apptainer")
	}
	if c.Associations != nil && len(c.Associations) == 0 {
		const command = `sacctmgr add user "$USER" account=ACCOUNT`
		needs = append(needs, engine.Missing.Need("account", "you have none, and the cluster demands one", command))
	}
	return engine.ClusterNeeds(&c.Info, "sinfo -R", needs)
}

const settings engine.Settings[Settings] = "cluster"

// Settings are what a job asks of the cluster, besides its Needs. What is empty is left to the cluster.
type Settings struct {
	Nodes       int `json:"nodes,omitempty"` // for each task
	Parallelism int `json:"parallelism,omitempty"`
	// Array is the most tasks in one array. Zero sends each alone.
	Array int `json:"array,omitempty"`
	// GPU is the type of their GRES.
	GPU        string `json:"gpu,omitempty"`
	Partition  string `json:"partition,omitempty"`
	Account    string `json:"account,omitempty"`
	QOS        string `json:"qos,omitempty"`
	Constraint string `json:"constraint,omitempty"`
}

// Store makes them a job's.
func (s *Settings) Store(j *engine.TaskSpec) {
	j.Array = new(s.Array)
	settings.Set(j, *s)
}

func place(specs []engine.JobSpec, checked engine.Checked) (engine.Site, error) {
	site := engine.Site{Name: "the Slurm cluster"}
	for i, j := range checked.Group.Jobs {
		spec, fit := &specs[i], checked.Result.Fit(j).Primary()
		if checked.Facts.NoContainer {
			spec.Job.DropContainers()
		}
		if err := spec.Request(fit); err != nil {
			return site, err
		}
		asked := slurmcheck.SubmissionOf(fit)
		spec.Slots = min(spec.Slots, cmp.Or(asked.MaxQueued, job.MaxTasks))
		s := Settings{
			Nodes: fit.Request.Nodes, Parallelism: spec.Slots, GPU: asked.GPUType,
			Partition: asked.Partition, Constraint: asked.Constraint, Account: j.Cluster.Account.V, QOS: j.Cluster.QOS.V,
		}
		// An array of all that the user may submit would wait for their last other job.
		if s.Nodes == 1 && asked.MaxArray != 1 {
			s.Array = min(cmp.Or(asked.MaxArray, usualArray), cmp.Or((asked.MaxQueued+1)/2, spool.LargestArray), spool.LargestArray)
		}
		s.Store(&spec.Job)
		site.Tasks = append(site.Tasks, spec.Describe(s.Nodes, s.GPU, "in", s.Partition))
	}
	return site, nil
}
