package adapter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// recipe is a text format from outside. Each line of it is a launch for an engine, a shell command, or something that it skips.
func recipe() format.Format {
	return format.Format{
		Name: "recipe", Text: true, Files: []string{"*.recipe"}, Words: []string{"launch "}, Read: readRecipe,
		Detect: func(in *field.Input) format.Match {
			switch {
			case strings.HasSuffix(in.File.Name, ".recipe"):
				return format.Certain
			case strings.HasPrefix(in.File.Text, "launch "):
				return format.Possible
			}
			return format.No
		},
	}
}

func readRecipe(in *field.Input) (groups []*job.Group, _ error) {
	for line := range strings.Lines(in.File.Text) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "launch":
			j := &job.Job{Name: rest, Engine: job.Engine(rest), Pools: []*job.Pool{{Options: []*job.Resources{{}}}}}
			groups = append(groups, &job.Group{Jobs: []*job.Job{j}})
		case "shell":
			script := *in
			script.File = &source.File{Name: in.File.Name, Text: rest}
			launches, _, err := in.ReadScript(script)
			if err != nil {
				return nil, err
			}
			groups = append(groups, launches...)
		case "skip":
			in.Skipped.Add(job.SkippedLaunch{At: in.File.Span(0, 0), What: rest, Reason: "it is not read"})
		}
	}
	return groups, nil
}

func withRecipes() *adapter.Set {
	set := builtin.Adapters()
	set.Formats = append(set.Formats, recipe())
	return set
}

func TestTheBestMatchReadsAFile(t *testing.T) {
	const (
		aJob  = "{apiVersion: batch/v1, kind: Job}\n"
		aPod  = "{apiVersion: v1, kind: Pod, spec: {containers: [{image: x}]}}\n"
		entry = "{protoPayload: {request: {job: {taskGroups: [{}]}}}}\n"
	)
	for _, c := range []struct {
		name, text    string
		read, skipped string // FORMAT/ENGINE of each group, and what is skipped
		err           error
	}{
		{name: "a.recipe", text: "launch local\nlaunch slurm\nskip this\n", read: "recipe/local recipe/slurm", skipped: "this"},
		{name: "b.recipe", text: "launch local\nshell gcloud batch jobs submit --script-text=true\n", read: "recipe/local batch/batch"},
		{name: "c.recipe", text: "skip this\n", skipped: "this", err: adapter.ErrSkipped},
		{name: "d.recipe", text: "nothing\n", err: adapter.ErrNoJob},
		{name: "pasted", text: "launch local\n", read: "recipe/local"},
		{name: "marked.yaml", text: "launch this: no\ntaskGroups: []\n", read: "batch/batch"},
		{name: "wrapped.yaml", text: "customJob: {jobSpec: {}}\n", read: "vertex/vertex"},
		{name: "misspelt.yaml", text: "taskGrups: []\n", read: "batch/batch"},
		{name: "task.yaml", text: "run: make\n", read: "skypilot/batch"},
		{name: "own.yaml", text: "gonogo: 1\nrun: make\n", read: "gonogo/local"},
		{name: "mixed.yaml", text: aJob + "---\n" + aPod + "---\n" + entry, read: "kubernetes/kubernetes batch/batch", skipped: "Pod"},
		{name: "pod.yaml", text: aPod, skipped: "Pod", err: adapter.ErrSkipped},
		{name: "other.yaml", text: "colour: red\n", err: adapter.ErrNoJob},
	} {
		set := withRecipes()
		var list job.SkipList
		groups, err := set.Read(field.Input{
			File: &source.File{Name: c.name, Text: c.text}, Files: fstest.MapFS{}, Catalog: set.Sellers(), Skipped: &list,
			Env: func(string) (string, bool) { return "", false },
		})
		var read, skipped []string
		for _, g := range groups {
			read = append(read, fmt.Sprint(g.Format, "/", g.Jobs[0].Engine))
		}
		for _, launch := range list {
			skipped = append(skipped, launch.What)
		}
		if strings.Join(read, " ") != c.read || strings.Join(skipped, " ") != c.skipped || !errors.Is(err, c.err) {
			t.Errorf("%s: read %v and skipped %v with error %v; want [%s], [%s] and %v", c.name, read, skipped, err, c.read, c.skipped, c.err)
		}
	}
}

