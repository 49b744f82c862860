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
	unknown := []string{"DOOR=hunter2", "PHRASE=swordfish", "CODE=12345678", "HOOK=https://chat.example/a/b", "RANKS=0 1 a"}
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
	const model = "MODEL=an-organisation/a-model-7b"
	r := Take([]string{"LR=0.1", model, "HF_TOKEN=old", "OWN=old", "TERM=xterm", "OLDPWD=/"}, []string{"OWN"})
	for _, c := range []struct{ present, want string }{
		{model + " HF_TOKEN=new OWN=new TERM=screen", "{[HF_TOKEN=new LR=0.1 " + model + " OWN=new TERM=screen] [] [] [] []}"},
		{"MODEL= HF_TOKEN= LR=0.2 SEED=1 WANDB_API_KEY=k", "{[LR=0.1 WANDB_API_KEY=k] [] [] [LR] [SEED]}"},
		{"MODEL=an-organisation/a-model-1b", "{[LR=0.1] [HF_TOKEN] [MODEL] [] []}"},
	} {
		if got := fmt.Sprint(r.Restore(strings.Fields(c.present), []string{"OWN"})); got != c.want {
			t.Errorf("with %s:\ngot  %s\nwant %s", c.present, got, c.want)
		}
	}
}
