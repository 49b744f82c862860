//go:build unix

package gcptest

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	location   = "projects/" + Project + "/locations/us-central1/"
	batchJobs  = "/batch/v1/" + location + "jobs?jobId="
	customJobs = "/aiplatform/v1/" + location + "customJobs"
	pipelines  = "/dataflow/v1b3/" + location + "jobs"
)

func post(t *testing.T, g *Google, path, body string) (status int, reply string) {
	t.Helper()
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, g.server.URL+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+g.Token())
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func group(fields string) string {
	return `{"taskGroups": [{` + fields + `"taskSpec": {"runnables": [{"script": {"text": "true"}}]}}]}`
}

func pool(machine, container string) string {
	return `{"displayName": "a", "jobSpec": {"workerPoolSpecs": [{"machineSpec": {` + machine + `}, "containerSpec": {"imageUri": "i"` +
		container + `}}]}}`
}

func TestRequestsAreHeldToTheSchemas(t *testing.T) {
	g := Start(t)
	g.Hold(true)
	for _, c := range []struct {
		path, body string
		status     int
		says       string
	}{
		{batchJobs + "a", group(`"taskCount": 2, "task_count_per_node": "1",`), 200, `"taskCount": "2"`},
		{batchJobs + "a", group(""), 409, "ALREADY_EXISTS"},
		{batchJobs + "Bad", group(""), 400, "job_id"},
		{batchJobs + "b", group(`"TaskCount": 2,`), 400, "Unknown name"},
		{batchJobs + "b", group(`"taskCount": 100001,`), 400, "task_count"},
		{batchJobs + "b", group(`"schedulingPolicy": "SOON",`), 400, "schedulingPolicy"},
		{batchJobs + "b", `{"labels": {"Team": "x"},` + group("")[1:], 400, "label"},
		{batchJobs + "b", `{"taskGroups": [{"taskSpec": {"maxRunDuration": "1h"}}]}`, 400, "maxRunDuration"},
		{batchJobs + "b", `{"taskGroups": [{}]}`, 400, "runnables"},
		{batchJobs + "b", group(strings.Repeat(" ", 1<<20)), 413, "<!DOCTYPE html>"},
		{customJobs, pool(`"machineType": "n1-standard-1"`, ""), 400, "is not supported"},
		{customJobs, pool(`"machineType": "n1-standard-4", "acceleratorType": "nvidia-l4"`, ""), 400, "acceleratorType"},
		{customJobs, pool(`"machineType": "n1-standard-4"`, `, "env": [{"name": "EMPTY"}]`), 400, "EMPTY"},
		{pipelines, `{"name": "Upper"}`, 400, "JobName"},
		{"/logging/v2/entries:list", `{"resourceNames": ["projects/demo-project"], "filter": "(severity>=ERROR"}`, 400, "filter"},
	} {
		if status, reply := post(t, g, c.path, c.body); status != c.status || !strings.Contains(reply, c.says) {
			t.Errorf("%s %.80s: got %d %s", c.path, c.body, status, reply)
		}
	}
	if jobs := g.Jobs(); len(jobs) != 1 {
		t.Errorf("got %+v; want one job", jobs)
	}
}

func TestEachServiceRunsAJob(t *testing.T) {
	g := Start(t)
	g.AddBucket("listed", "us-central1")
	g.AddBucket("other", "us-central1")
	post(t, g, batchJobs+"a", `{"taskGroups": [{"taskCount": 2, "taskSpec": {"volumes": [
		{"gcs": {"remotePath": "listed"}, "mountPath": "/mnt/disks/listed"}],
		"runnables": [{"script": {"text": "ls /mnt/disks > /mnt/disks/listed/$BATCH_TASK_INDEX"}}]}}]}`)
	post(t, g, customJobs,
		pool(`"machineType": "n1-standard-4"`,
			`, "command": ["sh", "-c", "echo '$(CLOUD_ML_REGION) $$(CLOUD_ML_REGION)' > /gcs/other/said"]`))
	post(t, g, pipelines, `{"name": "a"}`)
	for i, want := range []string{"SUCCEEDED", "JOB_STATE_SUCCEEDED", "JOB_STATE_DONE"} {
		for deadline := time.Now().Add(time.Minute); g.Jobs()[i].Live && time.Now().Before(deadline); {
			time.Sleep(tick)
		}
		if job := g.Jobs()[i]; job.State != want || job.MachineSeconds == 0 {
			t.Errorf("%s is %s after %g s", job.Service, job.State, job.MachineSeconds)
		}
	}
	for url, want := range map[string]string{"gs://listed/1": "listed\n", "gs://other/said": "us-central1 $(CLOUD_ML_REGION)\n"} {
		if got, _ := g.Get(url); got != want {
			t.Errorf("%s has %q", url, got)
		}
	}
}

func TestImagesOfOneAndOfSeveralArchitectures(t *testing.T) {
	g := Start(t)
	g.AddImage("python:3.12")
	g.AddImage("us-docker.pkg.dev/demo-project/repo/train:v1", "amd64", "arm64")
	if calls := g.Calls(""); calls != 0 {
		t.Errorf("setting up made %d calls", calls)
	}
}
