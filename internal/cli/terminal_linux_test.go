package cli_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cli"
)

// inTerminal runs a command in a new terminal of that width, types into it, and returns what it shows.
func inTerminal(t *testing.T, columns int, line, typed string) string {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("there are no terminals here: ", err)
	}
	defer screen.Close()
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns)}))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	_, err = screen.WriteString(typed)
	must(err)
	go func() {
		defer terminal.Close()
		cli.Run(t.Context(), builtin.Adapters(), strings.Fields(line), terminal, terminal, terminal)
	}()
	shown, _ := io.ReadAll(screen) // a closed terminal ends it with an error
	return strings.ReplaceAll(string(shown), "\r", "")
}

func TestColourNeedsAWillingTerminal(t *testing.T) {
	isolate(t)
	for _, c := range []struct {
		term, noColour string
		want           bool
	}{{"xterm", "", true}, {"xterm", "1", false}, {"dumb", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColour)
		if shown := inTerminal(t, 80, "gpus L4", ""); strings.Contains(shown, "\x1b") != c.want || !strings.Contains(shown, "l4") {
			t.Errorf("%+v: want l4, with colour only as the case says, in\n%s", c, shown)
		}
	}
}

func TestOutputFitsANarrowTerminal(t *testing.T) {
	isolate(t)
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "1")
	gonogo(t, "init")
	for _, columns := range []int{40, 60, 80} {
		for line := range strings.SplitSeq("gpus,machines --cpus 200,rules,rules quota,plan --engine batch,check -- sky launch --infra gcp --gpus A100:3,--help,run --help", ",") {
			for shown := range strings.SplitSeq(inTerminal(t, columns, line, ""), "\n") {
				// A command to copy is left for the terminal to wrap.
				if len([]rune(shown)) > columns && !strings.HasPrefix(strings.TrimSpace(shown), "`") {
					t.Errorf("%s in %d columns: %s", line, columns, shown)
				}
			}
		}
	}
}

func TestADumbTerminalIsAskedBeforeARunWithARate(t *testing.T) {
	isolate(t)
	t.Setenv("TERM", "dumb")
	if err := os.WriteFile("gonogo.yaml", []byte("gonogo: 1\nrate: 2\nrun: echo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	shown := inTerminal(t, 80, "run", "n\n")
	if runs, _ := gonogo(t, "status"); !strings.Contains(shown, "Start? [y/N]") || !strings.HasPrefix(runs, "No runs") {
		t.Errorf("want the question Start? in\n%s\nand no runs in\n%s", shown, runs)
	}
}
