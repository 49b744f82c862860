package gcpapi

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
)

func onFake(t *testing.T) (*gcptest.Google, *Client) {
	t.Parallel()
	g := gcptest.Start(t)
	g.Put("gs://data/set/a.csv", "abc")
	c := NewClientIn(g.Getenv)
	c.FirstWait = time.Millisecond
	return g, c
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	for name, want := range map[string]struct {
		status, times, calls int
		works, refused       bool
	}{
		"a rate limit":      {429, 2, 3, true, false},
		"an outage":         {503, 4, 5, true, false},
		"a long outage":     {503, -1, maxTries, false, false},
		"a long rate limit": {429, -1, maxTries, false, false},
		"no permission":     {403, -1, 1, false, true},
		"a page of HTML":    {413, -1, 1, false, true},
		"a useless token":   {401, -1, 2, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := onFake(t)
			g.Fail("/upload/", want.status, want.times)
			err := c.Storage().Put(t.Context(), "gs://data/new", strings.NewReader("whole"))
			content, _ := g.Get("gs://data/new")
			reason, refused := Refused(err)
			if (err == nil && content == "whole") != want.works || refused != want.refused || g.Calls("/upload/") != want.calls ||
				strings.Contains(reason, "<") {
				t.Errorf("got %v after %d calls, and the reason %q; want %+v, and no markup", err, g.Calls("/upload/"), reason, want)
			}
		})
	}
}

func TestACreateWithoutAKeyIsRepeatedOnlyAfterAnExpiredToken(t *testing.T) {
	g, c := onFake(t)
	create := func(name string) error {
		return c.Call(t.Context(), http.MethodPost, c.Endpoint("storage", "")+"b?project="+gcptest.Project,
			[]byte(`{"name": "`+name+`"}`), &struct{}{})
	}
	g.Fail("POST /storage", http.StatusServiceUnavailable, 1)
	if err := create("first"); Status(err) != http.StatusServiceUnavailable {
		t.Errorf("got %v; want the status 503", err)
	}
	g.ExpireTokens()
	if err := create("second"); err != nil || g.Calls("POST /storage") != 3 || g.Calls("/token") != 2 {
		t.Errorf("got %v after %d calls; want success, with 3 to storage and 2 for a token", err, g.Calls(""))
	}
}

func TestMissingCredentialsAreARefusalAndSendNothing(t *testing.T) {
	g, _ := onFake(t)
	c := NewClientIn(func(name string) string {
		if name == "GOOGLE_APPLICATION_CREDENTIALS" {
			return filepath.Join(t.TempDir(), "absent.json")
		}
		return g.Getenv(name)
	})
	_, err := c.Storage().Stat(t.Context(), "gs://data/set/a.csv")
	if reason, _ := Refused(err); !strings.HasPrefix(reason, ErrNoCredentials.Error()) || g.Calls("") > 0 {
		t.Errorf("got %v; want a refusal for lack of credentials, before any call", err)
	}
}

func TestALargeObjectSurvivesALostReply(t *testing.T) {
	g, c := onFake(t)
	content := strings.Repeat(rand.Text(), 400_000)
	g.LoseReply("upload_id", 1)
	if err := c.Storage().Put(t.Context(), "gs://data/large one", strings.NewReader(content)); err != nil {
		t.Fatal(err)
	}
	object, err := c.Storage().Open(t.Context(), "gs://data/large one", 5)
	if err != nil {
		t.Fatal(err)
	}
	defer object.Close()
	if got, err := io.ReadAll(object); string(got) != content[5:] {
		t.Errorf("got %d of %d bytes: %v", len(got), len(content)-5, err)
	}
	if _, err := c.Storage().Stat(t.Context(), "gs://data/large"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v; want fs.ErrNotExist", err)
	}
}

