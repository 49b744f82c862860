package cli_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
)

// isolate gives a test an empty folder and state, and no settings, credentials or cluster.
func isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name := range strings.FieldsSeq("GONOGO_HOME XDG_CONFIG_HOME CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG SLURM_CONF") {
		t.Setenv(name, filepath.Join(dir, "."+name))
	}
	for name := range strings.FieldsSeq("GONOGO_CONFIG GONOGO_SERVER GONOGO_PROJECT GONOGO_ENGINE CLOUDSDK_CORE_PROJECT GOOGLE_CLOUD_PROJECT NO_COLOR") {
		t.Setenv(name, "")
	}
	t.Setenv("GONOGO_CONTAINER_RUNTIME", "none")
	t.Setenv("GONOGO_REGISTRY_MIRROR", "not a registry")
}

func gonogo(t *testing.T, line string) (stdout string, status int) {
	t.Helper()
	var out, diagnostics strings.Builder
	status = cli.Run(t.Context(), builtin.Adapters(), strings.Fields(line), strings.NewReader(""), &out, &diagnostics, dropin.Programs()...)
	return out.String(), status
}

// walk visits every command but the hidden ones and dsub's, whose flags are not ours.
func walk(cmd *cobra.Command, visit func(cmd *cobra.Command, words string)) {
	if cmd.Hidden || cmd.DisableFlagParsing {
		return
	}
	visit(cmd, strings.TrimPrefix(cmd.CommandPath(), "gonogo"))
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}

func TestEveryHelpFitsAndHasAnExample(t *testing.T) {
	isolate(t)
	walk(cli.Commands(builtin.Adapters(), dropin.Programs()...), func(cmd *cobra.Command, words string) {
		help, status := gonogo(t, words+" --help")
		if _, examples, _ := strings.Cut(help, "\nExamples:\n"); status != 0 || !strings.Contains(examples, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself:\n%s", cmd.CommandPath(), help)
		}
		for line := range strings.SplitSeq(help, "\n") {
			if len([]rune(line)) > 80 {
				t.Errorf("%s has a long line: %s", cmd.CommandPath(), line)
			}
		}
		if same, _ := gonogo(t, "help"+words); same != help {
			t.Errorf("help%s differs from --help:\n%s", words, same)
		}
	})
}

func TestExamplesUseFlagsThatExist(t *testing.T) {
	call := regexp.MustCompile(`gonogo ([^|&>)\n]*)`)
	walk(cli.Commands(builtin.Adapters(), dropin.Programs()...), func(cmd *cobra.Command, _ string) {
		for _, example := range call.FindAllStringSubmatch(cmd.Example, -1) {
			called, rest, err := cli.Commands(builtin.Adapters(), dropin.Programs()...).Find(strings.Fields(example[1]))
			if err == nil {
				err = called.ParseFlags(rest)
			}
			if err == nil {
				err = called.ValidateArgs(called.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v; want an example that its command accepts", example[0], err)
			}
		}
	})
}

func TestAFlagTakesTheSameValueEverywhere(t *testing.T) {
	seen := map[string]string{}
	walk(cli.Commands(builtin.Adapters(), dropin.Programs()...), func(cmd *cobra.Command, _ string) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value, _ := pflag.UnquoteUsage(f)
			form := f.Shorthand + " " + value
			if cmd.Name() == "serve" && f.Name == "team" {
				return // it switches teams on, where run names one
			}
			if before, ok := seen[f.Name]; ok && before != form || value != strings.ToUpper(value) {
				t.Errorf("--%s of %s takes %q, and elsewhere %q", f.Name, cmd.Name(), form, before)
			}
			seen[f.Name] = form
		})
	})
}

func TestEveryFailureHasADocument(t *testing.T) {
	isolate(t)
	lines := strings.Split("check,plan,run,run --budget x,convert nowhere,explain,status x,logs x,watch x,cancel x,resume x,fetch x,gpus x,machines x,rules x,"+
		"account show,account pul,account request,doctor --engine x,catalog refresh,chek --region x,help x", ",")
	walk(cli.Commands(builtin.Adapters(), dropin.Programs()...), func(_ *cobra.Command, words string) {
		lines = append(lines, words+" --no-such-flag")
	})
	for _, line := range lines {
		out, status := gonogo(t, line+" --format json")
		var document struct{ Error string }
		if err := json.Unmarshal([]byte(out), &document); err != nil || document.Error == "" || status != 2 {
			t.Errorf("%s: status %d, %v: %s", line, status, err, out)
		}
		if out, _ := gonogo(t, line); out != "" {
			t.Errorf("%s writes to standard output: %s", line, out)
		}
	}
}

func TestOnlyAnUnknownNumberIsNull(t *testing.T) {
	isolate(t)
	null := regexp.MustCompile(`"(\w+)": null`)
	for line := range strings.SplitSeq("init,check,check nowhere,check -- true,plan,plan nowhere,plan --engine batch,plan --engine slurm,convert gonogo.yaml,"+
		"run --dry-run,explain gonogo.yaml,status,gpus --all,gpus --max-price 0.001,machines --all,rules,doctor --engine local,--version", ",") {
		words, command, _ := strings.Cut(line, " -- ")
		if command != "" {
			command = " -- " + command
		}
		out, _ := gonogo(t, words+" --format json"+command)
		if !json.Valid([]byte(out)) {
			t.Errorf("%s prints no one document: %s", line, out)
		}
		for _, key := range null.FindAllStringSubmatch(out, -1) {
			if !strings.HasSuffix(key[1], "_usd") {
				t.Errorf("%s has %s", line, key[0])
				break
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	isolate(t)
	for line, want := range map[string][]string{
		"run --engine=k":             {"kubernetes"},
		"account pull --engine=":     {"kubernetes", "slurm"},
		"gpus --engine=":             {"batch", "vertex"},
		"watch --engine=d":           {"dataflow"},
		"check --format=":            {"text", "json", "sarif", "github"},
		"plan --format=":             {"text", "json"},
		"check --ignore=quota/lim":   {"quota/limit"},
		"rules retired/s":            {"retired/service"},
		"plan --region=europe-sou":   {"europe-southwest1"},
		"machines --accelerator=l":   {"l4"},
		"gpus v1":                    {"v100"},
		"help account":               {"account"},
		"account re":                 {"request"},
		"status --server=nowhere sw": nil,
	} {
		out, _ := gonogo(t, cobra.ShellCompNoDescRequestCmd+" "+line)
		if got := strings.Fields(out); !slices.Equal(got[:len(got)-1], want) {
			t.Errorf("%s offers %v, want %v", line, got, want)
		}
	}
}
