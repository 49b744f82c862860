package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
)

// scriptT lets a script's command use what was written for a test.
type scriptT struct{ *testscript.TestScript }

func (scriptT) Helper()             {}
func (t scriptT) Fatal(args ...any) { t.Fatalf("%v", args) }
func (t scriptT) Cleanup(f func())  { t.Defer(f) }

// expand FILE... puts the script's variables in place of @NAME@.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		parts := strings.Split(ts.ReadFile(name), "@")
		for i := 1; i < len(parts); i += 2 {
			parts[i] = ts.Getenv(parts[i])
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(strings.Join(parts, "")), 0o600))
	}
}

// bucket NAME starts Cloud Storage with one bucket, which holds what the folder of that name does.
func bucket(ts *testscript.TestScript, _ bool, args []string) {
	server, root := enginetest.Storage(scriptT{ts}, args[0]), ts.MkAbs(args[0])
	ts.Setenv("STORAGE_EMULATOR_HOST", server.URL())
	ts.Check(filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			server.CreateObject(fakestorage.Object{
				ObjectAttrs: fakestorage.ObjectAttrs{BucketName: args[0], Name: filepath.ToSlash(path[len(root)+1:])},
				Content:     []byte(ts.ReadFile(path)),
			})
		}
		return err
	}))
}

// webhook FILE starts a server at $WEBHOOK that fails once, and then adds each body to the file.
func webhook(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	failed := false
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !failed {
			failed = true
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if _, err := io.Copy(file, io.MultiReader(r.Body, strings.NewReader("\n"))); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	ts.Setenv("WEBHOOK", server.URL+"/hook")
	ts.Defer(func() {
		server.Close()
		ts.Check(file.Close())
	})
}
