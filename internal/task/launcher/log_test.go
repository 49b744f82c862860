//go:build linux

package launcher

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/mask"
)

// onEachShell gives a test the command that masks two secrets, under each shell that an image may have.
func onEachShell(t *testing.T, test func(t *testing.T, masker func(a, b string) *exec.Cmd)) {
	script := assemble(&engine.TaskSpec{Secrets: map[string]string{"A": "env:A", "B": "env:B"}}, nil) + "mask"
	for shell, args := range map[string][]string{"dash": nil, "bash": {"--posix"}, "busybox": {"sh"}} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			program, err := exec.LookPath(shell)
			if err != nil {
				t.Skip("it is not installed")
			}
			path := os.Getenv("PATH")
			if shell == "busybox" {
				path = t.TempDir()
				for tool := range strings.FieldsSeq("cat dd tr head tail sed sleep") {
					if err := os.Symlink(program, filepath.Join(path, tool)); err != nil {
						t.Fatal(err)
					}
				}
			}
			test(t, func(a, b string) *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), program, append(args, "-c", script)...)
				cmd.Env, cmd.Stderr = []string{"PATH=" + path, "LANG=C.UTF-8", "A=" + a, "B=" + b}, t.Output()
				return cmd
			})
		})
	}
}

func TestTheShellMasksAsPackageMaskDoes(t *testing.T) {
	cases := [][2]string{
		{"", "abc"}, {"hunter2", "hunter2-and-more"}, {"{\n  \"key\": \"a\\nb\",\r\n  \"id\": 7\n}\n", "it's\ta=b&c"},
		{"redacted", `.*[a-z]^$(id)|\1{2}/&`}, {"pässwörd\xff\x81\x88", "`id` $HOME END"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		var values [2]string
		for i := range 24 {
			values[i%2] += string([]byte{byte(1 + random.IntN(255)), byte(' ' + random.IntN(95))})
		}
		cases = append(cases, values)
	}
	onEachShell(t, func(t *testing.T, masker func(a, b string) *exec.Cmd) {
		for _, values := range cases {
			// The shell does not follow JSON's escapes of bytes that are no text.
			forms := slices.DeleteFunc(mask.Texts(values[:]), regexp.MustCompile(`\\[ubf]`).MatchString)
			text := "plain \xfe text\n\n" + values[0] + " ~ " + values[1] + "\r" + strings.Join(forms, " ~ ") + " no newline"
			cmd := masker(values[0], values[1])
			cmd.Stdin = strings.NewReader(text)
			if got, err := cmd.Output(); err != nil || string(got) != mask.String(text, values[:]) {
				t.Errorf("%q: got %q, want %q: %v", values, got, mask.String(text, values[:]), err)
			}
		}
	})
}

func TestProgressShowsBeforeItsLineHasEnded(t *testing.T) {
	onEachShell(t, func(t *testing.T, masker func(a, b string) *exec.Cmd) {
		cmd := masker("hunter2", "wJalr/K7+bPx")
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		defer time.AfterFunc(time.Minute, func() { _ = in.Close() }).Stop()
		for _, step := range [][2]string{{"loading ...", "loading ..."}, {"\r[==> ] hunter2 ", "\r[==> ] [redacted] "}} {
			_, _ = io.WriteString(in, step[0])
			got := make([]byte, len(step[1]))
			if _, _ = io.ReadFull(out, got); string(got) != step[1] {
				t.Errorf("got %q, want %q", got, step[1])
			}
		}
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			t.Errorf("the text came only once its input had ended: %v", err)
		}
	})
}

func TestASecretIsMaskedAcrossTwoReadsAndInALongLog(t *testing.T) {
	onEachShell(t, func(t *testing.T, masker func(a, b string) *exec.Cmd) {
		cmd := masker("hunter2", "")
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(in, "10%\rhun")
		lines := bufio.NewReader(out)
		if got, _ := lines.ReadString('\r'); got != "10%\r" {
			t.Errorf("got %q, want the progress bar while the task runs", got)
		}
		long := strings.Repeat("hunter2", 40_000) + strings.Repeat("a hunter2\n", 20_000)
		go func() {
			_, _ = io.WriteString(in, "ter2\n"+long)
			_ = in.Close()
		}()
		got, _ := io.ReadAll(lines)
		if want := strings.ReplaceAll("hunter2\n"+long, "hunter2", mask.Mark); cmd.Wait() != nil || string(got) != want {
			t.Errorf("got %d bytes that start with %.40q, want %d", len(got), got, len(want))
		}
	})
}
