package shell

import "testing"

func TestAScriptThatGoesOnAfterAFailureIsKnown(t *testing.T) {
	for script, want := range map[string]bool{
		"python -c 'import fast' || true; python train.py":     true,
		"if python -c 'import fast'; then F=1; fi; ./train":    true,
		"until ./download; do sleep 1; done":                   true,
		"set +e; ./try; ./train":                               true,
		"python train.py":                                      false,
		"python train.py || { echo failed; exit 1; }":          false,
		"[ -e done ] || python train.py":                       false,
		"if [[ $N = 1 ]]; then python train.py; fi; set +x":    false,
		"while read -r line; do python train.py; done < lines": false,
	} {
		if got := HandlesFailures(script); got != want {
			t.Errorf("HandlesFailures(%q) = %v, want %v", script, got, want)
		}
	}
}
