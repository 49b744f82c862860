package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
)

// pages goes to the repository's root, as a user with nothing set up, and returns the text of each page by its path.
func pages(t *testing.T) map[string]string {
	t.Chdir("../..")
	nothing := filepath.Join(t.TempDir(), "nothing")
	for name, value := range map[string]string{
		"GONOGO_HOME": t.TempDir(), "XDG_CONFIG_HOME": nothing, "CLOUDSDK_CONFIG": nothing, "KUBECONFIG": nothing, "SLURM_CONF": nothing,
		"GOOGLE_APPLICATION_CREDENTIALS": nothing, "GONOGO_CONTAINER_RUNTIME": "none", "GONOGO_REGISTRY_MIRROR": "not a registry",
	} {
		t.Setenv(name, value)
	}
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if all[path] = string(text); err != nil {
				t.Fatal(err)
			}
		}
	}
	return all
}

// commandOf returns a line's command, and its words after "gonogo".
func commandOf(line string) (*cobra.Command, []string, error) {
	words, err := shell.Fields(line, func(name string) string { return name })
	if err != nil {
		return nil, nil, err
	}
	cmd, _, err := cli.Commands(builtin.Adapters(), dropin.Programs()...).Find(words)
	return cmd, words, err
}

// A transcript is what its command prints, up to a closing "...".
func TestTheDocsTranscripts(t *testing.T) {
	count := 0
	console := regexp.MustCompile("(?s)```console\n\\$ gonogo ([^\n]*)\n(.*?)(\\.\\.\\.\n)?```")
	for path, text := range pages(t) {
		for _, transcript := range console.FindAllStringSubmatch(text, -1) {
			cmd, args, err := commandOf(transcript[1])
			if count++; err != nil {
				t.Fatalf("%s: gonogo %s: %v; want a command that exists", path, transcript[1], err)
			}
			if cmd.Flags().Lookup("as-of") != nil {
				args = slices.Insert(args, 1, "--as-of=2026-12-25")
			}
			got, _ := exec.CommandContext(t.Context(), "gonogo", args...).Output()
			if rest, ok := strings.CutPrefix(string(got), transcript[2]); !ok || (rest == "") != (transcript[3] == "") {
				t.Errorf("%s: gonogo %s prints\n%s", path, transcript[1], got)
			}
		}
	}
	if count == 0 {
		t.Error("the docs have no transcript")
	}
}

// The commands that need a cloud or a cluster cannot be run, but each that the docs name exists, with its flags.
func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	mention := regexp.MustCompile("(?m)(?:`|^    |^)gonogo ([a-z]+(?: [^`#\n|&]*)?)(?:`|#|$|&)")
	link := regexp.MustCompile(`\]\(([^):]*?)(#[^)]*)?\)`)
	all := pages(t)
	for path, text := range all {
		prose := regexp.MustCompile(`(?m)^gonogo [a-z]+ [a-z]+ [a-z]+[ ,].*`).ReplaceAllString(text, "") // a sentence may start with the name
		for _, found := range mention.FindAllStringSubmatch(prose, -1) {
			words := strings.Fields(found[1])
			root := cli.Commands(builtin.Adapters(), dropin.Programs()...)
			cmd, _, err := root.Find(words)
			if cmd == root {
				err = errors.New("there is no such command")
			}
			if err != nil && strings.HasPrefix(found[0], "`") {
				t.Errorf("%s: gonogo %s: %v", path, found[1], err)
			}
			for i := 0; i < len(words) && err == nil && words[i] != "--" && !cmd.DisableFlagParsing; i++ {
				name, _, _ := strings.Cut(words[i], "=")
				if name, isFlag := strings.CutPrefix(name, "--"); isFlag && name != "help" && cmd.Flag(name) == nil {
					t.Errorf("%s: %s has no --%s", path, cmd.CommandPath(), name)
				}
			}
		}
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			heading := "(?im)^#+ " + strings.Join(strings.Split(strings.ReplaceAll(strings.TrimPrefix(found[2], "#"), "-", " "), ""), `\W*`) + `\W*$`
			lacksHeading := found[2] != "" && !regexp.MustCompile(strings.ReplaceAll(heading, " ", `\W`)).MatchString(all[target])
			if _, err := os.Stat(target); err != nil || lacksHeading {
				t.Errorf("%s: the link to %s%s leads nowhere", path, found[1], found[2])
			}
		}
	}
}

func TestTheREADMEsExample(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the local engine needs Linux or macOS")
	}
	example := regexp.MustCompile(`(?m)^go run ./cmd/gonogo (run \S+)`).FindStringSubmatch(pages(t)["README.md"])
	out, err := exec.CommandContext(t.Context(), "gonogo", strings.Fields(example[1])...).CombinedOutput()
	if err != nil || !regexp.MustCompile(`\[choose\] [234]\.\d+ bits per character at order [3-9]`).Match(out) {
		t.Errorf("the example ends with %v; want success, and the bits per character of the chosen order in\n%s", err, out)
	}
}

// The corpus example's commands do what its README says of them.
func TestTheCorpusExample(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the local engine needs Linux or macOS")
	}
	dir := t.TempDir()
	readme, err := os.ReadFile("../../examples/corpus/README.md")
	if err = errors.Join(err, os.CopyFS(dir, os.DirFS("../../examples/corpus")), os.RemoveAll(filepath.Join(dir, "out"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("GONOGO_HOME", t.TempDir())
	var all string
	for _, command := range regexp.MustCompile(`(?m)^gonogo ([^#]*)`).FindAllStringSubmatch(string(readme), -1) {
		out, _ := exec.CommandContext(t.Context(), "gonogo", strings.Fields(command[1])...).CombinedOutput()
		all += string(out)
	}
	for _, want := range []string{
		"over its budget", "connection failed.*; retrying", `stopped \(budget\)`,
		`Copied \d+ files`, `\[merge\] kept +30 lines`, ` kept \d+ at step`,
	} {
		if !regexp.MustCompile(want).MatchString(all) {
			t.Errorf("no %q in\n%s", want, all)
		}
	}
}
