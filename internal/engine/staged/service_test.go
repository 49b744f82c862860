//go:build linux

package staged_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

func TestALostReplyToACreateLeavesOneJob(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job("echo ran")
		f.google.LoseReply(f.creates, -1)
		f.must(f.Engine.Prepare(f.Context(), j))
		_, err := f.Engine.Submit(f.Context(), j, f.wave(j))
		if _, refused := errors.AsType[*engine.Refusal](err); err == nil || refused {
			f.Fatalf("got %v; want an error that is no refusal", err)
		}
		found, err := f.Connect().Find(f.Context(), j, f.wave(j))
		f.must(err)
		if o := f.End(found[0]); o.State != engine.Succeeded || len(f.google.Jobs()) != 1 {
			f.Errorf("got %+v, and %d jobs; want a success, and one job", o, len(f.google.Jobs()))
		}
	})
}

func TestARefusedRepeatOfACreateProvesNothing(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	f.google.LoseReply(f.creates, 1)
	f.google.Fail(`GET .*/jobs/`, http.StatusServiceUnavailable, -1)
	f.google.OnCall(func(call string) {
		if strings.Contains(call, "jobId") {
			f.google.DenyPermission("batch.jobs.create")
		}
	})
	if reason := f.refusal(f.job("true")); reason != "" || len(f.google.Jobs()) != 1 {
		t.Errorf("got %q, with %d jobs; want no refusal, and one job", reason, len(f.google.Jobs()))
	}
}

func TestRefusalsAreInGooglesWords(t *testing.T) {
	onEach(t, func(f fake) {
		if f.google.Fail(f.creates, http.StatusTooManyRequests, 5); f.refusal(f.job("true")) != "" {
			f.Error("a rate limit is taken for a refusal")
		}
		f = f.start(f.T, poll)
		huge := f.job("true")
		huge.Env = map[string]string{"HUGE": strings.Repeat("x", 11<<20)}
		if reason := f.refusal(huge); reason != "HTTP error 413: Request Entity Too Large" || f.google.Calls(f.creates) != 1 {
			f.Errorf("got %q after %d calls; want a refusal as too large after one call", reason, f.google.Calls(f.creates))
		}
		f.google.SetBilling(false)
		if reason := f.refusal(f.job("true")); !strings.Contains(reason, "requires billing") || len(f.google.Jobs()) > 0 {
			f.Errorf("got %q; want a refusal for want of billing", reason)
		}
	})
}

func TestAStockoutIsReportedInGooglesWords(t *testing.T) {
	onEach(t, func(f fake) {
		f.google.StockOut(fakeCloud.Region)
		handle := f.Start("true", f.Key(0, 0, 1))[0]
		f.Until("a reason", func() bool { return f.Observe(handle).Reason != "" })
		want := map[string]string{"batch": "queued.*RESOURCE_POOL_EXHAUSTED", "vertex": "failed.*Resources are insufficient"}[f.name]
		state, words, _ := strings.Cut(want, ".*")
		if o := f.Observe(handle); string(o.State) != state || !strings.Contains(o.Reason, words) || !o.Started.IsZero() {
			f.Errorf("got %+v; want it not started, with the stock-out as its reason", o)
		}
		if f.Stop(handle); f.google.Jobs()[0].Live {
			f.Error("the job is live")
		}
	})
}

func TestALackOfQuotaQueuesOnBatchAndRefusesOnVertex(t *testing.T) {
	onEach(t, func(f fake) {
		if f.google.RefuseQuota(fakeCloud.Region); f.name == "batch" {
			handle := f.Start("true", f.Key(0, 0, 1))[0]
			f.Until("the reason", func() bool { return strings.Contains(f.Observe(handle).Reason, "inadequate quotas") })
		} else if reason := f.refusal(f.job("true")); !strings.Contains(reason, "exceed quota limits") {
			f.Errorf("got %q; want a refusal for want of quota", reason)
		}
	})
}

