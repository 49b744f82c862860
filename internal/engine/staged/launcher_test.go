//go:build linux

package staged_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

func (f fake) write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(f.Workdir, name)
		f.must(os.MkdirAll(filepath.Dir(path), 0o700))
		f.must(os.WriteFile(path, []byte(content), 0o700))
	}
}

func TestAPreemptedTaskGoesOnFromItsCheckpoint(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job(`cd $GONOGO_CHECKPOINT_DIR; if [ -e saved ]; then echo "resumed as $GONOGO_ATTEMPT"; else touch saved; echo saved; sleep 600; fi`)
		j.Cloud.Placement.Mode = job.Spot
		f.google.Preempt(1)
		// A piece of the log that a machine was lost in the middle of must not hide what follows.
		f.google.Put(fakeCloud.Staging+"/"+j.Run+"/0/logs/0.1/000000000099-000000000006", "")
		if o, log := f.run(j, engine.Attempt{Restarts: 3}); o.State != engine.Succeeded || o.Restarts != 1 || log != "saved\nresumed as 2\n" {
			f.Errorf("got %+v: %q; want a success after one restart, from what was saved", o, log)
		}
	})
}

func TestAPreemptionWithoutRestartsFailsInBatchsWords(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	j := f.job("echo ready; sleep 600")
	j.Tasks, j.Cloud.Placement.Mode, j.Cloud.Placement.Parallelism = 2, job.Spot, 1
	f.google.Preempt(1)
	handles := f.Submit(j, f.wave(j)...)
	lost, next := f.End(handles[0]), f.End(handles[1])
	if lost.State != engine.Failed || !strings.Contains(lost.Reason, "50001") || next.Expiry != engine.NotReached {
		t.Errorf("got %+v and %+v; want the first lost, and the next not reached", lost, next)
	}
}

func TestBatchRetriesAsOftenAsItIsTold(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	o, log := f.run(f.job("echo $GONOGO_ATTEMPT; exit 4"), engine.Attempt{Retries: 2, Restarts: 5})
	if o.State != engine.Failed || *o.ExitCode != 4 || !o.Retried || o.Restarts != 2 || log != "1\n2\n3\n" {
		t.Errorf("got %+v: %q; want status 4 after three tries", o, log)
	}
}

func TestEachNodeKnowsItsRankAndTheFirstsAddress(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job(`cd $GONOGO_SHARED_DIR; [ $GONOGO_NODE_RANK != 0 ] || until [ -s 1 -a -s 2 ]; do sleep 0.05; done
			echo $GONOGO_NODE_RANK/$GONOGO_NODE_COUNT $GONOGO_MASTER_ADDR $GONOGO_TASK_INDEX.$GONOGO_ATTEMPT > $GONOGO_NODE_RANK; cat ?`)
		j.Cloud.Placement.Nodes = 3
		o, log := f.run(j, engine.Attempt{})
		if o.State != engine.Succeeded || log != "0/3 127.0.0.1 0.1\n1/3 127.0.0.1 0.1\n2/3 127.0.0.1 0.1\n" {
			f.Errorf("got %+v: %q; want a success, and a line from each of three nodes", o, log)
		}
	})
}

func TestAnyNodeFailsItsTask(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job(`[ $GONOGO_NODE_RANK = 0 ] || exit 9; sleep 600`)
		j.Cloud.Placement.Nodes = 2
		if o, _ := f.run(j, engine.Attempt{}); o.State != engine.Failed || !strings.Contains(o.Reason, " 9.") {
			f.Errorf("got %+v; want a failure with the node's status, 9", o)
		}
	})
}

func TestAChildHasTheGracePeriodThoughItsShellIsGone(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, time.Second)
	handle := f.Start(`sh -c 'trap "sleep 0.3; echo saved; exit" TERM; echo ready; while :; do sleep 0.05; done'; true`, f.Key(0, 0, 1))[0]
	f.Says(handle, "ready")
	if f.Stop(handle); !strings.Contains(f.Log(handle, 0), "saved") {
		t.Errorf("got %q; want the task to have saved", f.Log(handle, 0))
	}
}

func TestATasksVariablesMayHaveAnyName(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job("echo $index $job $log $status")
		j.Env = map[string]string{"index": "a", "job": "b"}
		o, log := f.run(j, engine.Attempt{Env: map[string]string{"log": "c", "status": "d"}})
		if o.State != engine.Succeeded || log != "a b c d\n" {
			f.Errorf("got %+v: %q; want a success, and a b c d", o, log)
		}
	})
}

// serviceHandle adopts the fake's first job, whose log is then the service's own.
func (f fake) serviceHandle() engine.Handle {
	j := f.job("")
	j.Cloud.Adopted = f.google.Jobs()[0].Resource
	handles, err := f.Engine.Find(f.Context(), j, f.wave(j))
	f.must(err)
	return handles[0]
}

