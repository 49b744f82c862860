package environment

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOnlyPlainValuesAreStored(t *testing.T) {
	dir := t.TempDir()
	stored := []string{
		"LR=0.1", "DECAY=1e-4", "SEED=42", "MODE=train", "DTYPE=bf16", "EMPTY=", "CUDA_VISIBLE_DEVICES=2,3", "MAX_TOKENS=512",
		"MAX_STEPS=10000000", "NO_IMPLICIT_TOKEN=1",
		"TOKENIZERS_PARALLELISM=false", "PATH=" + dir + "/bin:/usr/bin", "PYTHONPATH=src:lib", "CONDA_DEFAULT_ENV=torch-2.4",
		"DATA=gs://corpus/shards/", "OUT=" + dir + "/Run7xQ2mK9vB4nL8pW3zR6tY1", "GOOGLE_APPLICATION_CREDENTIALS=" + dir,
	}
	credentials := []string{
		"HF_TOKEN=abc", "PGPASSWORD=1234", "DB_PW=secret", "MYSQL_PWD=tiger", "APIKEY=x", "AWS_SECRET_ACCESS_KEY=/tmp/no/such+key",
		"DATABASE_URL=postgres://me:tiger@db/x", "CONDA_CHANNELS=https://me:tiger@host/c", "X=ghp_abcdefghijklmnop1234", "COPY=a-declared-b",
		"BYTES_PATH=\xff",
	}
	unknown := []string{
		"DOOR=hunter2", "PHRASE=swordfish", "CODE=12345678", "HOOK=https://chat.example/a/b", "RANKS=0 1 a",
		"CONDA_CHANNEL_ALIAS=https://conda.example/t/ab-0f3a1b2c-1111-2222", "BASH_FUNC_connect%%=() {  psql sesame; }",
	}
	r := Take(slices.Concat(stored, credentials, unknown, []string{"OWN=declared", "SSH_TTY=/dev/pts/1"}), []string{"OWN"})
	for _, variable := range stored {
		if name, value, _ := strings.Cut(variable, "="); r.Values[name] != value {
			t.Errorf("%s should be stored", variable)
		}
	}
	for _, variable := range slices.Concat(credentials, unknown) {
		name, _, _ := strings.Cut(variable, "=")
		checksum, isWithheld := r.Withheld[name]
		if !isWithheld || (checksum == "") != slices.Contains(credentials, variable) {
			t.Errorf("%s should be withheld, with a checksum only if it is no credential; got %t and %q", variable, isWithheld, checksum)
		}
	}
	text, _ := json.Marshal(r)
	if len(r.Values) != len(stored) || strings.Contains(string(text), "OWN") || strings.Contains(string(text), "SSH") {
		t.Errorf("the record holds more than it should: %s", text)
	}
}

func TestAChecksumConfirmsNoGuessAtAShortValue(t *testing.T) {
	r, matches := Take([]string{"DOOR=hunter2000"}, nil), 0
	for i := range 10_000 {
		if r.checksum("DOOR", fmt.Sprint("hunter", i)) == r.Withheld["DOOR"] {
			matches++
		}
	}
	if matches < 5 {
		t.Errorf("only %d of 10,000 guesses match, want about 40", matches)
	}
}

func TestRestore(t *testing.T) {
	const model = "BASE=an-organisation/a-model-7b"
	r := Take([]string{"LR=0.1", model, "HF_TOKEN=old", "OWN=old", "TERM=xterm", "OLDPWD=/"}, []string{"OWN"})
	for _, c := range []struct{ present, want string }{
		{model + " HF_TOKEN=new OWN=new TERM=screen", "{[" + model + " HF_TOKEN=new LR=0.1 OWN=new TERM=screen] [] [] [] []}"},
		{"BASE= HF_TOKEN= LR=0.2 SEED=1 WANDB_API_KEY=k", "{[LR=0.1 WANDB_API_KEY=k] [] [] [LR] [SEED]}"},
		{"BASE=an-organisation/a-model-1b", "{[LR=0.1] [HF_TOKEN] [BASE] [] []}"},
	} {
		if got := fmt.Sprint(r.Restore(strings.Fields(c.present), []string{"OWN"})); got != c.want {
			t.Errorf("with %s:\ngot  %s\nwant %s", c.present, got, c.want)
		}
	}
}

