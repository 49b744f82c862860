package mask

import (
	"slices"
	"testing"
)

func TestSecretsAreDetectedByNameOrShape(t *testing.T) {
	const random = "q7Zk2Xv9Lm4Tb8Rw" + "1Nc6Hy3Pd5Gf0Js"
	const line = "a  DB_PASSWORD=horse b " + random + " gs://lab-42/runs/2026-03-01/Checkpoint_0001"
	if got, want := Detect(line), []string{"horse", random}; !slices.Equal(got, want) {
		t.Errorf("Detect found %q, want %q", got, want)
	}
	if got, want := Detected(line), "a  DB_PASSWORD=[redacted] b [redacted] gs://lab-42/runs/2026-03-01/Checkpoint_0001"; got != want {
		t.Errorf("Detected gave %q, want %q", got, want)
	}
}
