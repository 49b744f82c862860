package enginetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Real returns a variable that `make test-engines` sets once it has started a real engine. Without that, the test is skipped.
func Real(t *testing.T, variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		t.Skip("needs a real engine: run `make test-engines`")
	}
	return value
}

// Image returns a busybox image that the real engines hold.
func Image(t *testing.T) string { return Real(t, "GONOGO_TEST_IMAGE") }

// Namespace creates one in the real Kubernetes cluster, and returns once pods can be created in it.
func Namespace(t interface{ Fatal(...any) }) string {
	name := "test-" + strings.ToLower(rand.Text()[:8])
	for _, args := range []string{"create namespace " + name, "wait --for=create serviceaccount/default --timeout=2m --namespace " + name} {
		if out, err := exec.CommandContext(context.Background(), "kubectl", strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
	}
	return name
}

// Cloud is a real project, in which a test costs money.
type Cloud struct{ Project, Region, Staging string }

// RealCloud skips the test unless GONOGO_TEST_PROJECT is set. GONOGO_TEST_STAGING then names a gs:// folder in a regional bucket,
// which the test leaves its files in, and GONOGO_TEST_REGION may name a region other than us-central1.
func RealCloud(t *testing.T) Cloud {
	c := Cloud{os.Getenv("GONOGO_TEST_PROJECT"), cmp.Or(os.Getenv("GONOGO_TEST_REGION"), "us-central1"), os.Getenv("GONOGO_TEST_STAGING")}
	if c.Project == "" {
		t.Skip("needs a Google Cloud project, and costs money: set GONOGO_TEST_PROJECT and GONOGO_TEST_STAGING")
	} else if c.Staging == "" {
		t.Fatal("GONOGO_TEST_STAGING must name a gs:// folder")
	}
	return c
}

// Storage starts a Cloud Storage server on loopback, with empty buckets.
func Storage(t interface {
	Fatal(...any)
	Cleanup(func())
}, buckets ...string) *fakestorage.Server {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	for _, name := range buckets {
		server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	}
	return server
}