func TestAFormatSaysWhichFilesAreItsOwn(t *testing.T) {
	if with, without := withRecipes().MayRead("a/B.Recipe"), builtin.Adapters().MayRead("a/B.Recipe"); !with || without {
		t.Errorf("MayRead is %v with the format and %v without; want true and false", with, without)
	}
	if with, without := withRecipes().HasJobWords("launch ["), builtin.Adapters().HasJobWords("launch ["); !with || without {
		t.Errorf("HasJobWords is %v with the format and %v without; want true and false", with, without)
	}
}

// The first release stored only the dialect.
func TestAStoredDialectGivesTasksItsVariables(t *testing.T) {
	for dialect, want := range map[string]map[string]string{
		"batch": {
			"BATCH_TASK_INDEX": "2", "BATCH_TASK_COUNT": "5", "BATCH_TASK_RETRY_ATTEMPT": "3", "BATCH_JOB_ID": "fit", "BATCH_JOB_UID": "r-1",
		},
		"skypilot": {
			"SKYPILOT_NODE_RANK": "0", "SKYPILOT_NODE_IPS": "127.0.0.1", "SKYPILOT_NUM_GPUS_PER_NODE": "0.5",
			"SKYPILOT_SETUP_NODE_RANK": "0", "SKYPILOT_SETUP_NODE_IPS": "127.0.0.1", "SKYPILOT_SETUP_NUM_GPUS_PER_NODE": "0.5",
			"SKYPILOT_NUM_NODES": "1", "SKYPILOT_TASK_ID": "r-1-1",
			"SKYPILOT_CLUSTER_INFO": `{"cluster_name": "r-1", "cloud": "", "region": "", "zone": ""}`,
		},
		"": {},
	} {
		var spec engine.JobSpec
		stored := fmt.Sprintf(`{"job": {"name": "fit", "tasks": 5, "needs": {"gpus": 0.5}, "dialect": %q}}`, dialect)
		if err := json.Unmarshal([]byte(stored), &spec); err != nil {
			t.Fatal(err)
		}
		builtin.Adapters().Restore(&spec)
		got := spec.Job.Variables(engine.Attempt{Key: engine.Key{Run: "r-1", Job: 1, Task: 2, Attempt: 4}})
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "GONOGO_") })
		if !maps.Equal(got, want) || spec.Job.HideWorkdir != (dialect == "batch") {
			t.Errorf("%q gives %v, and hides the workdir: %v; want %v, and only Batch to hide it", dialect, got, spec.Job.HideWorkdir, want)
		}
		if nodes := spec.Job.NodeVariables([]string{"a", "b"}); dialect == "skypilot" && nodes["SKYPILOT_NODE_IPS"] != "a\nb" {
			t.Errorf("two nodes see %v; want both in SKYPILOT_NODE_IPS", nodes)
		}
	}
}

func TestASecretInATaskFileIsNeitherStoredNorExported(t *testing.T) {
	set, noEnv := builtin.Adapters(), func(string) (string, bool) { return "", false }
	file := &source.File{Name: "task.yaml", Text: "run: make\nsecrets: {ONLY_IN_THE_FILE: hunter2}\n"}
	groups, err := set.Read(field.Input{File: file, Files: fstest.MapFS{}, Catalog: set.Sellers(), Env: noEnv})
	if err != nil {
		t.Fatal(err)
	}
	spec, err := set.JobSpec(groups[0], groups[0].Jobs[0], format.LaunchHost{Files: fstest.MapFS{}, Env: noEnv})
	if err != nil {
		t.Fatal(err)
	}
	if secrets, err := spec.Job.SecretsFromEnv(); secrets["ONLY_IN_THE_FILE"] != "hunter2" {
		t.Errorf("the task's secrets are %v (%v); want the file's value", secrets, err)
	}
	stored, _ := json.Marshal(spec)
	if exported := os.Getenv("ONLY_IN_THE_FILE"); strings.Contains(string(stored)+exported, "hunter2") {
		t.Errorf("the spec is stored as %s, and the variable is %q; want the value in neither", stored, exported)
	}
}
