package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	images "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
)

func TestCommandsOnSlurm(t *testing.T) {
	runScripts(t, "testdata/slurm", onSlurm(t))
	runScripts(t, "testdata/clusters", onSlurm(t))
}

func TestCommandsOnKubernetes(t *testing.T) {
	runScripts(t, "testdata/kubernetes", onKubernetes(t))
	runScripts(t, "testdata/clusters", onKubernetes(t))
}

func onSlurm(t *testing.T) func(*testscript.Env) {
	conf := enginetest.Real(t, "GONOGO_TEST_SLURM")
	return func(env *testscript.Env) {
		onCluster(t, env, "slurm")
		env.Setenv("SLURM_CONF", conf)
		env.Setenv("ACCOUNTING", os.Getenv("GONOGO_TEST_SLURM_ACCOUNTING"))
		env.Setenv("APPTAINER", os.Getenv("GONOGO_TEST_APPTAINER"))
		env.Setenv("APPTAINER_NO_PRIVS", "1")
		env.Setenv("IMAGE", os.Getenv("GONOGO_TEST_SIF"))
		env.Setenv("FLAGS", "--no-container")
	}
}

func onKubernetes(t *testing.T) func(*testscript.Env) {
	config, err := os.ReadFile(enginetest.Real(t, "GONOGO_TEST_KUBECONFIG"))
	if err != nil {
		t.Fatal(err)
	}
	return func(env *testscript.Env) {
		onCluster(t, env, "kubernetes")
		namespace, own := enginetest.Namespace(env.T()), filepath.Join(env.WorkDir, ".kubeconfig")
		inNamespace := strings.ReplaceAll(string(config), "{cluster: test,", "{cluster: test, namespace: "+namespace+",")
		if err := os.WriteFile(own, []byte(inNamespace), 0o600); err != nil {
			env.T().Fatal(err)
		}
		env.Setenv("KUBECONFIG", own)
		env.Setenv("KUBECACHEDIR", filepath.Join(os.Getenv("GONOGO_TEST_SCRATCH"), "kubectl-cache"))
		env.Setenv("NAMESPACE", namespace)
		env.Setenv("IMAGE", enginetest.Image(t))
		env.Setenv("GO_IMAGE", os.Getenv("GONOGO_TEST_GO_IMAGE"))
		env.Setenv("FLAGS", "--image="+enginetest.Image(t))
	}
}

func onCluster(t *testing.T, env *testscript.Env, engine string) {
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	env.Setenv("ENGINE", engine)
	env.Setenv("GONOGO_TEST_SCRATCH", os.Getenv("GONOGO_TEST_SCRATCH"))
	env.Setenv("REPOSITORY", repository)
	env.Setenv("GONOGO_POLL", "500ms")
	env.Setenv("GOCACHE", filepath.Join(os.Getenv("GONOGO_TEST_SCRATCH"), "go-cache"))
}

// eventually PATTERN PROGRAM ARG... repeats any program until its output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("gave up waiting for %s", args[0])
}

// registry serves the test image on loopback, as $REGISTRY/busybox:test.
func registry(ts *testscript.TestScript, _ bool, _ []string) {
	server := httptest.NewServer(images.New(images.Logger(log.New(io.Discard, "", 0))))
	ts.Defer(server.Close)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())
	image, err := tarball.ImageFromPath(os.Getenv("GONOGO_TEST_SCRATCH")+"/busybox.tar", nil)
	ts.Check(err)
	tag, err := name.NewTag(ts.Getenv("REGISTRY") + "/busybox:test")
	ts.Check(err)
	ts.Check(remote.Write(tag, image))
}