func TestAParameterIsNeverTakenForTheTerminals(t *testing.T) {
	for name := range strings.FieldsSeq(`PROMPT SYSTEM_PROMPT PROMPT_LEN WINDOW WT_DECAY HIST_BINS HISTORY HOST COLUMNS LINES MAIL LESSON
		WARP_SIZE TERM_WEIGHT BIDS_SESSION SCAN_SESSION_ID QT_QPA_PLATFORM _JAVA_OPTIONS display term`) {
		for _, value := range []string{"12", "a photograph of a cat"} {
			restored := Take([]string{name + "=" + value}, nil).Restore(nil, nil)
			if !slices.Contains(restored.Environ, name+"="+value) && !slices.Contains(restored.Missing, name) {
				t.Errorf("%s=%s should be kept or asked for, and is dropped", name, value)
			}
		}
	}
}

func TestTheTemporaryFolderIsKeptWhileItExists(t *testing.T) {
	dir := t.TempDir()
	for launched, want := range map[string]string{dir: dir, dir + "/gone": "/new"} {
		got := Take([]string{"TMPDIR=" + launched}, nil).Restore([]string{"TMPDIR=/new"}, nil).Environ
		if !slices.Equal(got, []string{"TMPDIR=" + want}) {
			t.Errorf("launched with %s: got %q, want %s", launched, got, want)
		}
	}
}

func TestWhatCommonToolsExportRefusesNoResume(t *testing.T) {
	for tool, environ := range map[string][]string{
		"a Linux desktop": {
			"USERNAME=alexandra", "GDK_BACKEND=wayland,x11", "XCURSOR_THEME=breeze_cursors", "DEBUGINFOD_URLS=https://debuginfod.example ",
			"which_declare=declare -f", "BASH_FUNC_which%%=() {  ( alias;\n eval ${which_declare} ) | /usr/bin/which --tty-only $@\n}",
		},
		"VS Code": {"ORIGINAL_XDG_CURRENT_DESKTOP=ubuntu:GNOME", "CHROME_DESKTOP=code.desktop", "GIT_EDITOR=code --wait"},
		"macOS":   {"LaunchInstanceID=0F3A1B2C-1111-2222-3333-0123456789AB", "__CFBundleIdentifier=com.apple.Terminal"},
		"tmux":    {"TMUX=/tmp/tmux-0/default,1,0", "TMUX_PANE=%1"},
		"conda": {
			"CONDA_PROMPT_MODIFIER=(ml) ", "XML_CATALOG_FILES=file:///opt/c/etc/xml/catalog file:///etc/xml/catalog",
			"MKL_INTERFACE_LAYER=LP64,GNU", "CC=x86_64-conda-linux-gnu-cc", "host_alias=x86_64-conda-linux-gnu",
			"MESON_ARGS=--buildtype release",
		},
		"Lmod": {
			"LOADEDMODULES=GCC/12.3.0:Python/3.11.3", "EBVERSIONPYTHON=3.11.3", "OMPI_MCA_btl=^openib", "SQUEUE_FORMAT=%.18i %.9P",
			"BASH_FUNC_module%%=() {  eval \"$($LMOD_CMD bash \"$@\")\" && eval $(${LMOD_SETTARG_CMD:-:} -s sh)\n}",
		},
		"Jupyter":      {"MPLBACKEND=module://matplotlib_inline.backend_inline", "JPY_PARENT_PID=1234567"},
		"a step of CI": {"GITHUB_ACTION=__run_2", "GITHUB_OUTPUT=/runner/set_output_0f3a1b2c"},
		"a project":    {"MODEL=an-organisation/a-model-7b", "WANDB_PROJECT=my-sweep", "AWS_REGION=us-east-1", "OUT_DIR=runs/first-try"},
	} {
		if missing := Take(environ, nil).Restore(nil, nil).Missing; len(missing) > 0 {
			t.Errorf("%s: a resume should need none of %q", tool, missing)
		}
	}
}
