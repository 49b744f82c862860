//go:build linux

package launcher

import (
	"bytes"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gonogo-run/gonogo/internal/files"
)

func TestWhatTheShellEncryptsOnlyItsKeyOpens(t *testing.T) {
	for _, shell := range [][]string{{"dash"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		t.Run(shell[0], func(t *testing.T) {
			if _, err := exec.LookPath(shell[0]); err != nil {
				t.Skip("it is not installed")
			}
			for _, size := range []int{0, 1, 64, 1003} {
				key, plain, dir := NewLogKey(), bytes.Repeat([]byte{0, 255, 'a'}, size)[:size], t.TempDir()
				keyFile, plainFile := filepath.Join(dir, "key"), filepath.Join(dir, "plain")
				if err := files.Replace(map[string][]byte{keyFile: []byte(key.Words()), plainFile: plain}, 0o600); err != nil {
					t.Fatal(err)
				}
				cmd := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "encrypt.sh", keyFile, plainFile)...)
				cmd.Stderr = os.Stderr
				printed, err := cmd.Output()
				if err != nil {
					t.Fatal(err)
				}
				if got, err := key.Decrypt(printed); err != nil || !bytes.Equal(got, plain) {
					t.Errorf("%d bytes: got %q, want what was encrypted: %v", size, got, err)
				}
				if got, _ := NewLogKey().Decrypt(printed); size >= 64 && bytes.Equal(got, plain) {
					t.Errorf("%d bytes: another key opens them", size)
				}
				if _, err := key.Decrypt(printed[:len(printed)-8]); err == nil {
					t.Errorf("%d bytes: a line that is cut short is taken", size)
				}
			}
		})
	}
}

func TestTheFirstReleasesPodsSendBase64(t *testing.T) {
	got, err := LogKey(nil).Decrypt([]byte(base64.StdEncoding.EncodeToString([]byte("files")) + "\n"))
	if err != nil || string(got) != "files" {
		t.Errorf("got %q, want the files: %v", got, err)
	}
}
