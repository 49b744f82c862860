package kubernetes

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/files"
)

func contract(t *testing.T, storage func(*testing.T) string, onClaim bool) {
	enginetest.Real(t, "GONOGO_TEST_KUBECONFIG")
	enginetest.Run(t, func(t *testing.T) enginetest.Place {
		root, where := t.TempDir(), Settings{Namespace: enginetest.Namespace(t), Array: spool.LargestArray}
		if onClaim {
			where.Claim, where.ClaimFolder = claim(t, where.Namespace), "a 'folder"
		}
		return enginetest.Place{
			Connect: func() engine.Engine { return Open(root, 500*time.Millisecond, gcpapi.NewClient().Blobs()) }, Storage: storage(t),
			Adapt: func(j *engine.TaskSpec) {
				j.Image = enginetest.Image(t)
				where.Store(j)
			},
		}
	})
}

func claim(t *testing.T, namespace string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "../../../test/claim.sh", namespace)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return "data"
}

func TestContractOnKubernetes(t *testing.T) { contract(t, (*testing.T).TempDir, false) }

func TestContractOnKubernetesWithAClaimAndABucket(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", enginetest.Storage(t, "bucket").URL())
	contract(t, func(t *testing.T) string { return "gs://bucket/" + filepath.Base(filepath.Dir(t.TempDir())) }, true)
}

// What a pod sends back is written only within the run's folders, whatever it is called and whatever it links to.
func TestAPodWritesOnlyItsOwnFolders(t *testing.T) {
	outside := t.TempDir()
	if err := os.WriteFile(filepath.Join(outside, "mine"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	link := func(name string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: outside}
	}
	for name, archives := range map[string][][]tar.Header{
		"a path that climbs":             {{{Name: strings.Repeat("../", 20) + outside + "/f"}}},
		"a link, and a file through it":  {{link("shared/l"), {Name: "shared/l/f"}}},
		"the same in two archives":       {{link("shared/l")}, {{Name: "shared/l/f"}}},
		"a folder that is itself a link": {{link("shared")}, {link("checkpoints")}, {link("out")}, {link("unpublished")}},
		"an output that is a link":       {{link("out/0")}, {link("unpublished/0")}},
	} {
		e := Open(t.TempDir(), time.Second, nil).(*Engine)
		a := engine.Attempt{Key: engine.Key{Run: "run"}}
		u := unit{Unit: e.store.Split(&engine.TaskSpec{Run: "run"}, []engine.Attempt{a})[0], Engine: e}
		if err := e.store.Save(u.Unit); err != nil {
			t.Fatal(err)
		}
		for _, headers := range archives {
			var sent bytes.Buffer
			_ = writeArchive(&sent, func(to *archive) {
				for _, header := range headers {
					to.add(header, func() (io.ReadCloser, error) { return io.NopCloser(nil), nil })
				}
			})
			_, _ = u.unpack(a, "pod", func(w io.Writer) error { _, err := sent.WriteTo(w); return err })
		}
		var found []string
		for _, dir := range []string{outside, u.arrivedDir(a), u.unpublishedDir(a)} {
			_ = files.Each(dir, func(name string) error { found = append(found, name); return nil })
		}
		if strings.Join(found, " ") != "mine" {
			t.Errorf("%s: found %v, want only the file that was there", name, found)
		}
	}
}
