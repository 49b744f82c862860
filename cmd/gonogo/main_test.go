package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gonogo": main, "pipeline": func() { os.Exit(gcptest.LaunchPipeline(os.Args[1:])) }})
}

func TestCommands(t *testing.T) { runScripts(t, "testdata", nil) }

func TestCommandsInContainers(t *testing.T) {
	image := enginetest.Image(t)
	runScripts(t, "testdata/podman", func(env *testscript.Env) {
		env.Setenv("IMAGE", image)
		env.Setenv("GONOGO_CONTAINER_RUNTIME", "")
		for _, name := range []string{"CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF"} {
			env.Setenv(name, os.Getenv(name))
		}
	})
}

func runScripts(t *testing.T, dir string, setUp func(*testscript.Env)) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GONOGO_HOME", filepath.Join(env.WorkDir, ".state"))
			// No test may reach a registry, or look for Google's credentials on this machine's network.
			env.Setenv("GONOGO_CONTAINER_RUNTIME", "none")
			env.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(env.WorkDir, "no-credentials.json"))
			env.Setenv("GONOGO_REGISTRY_MIRROR", "not a registry")
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-kubeconfig"))
			// Slurm's commands may be installed, and must find no cluster.
			env.Setenv("SLURM_CONF", filepath.Join(env.WorkDir, "no-slurm.conf"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			if setUp != nil {
				setUp(env)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": jsonField, "await": await, "expand": expand, "bucket": bucket, "webhook": webhook, "google": google,
			"eventually": eventually, "abandon": abandon, "registry": registry,
		},
	})
}

// exits STATUS ARG... runs gonogo and requires that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec("gonogo", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// json PATH=VALUE... requires that standard output is one document with those values. PATH>NAME sets a variable instead.
func jsonField(ts *testscript.TestScript, _ bool, args []string) {
	var doc any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &doc))
	for _, arg := range args {
		path, want, compares := strings.Cut(arg, "=")
		path, name, _ := strings.Cut(path, ">")
		value := doc
		for key := range strings.SplitSeq(path, ".") {
			var ok bool
			if i, err := strconv.Atoi(key); err == nil {
				list, _ := value.([]any)
				if ok = i < len(list); ok {
					value = list[i]
				}
			} else {
				object, _ := value.(map[string]any)
				value, ok = object[key]
			}
			if !ok {
				ts.Fatalf("the document has no %s", path)
			}
		}
		got, isText := value.(string)
		if !isText {
			text, _ := json.Marshal(value)
			got = string(text)
		}
		if !compares {
			ts.Setenv(name, got)
		} else if got != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}

// await PATTERN ARG... repeats a gonogo command until its output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec("gonogo", args[1:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("gave up waiting for %s", args[0])
}