func TestCancellingOneTaskSparesItsArray(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	f.google.RefuseQuota(fakeCloud.Region)
	handles := f.Start(`echo ready; [ $GONOGO_TASK_INDEX = 1 ] || sleep 600`, f.Key(0, 0, 1), f.Key(0, 1, 1), f.Key(0, 2, 1))
	f.must(f.Engine.Cancel(t.Context(), handles[:1], engine.Stop{AtOnce: true}))
	f.google.Restore(fakeCloud.Region)
	first, second := f.End(handles[0]), f.End(handles[1])
	if first.State != engine.Cancelled || f.Log(handles[0], 0) != "" || second.State != engine.Succeeded {
		t.Errorf("got %+v and %+v; want the first cancelled before it ran, and the second to succeed", first, second)
	}
	f.Says(handles[2], "ready")
	if o := f.Stop(handles[2]); o.State != engine.Cancelled || f.google.Jobs()[0].Live {
		t.Errorf("the last task has ended before its array: %+v", o)
	}
}

func TestAHundredThousandTasksCostNoCallEach(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	f.google.Hold(true)
	j := f.job("echo $SHARD")
	j.Tasks = 100_000
	attempts := f.wave(j)
	for i := range attempts {
		attempts[i].Env = map[string]string{"SHARD": fmt.Sprint("shard-", i)}
	}
	f.must(f.Engine.Prepare(t.Context(), j))
	handles, err := f.Engine.Submit(t.Context(), j, attempts)
	f.must(err)
	if jobs, size := f.google.Jobs(), f.google.LargestRequest("/batch/"); len(jobs) != 1 || jobs[0].Tasks != j.Tasks || size > 20_000 {
		t.Fatalf("%d jobs, and a request of %d bytes", len(jobs), size)
	}
	f.google.Hold(false)
	f.Says(handles[0], "shard-0\n")
	before := f.google.Calls("")
	observations, err := f.Engine.Observe(t.Context(), handles)
	if calls := f.google.Calls("") - before; err != nil || calls > 3 || observations[j.Tasks-1].State != engine.Queued {
		t.Errorf("a poll took %d calls: %v", calls, err)
	}
	before = f.google.Calls("")
	f.must(f.Engine.Cancel(t.Context(), handles, engine.Stop{AtOnce: true}))
	if calls := f.google.Calls("") - before; calls != 1 {
		t.Errorf("cancelling took %d calls", calls)
	}
	if o := f.End(handles[j.Tasks-1]); o.State != engine.Cancelled {
		t.Errorf("got %+v; want it cancelled", o)
	}
}

func TestVertexListsManyJobsAtOnce(t *testing.T) {
	t.Parallel()
	f := onVertex.start(t, time.Second)
	j := f.job("sleep 600")
	j.Tasks = 12
	f.must(f.Engine.Prepare(t.Context(), j))
	handles, err := f.Engine.Submit(t.Context(), j, f.wave(j))
	f.must(err)
	_, err = f.Engine.Observe(t.Context(), handles)
	if calls := f.google.Calls("GET /aiplatform"); err != nil || calls > 3 {
		t.Errorf("a poll took %d calls: %v", calls, err)
	}
}

func TestThePlacementReachesTheService(t *testing.T) {
	onEach(t, func(f fake) {
		f.google.AddImage("python:3.12")
		j := f.job("true")
		j.Image = "python:3.12"
		j.Cloud.Network = "lab"
		j.Cloud.ServiceAccount = "job@demo-project.iam.gserviceaccount.com"
		j.Cloud.Labels = map[string]string{"team": "nlp"}
		p := &j.Cloud.Placement
		p.Machine, p.Mode, p.Count, p.Attached, p.DiskGiB = "n1-standard-8", job.Spot, 2, true, 200
		p.Accelerator = map[string]string{"batch": "nvidia-tesla-t4", "vertex": "NVIDIA_TESLA_T4"}[f.name]
		if o, log := f.run(j, engine.Attempt{Deadline: time.Hour}); o.State != engine.Succeeded {
			f.Fatalf("got %+v: %s; want a success", o, log)
		}
		own := map[string][]string{
			"batch":  {`"installGpuDrivers":true`, `"cpuMilli":"4000"`, `"sizeGb":"200"`, "CLOUD_LOGGING", "regions/us-central1/subnetworks/lab"},
			"vertex": {`"bootDiskSizeGb":200`, "projects/" + gcptest.ProjectNumber + "/global/networks/lab"},
		}[f.name]
		common := []string{"docker.io/library/python@sha256:", `"team":"nlp"`, `"SPOT"`, `"3600s"`, p.Accelerator, j.Cloud.ServiceAccount}
		for _, want := range append(own, common...) {
			if !strings.Contains(string(f.google.Jobs()[0].Request), want) {
				f.Errorf("the request lacks %s", want)
			}
		}
	})
}

