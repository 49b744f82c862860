package slurmcheck_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func site() *slurmcheck.Facts {
	return &slurmcheck.Facts{
		Info: cluster.Info{Nodes: []cluster.Node{
			{Partitions: []string{"cpu"}},
			{Capacity: cluster.Capacity{Devices: map[string]float64{"gpu": 1}}, Features: []string{"t4"}, Partitions: []string{"gpu"}},
		}},
		Partitions:   []slurmcheck.Partition{{Name: "cpu", Default: true}, {Name: "gpu"}},
		MaxArraySize: new(1001), MaxArrayTasks: 500, MaxJobCount: 9000,
	}
}

func TestASubmissionIsInTheClustersOwnWords(t *testing.T) {
	pool := &job.Pool{}
	for _, model := range []string{"L4", "T4"} {
		pool.Options = append(pool.Options, &job.Resources{Accelerator: job.Write(model, source.Span{})})
	}
	got := slurmcheck.SubmissionOf(cluster.FitJob(site(), catalog.Embedded(), &job.Job{Pools: []*job.Pool{pool}}).Primary())
	want := slurmcheck.Submission{Partition: "gpu", Constraint: "t4", MaxArray: 500, MaxQueued: 9000}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(got)); diff != "" {
		t.Errorf("the submission (-want +got):\n%s", diff)
	}
}

func TestEachRoleFindsItsPartitionAndAllDrawOnOneAccount(t *testing.T) {
	cpus := job.Write(job.Amount{N: 3}, source.Span{})
	j := &job.Job{Pools: []*job.Pool{
		{Role: "reader", Options: []*job.Resources{{CPUs: cpus}}},
		{Role: "trainer", Options: []*job.Resources{{CPUs: cpus, Accelerator: job.Write("T4", source.Span{})}}},
	}}
	for limit, want := range map[float64]bool{6: true, 5: false} {
		c := site()
		c.Associations = []slurmcheck.Association{{Account: "lab", TRESLimits: slurmcheck.TRESLimits{Total: map[string]float64{"cpu": limit}}}}
		fit := cluster.FitJob(c, catalog.Embedded(), j)
		if got := fit.Roles[0].Partition + " " + fit.Roles[1].Partition; got != "cpu gpu" || !fit.RolesFit() {
			t.Errorf("the roles go to %s and fit alone: %v; want cpu gpu and true", got, fit.RolesFit())
		}
		if fit.Fits() != want {
			t.Errorf("with %v CPUs for the account, the job fits: %v; want %v", limit, fit.Fits(), want)
		}
	}
}
