package slurmcmd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
)

func TestLikeNodesAreGroupedAndSleepingOnesCount(t *testing.T) {
	got := parseNodes(`NodeName=g1 CPUAlloc=60 CPUEfctv=62 CPUTot=64 AvailableFeatures=ib,a100 Gres=gpu:a100:4(S:0,1),tmp:no_consume:2K ` +
		`GresUsed=gpu:a100:3(IDX:0,2-3) OS=Linux 5.14 #1 SMP RealMemory=2048 AllocMem=1024 State=MIXED Partitions=gpu
NodeName=g2 CPUEfctv=62 CPUTot=64 AvailableFeatures=ib,a100 Gres=gpu:a100:4(S:0-1),tmp:no_consume:2K ` +
		`RealMemory=2048 State=IDLE+DRAIN Partitions=gpu Reason=swap CPUTot=1 [root@2026-01-01]
NodeName=cloud-0 CPUTot=2 AvailableFeatures=(null) Gres=gpu:1 RealMemory=1024 State=IDLE+CLOUD+POWERED_DOWN Partitions=a,b
NodeName=old CPUTot=4 Features=x Gres=(null) RealMemory=1024 State=DOWN* Partitions=a
NodeName=login CPUTot=4 RealMemory=1024 State=IDLE
`)
	want := []cluster.Node{
		{
			Name: "g1", Count: 2, Down: 1, Partitions: []string{"gpu"}, Features: []string{"ib", "a100"},
			Capacity: cluster.Capacity{CPUs: 62, Memory: 2, Devices: map[string]float64{"gpu:a100": 4, "tmp": 2048}},
		},
		{Name: "cloud-0", Capacity: cluster.Capacity{CPUs: 2, Memory: 1, Devices: map[string]float64{"gpu": 1}}, Partitions: []string{"a", "b"}},
		{Name: "old", Down: 1, Capacity: cluster.Capacity{CPUs: 4, Memory: 1}, Partitions: []string{"a"}, Features: []string{"x"}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(cluster.Node{}, "Free")); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	if free := got[0].Free; free.CPUs != 2 || free.Memory != 1 || free.Devices["gpu:a100"] != 1 {
		t.Errorf("%+v is free, want 2 CPUs, 1 GiB and 1 GPU", free)
	}
	if private := parseNodes("No nodes in the system\n"); private != nil {
		t.Errorf("nodes that are not shown must be unknown, not %v", private)
	}
}

func TestPartitionsInheritTheClustersMemoryLimits(t *testing.T) {
	config := parseConfig("Configuration data as of 2026-01-01\nDefMemPerCPU            = 512\nMaxMemPerNode           = 4096\nSchedulerParameters     = bf_continue,max_array_tasks=50\n")
	got := parsePartitions(`PartitionName=a AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL Default=YES QoS=N/A `+
		`DefaultTime=NONE MaxNodes=UNLIMITED MaxTime=1-12:00:00 State=UP MaxMemPerNode=UNLIMITED
PartitionName=b AllowGroups=staff DenyAccounts=x,y AllowQos=long Default=NO QoS=part `+
		`DefaultTime=00:10:00 MaxNodes=2 MaxTime=UNLIMITED State=DRAIN DefMemPerNode=100 MaxMemPerCPU=100
`, config, []string{"users"})
	want := []slurmcheck.Partition{
		{Name: "a", Default: true, MaxTime: 2160, MaxMemory: 4, DefaultMemoryPerCPU: 0.5},
		{
			Name: "b", State: "DRAIN", Closed: true, DefaultTime: 10, MaxNodes: 2,
			DenyAccounts: []string{"x", "y"}, AllowQOS: []string{"long"}, QOS: "part",
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || configured(config).MaxArrayTasks != 50 {
		t.Errorf("partitions (-want +got):\n%s\nmax_array_tasks is %d, want 50", diff, configured(config).MaxArrayTasks)
	}
}

func TestLimitsCountOnlyWhereTheyAreEnforced(t *testing.T) {
	const text = "gpu|DenyOnLimit|2-00:00:00|cpu=2K,mem=1.50T|||gres/gpu:a100=4||||100\n"
	want := slurmcheck.TRESLimits{
		MaxTime: 2880, MaxQueued: 100,
		PerJob: map[string]float64{"cpu": 2048, "mem": 1536}, PerUser: map[string]float64{"gres/gpu:a100": 4},
	}
	for enforced, want := range map[string]slurmcheck.TRESLimits{"limits": want, "qos": {}} {
		if diff := cmp.Diff(want, parseQOS(text, []string{enforced})[0].TRESLimits); diff != "" {
			t.Error(enforced, diff)
		}
	}
}