// nativeRequests have fields that gonogo never sets, and a false and an integer that a typed request would lose. %q is a script.
var nativeRequests = map[string]string{
	"batch": `{"priority": 7, "labels": {"own": "yes"}, "notifications": [{"pubsubTopic": "projects/p/topics/t"}],
		"allocationPolicy": {"tags": ["web"],
			"instances": [{"installOpsAgent": false, "policy": {"machineType": "e2-standard-8", "minCpuPlatform": "any"}}]},
		"taskGroups": [{"taskCount": 1, "taskSpec": {"maxRunDuration": "60s", "computeResource": {"bootDiskMib": 9007199254740993},
			"runnables": [{"displayName": "<a&b>", "script": {"text": %q}}]}}]}`,
	"vertex": `{"displayName": "own", "labels": {"own": "yes"},
		"jobSpec": {"enableWebAccess": false, "reservedIpRanges": ["r"], "scheduling": {"timeout": "60s"},
		"workerPoolSpecs": [{"replicaCount": 1, "machineSpec": {"machineType": "n2-standard-8"},
			"containerSpec": {"imageUri": "i", "command": ["sh", "-c", %q]}}, {}]}}`,
}

func (f fake) native(script string) *engine.TaskSpec {
	j := f.job("")
	j.Cloud.Native = fmt.Appendf(nil, nativeRequests[f.name], script)
	return j
}

// leaves returns each of a JSON text's values with its path.
func leaves(text []byte, path string) (all []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(text, &object) == nil:
		for key, value := range object {
			all = append(all, leaves(value, path+"."+key)...)
		}
	case json.Unmarshal(text, &list) == nil:
		for i, value := range list {
			all = append(all, leaves(value, fmt.Sprint(path, ".", i))...)
		}
	default:
		all = []string{path + "=" + string(text)}
	}
	return all
}

func TestANativeRequestLosesNoField(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.native("seq 120; exit 3")
		o, log := f.run(j, engine.Attempt{Deadline: time.Hour})
		if o.State != engine.Failed || !strings.Contains(o.Reason, " 3.") || len(strings.Fields(log)) != 120 {
			f.Errorf("got %+v: %q; want status 3, and 120 words of output", o, log)
		}
		sent := leaves(f.google.Jobs()[0].Request, "")
		for _, field := range leaves(j.Cloud.Native, "") {
			if !slices.Contains(sent, field) {
				f.Errorf("%s is not among %q", field, sent)
			}
		}
	})
}

func TestOnlyOurOwnDeadlineIsAnExpiry(t *testing.T) {
	onEach(t, func(f fake) {
		ours, theirs := f.native("sleep 600"), f.native("sleep 600")
		theirs.Cloud.Native = []byte(strings.Replace(string(theirs.Cloud.Native), `"60s"`, `"0.1s"`, 1))
		o, _ := f.run(ours, engine.Attempt{Leased: true, Deadline: time.Second})
		if o.State != engine.Cancelled || o.Expiry != engine.LeaseEnded {
			f.Errorf("at our deadline: %+v", o)
		}
		if o, _ := f.run(theirs, engine.Attempt{Leased: true, Deadline: time.Hour}); o.State != engine.Failed {
			f.Errorf("at the request's own: %+v", o)
		}
	})
}

func TestAnEntryPointGetsItsVariablesOrIsRefused(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job("")
		j.Image, j.Args, j.Env = "tool", []string{"printenv", "OWN", "GONOGO_TASK_INDEX"}, map[string]string{"EMPTY": ""}
		if o, log := f.run(j, engine.Attempt{Env: map[string]string{"OWN": "$$(x)"}}); o.State != engine.Succeeded || log != "$$(x)\n0\n" {
			f.Errorf("got %+v: %q; want the value unexpanded", o, log)
		}
		if j.Files = []engine.TaskFile{{Variable: "IN", Path: "gs://staging/in"}}; !strings.Contains(f.refusal(j), "under run") {
			f.Error("an input is dropped")
		}
	})
}