func TestPullLeavesARefusedPartUnknown(t *testing.T) {
	const vertexGPUs = "aiplatform.googleapis.com/custom_model_training_nvidia_l4_gpus"
	g, c := onFake(t)
	g.SetQuota("NVIDIA_L4_GPUS", "us-west1", 8, 3)
	g.SetQuota("GPUS_ALL_REGIONS", "", 0, 0)
	g.SetQuota("GPUS_PER_GPU_FAMILY:NVIDIA_H100", "us-east4", 16, 0)
	g.SetQuota("ROUTERS", "us-west1", 10, 0)
	g.SetQuota(vertexGPUs, "us-east1", 2, 1)
	g.SetPolicy(gcpaccount.ExternalIPPolicy, &gcptest.PolicyRule{DenyAll: true})
	g.DenyPermission("batch.jobs.create")
	g.DenyPermission("iam.serviceAccounts.list")
	g.DisableAPI("cloudbilling.googleapis.com")
	file, err := c.Pull(t.Context(), gcptest.Project, []string{"batch.jobs.create", "batch.jobs.get"},
		func(metric string) bool { return metric != "ROUTERS" })
	if err != nil {
		t.Fatal(err)
	}
	if len(file.Unknown) != 2 || !strings.Contains(file.Unknown[0], "disabled") ||
		!strings.Contains(file.Unknown[1], "iam.serviceAccounts.list") || file.Billing != nil || file.ServiceAccounts != nil {
		t.Fatalf("got %+v; want billing unknown as disabled, and service accounts for lack of a permission", file)
	}
	if len(*file.Subnets) != 6 || !slices.Contains(*file.APIs, "storage.googleapis.com") ||
		slices.Contains(*file.APIs, "cloudbilling.googleapis.com") ||
		!slices.Equal(*file.Permissions, []string{"batch.jobs.get"}) || len(file.Policies) != 1 ||
		!file.Policies[gcpaccount.ExternalIPPolicy].DenyAll {
		t.Errorf("got %v, %v, %v and %v; want the subnets, APIs, permission and policy that the fake was given",
			*file.Subnets, *file.APIs, *file.Permissions, file.Policies)
	}
	if diff := cmp.Diff([]gcpaccount.Quota{
		{Metric: "GPUS_ALL_REGIONS", Usage: new(0.0)},
		{Metric: "GPUS_PER_GPU_FAMILY", Region: "us-east4", Family: "NVIDIA_H100", Limit: 16},
		{Metric: "NVIDIA_L4_GPUS", Region: "us-west1", Limit: 8, Usage: new(3.0)},
		{Metric: vertexGPUs, Region: "us-east1", Limit: 2, Usage: new(1.0)},
	}, file.Quotas); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASecondRequestForAQuotaChangesTheFirst(t *testing.T) {
	g, c := onFake(t)
	g.SetQuota("CPUS", "us-west1", 8, 0)
	for _, value := range []string{"16", "32"} {
		p := preference{
			Service: "compute.googleapis.com", QuotaID: "CPUS-per-project-region",
			Dimensions: map[string]string{"region": "us-west1"}, ContactEmail: "a@example.com",
		}
		p.QuotaConfig.PreferredValue = value
		if state, _, err := c.file(t.Context(), gcptest.Project, p); err != nil || state != cloud.Pending {
			t.Fatalf("got %s and %v, want a request that is pending", state, err)
		}
	}
	if got := g.Preferences(); !slices.Equal(got, []string{"CPUS-per-project-region us-west1=32"}) {
		t.Errorf("got %q; want one preference, for 32 CPUs in us-west1", got)
	}
}

func TestLookUp(t *testing.T) {
	g, c := onFake(t)
	g.AddReader("data", "serviceAccount:"+gcptest.ComputeAccount)
	g.AddImage("python:3.12", "amd64", "arm64")
	g.AddImage("gcr.io/demo-project/train", "arm64")
	inputs := map[string]bool{
		"gs://data/set/a.csv": true, "gs://data/set": true, "gs://data/set/*.csv": true, "gs://data/se": false,
		"gs://data/set/*.txt": false, "gs://absent/a": false,
	}
	live := c.LookUp(t.Context(), account.Named{
		Inputs: slices.Collect(maps.Keys(inputs)), Buckets: map[string][]string{"train": {"data", "absent"}},
		Images: []string{"python:3.12", "python:9", "gcr.io/demo-project/train"},
	})
	for url, want := range inputs {
		if got := live.Inputs[url]; got.Value != want || got.Err != nil {
			t.Errorf("%s: got %+v; want %v", url, got, want)
		}
	}
	if b := live.Buckets["data"].Value; b.Location != "us-central1" || len(b.Readers) != 1 || live.Buckets["absent"].Value.Exists {
		t.Errorf("got %+v; want data in us-central1 with one reader, and no bucket called absent", live.Buckets)
	}
	for image, want := range map[string][]string{"python:3.12": {"amd64", "arm64"}, "python:9": nil, "gcr.io/demo-project/train": {"arm64"}} {
		if got := live.Images[image]; got.Err != nil || got.Value.Exists != (want != nil) || !slices.Equal(got.Value.Architectures, want) {
			t.Errorf("%s: got %+v; want the architectures %v", image, got, want)
		}
	}
}