func TestASecretGoesOnlyToSecretManagerAndIsDeleted(t *testing.T) {
	const value = "hunter2 'quoted' $(x)\n"
	t.Setenv("GONOGO_TEST_SECRET", value)
	for _, p := range platforms {
		f := p.start(t, poll)
		f.google.AddSecret("kept", "mine")
		j := f.job(`printf %s "$LENT$KEPT"`)
		j.Secrets = map[string]string{"LENT": "env:GONOGO_TEST_SECRET", "KEPT": "projects/demo-project/secrets/kept"}
		if o, log := f.run(j, engine.Attempt{}); o.State != engine.Succeeded || log != "[redacted]\n[redacted]" {
			t.Errorf("%s: got %+v: %q; want success, with both secrets redacted", p.name, o, log)
		}
		if logged := f.Log(f.serviceHandle(), 0); !strings.Contains(logged, "[redacted]") || strings.Contains(logged, "hunter2") {
			t.Errorf("%s: Cloud Logging has %q, want the output masked", p.name, logged)
		}
		if bytes.Contains(bytes.Join(f.google.Requests(""), nil), []byte("hunter2")) {
			t.Errorf("%s: a request has the value", p.name)
		}
		kept, err := f.Engine.(engine.Releaser).Release(t.Context(), j)
		if left := f.google.Secrets(); err != nil || len(left) != 1 || left[0] != "kept" || kept.Objects == 0 {
			t.Errorf("%s: %v and %+v are left: %v", p.name, left, kept, err)
		}
	}
}

func TestTheSnapshotHonoursIgnoreFilesAndNeverHasSecrets(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	f.write(map[string]string{
		"train.sh": "find . -type f ! -name '.*ignore' | LC_ALL=C sort", ".gitignore": "*.ckpt\n!keep.ckpt\n!.env\n",
		".gonogoignore": "/data/\n", "lib/.gcloudignore": "notes",
		"a.ckpt": "", "keep.ckpt": "", "data/x": "", "lib/data/x": "", "lib/notes": "", "notes": "",
		".env": "", "lib/.env.local": "", "prod.env": "", ".git/config": "",
	})
	j := f.job("./train.sh")
	j.Cloud.Staging, j.Cloud.OwnBucket = "gs://gonogo-demo-project", true
	if o, log := f.run(j, engine.Attempt{}); log != "./keep.ckpt\n./lib/data/x\n./notes\n./train.sh\n" {
		t.Errorf("got %+v: %q; want only the files that are not ignored", o, log)
	}
	f.must(os.Truncate(filepath.Join(f.Workdir, "notes"), 300<<20))
	if reason := f.refusal(j); !strings.Contains(reason, "largest file is notes") {
		t.Errorf("got %q; want a refusal that names the largest file", reason)
	}
}

func TestLocalFilesGoThereAndBack(t *testing.T) {
	onEach(t, func(f fake) {
		f.write(map[string]string{".gitignore": "*", "one file": "1", "folder/deep/a": "2", "b.csv": "3", "c.txt": "unwanted"})
		f.google.Put("gs://data/set/d", "4")
		j := f.job(`cat "$ONE" "$FOLDER/deep/a" $SOME data/d > "$OUT"; mkdir $MODELS/best; echo 5 > $MODELS/best/m`)
		j.Files = []engine.TaskFile{
			{Variable: "ONE", Path: f.Workdir + "/one file"}, {Variable: "FOLDER", Path: f.Workdir + "/folder", Folder: true},
			{Variable: "SOME", Path: f.Workdir + "/*.csv"},
			{Path: "gs://data/set/", Folder: true, At: "data"},
			{Variable: "OUT", Path: f.Workdir + "/out/all", Output: true},
			{Variable: "MODELS", Path: f.Workdir + "/models", Output: true, Folder: true},
		}
		o, log := f.run(j, engine.Attempt{})
		_, err := f.Engine.(engine.Collector).Collect(f.Context(), j, f.wave(j)[0])
		f.must(err)
		for name, want := range map[string]string{"out/all": "1234", "models/best/m": "5\n"} {
			if got, _ := os.ReadFile(filepath.Join(f.Workdir, name)); string(got) != want {
				f.Errorf("%s has %q, after %+v: %s", name, got, o, log)
			}
		}
	})
}

func TestAMissingInputOrOutputFailsItsTask(t *testing.T) {
	t.Parallel()
	for want, file := range map[string]engine.TaskFile{
		"no such object: gs://staging/absent": {Variable: "IN", Path: "gs://staging/absent"},
		"without writing its output $OUT":     {Variable: "OUT", Path: "gs://staging/out", Output: true},
	} {
		f := onBatch.start(t, poll)
		j := f.job("true")
		j.Files = []engine.TaskFile{file}
		if o, log := f.run(j, engine.Attempt{Retries: 2}); o.State != engine.Failed || o.Restarts > 0 || !strings.Contains(log, want) {
			t.Errorf("got %+v: %q; want a failure without a restart, and its reason in the log", o, log)
		}
	}
}
