package shell_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// launches returns the commands of a script that call the program "launch".
func launches(t *testing.T, script string) []shell.Command {
	t.Helper()
	env := func(name string) (string, bool) { return "from-env", name == "SET" }
	commands, err := shell.Commands(&source.File{Name: "f", Text: script}, env)
	if err != nil {
		t.Fatalf("%s: %v, want it parsed", script, err)
	}
	return slices.DeleteFunc(commands, func(c shell.Command) bool { return c.Words[0].Text != "launch" })
}

func wantArguments(t *testing.T, cases map[string]string) {
	t.Helper()
	for script, want := range cases {
		var got []string
		for _, c := range launches(t, script) {
			got = append(got, strings.Join(shell.Texts(c.Words[1:]), "|"))
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s\nlaunches with %s, want %s", script, got, want)
		}
	}
}

func TestWordsAreExpandedAsAShellDoes(t *testing.T) {
	wantArguments(t, map[string]string{
		`A="x y"; launch $A "$A" '$A'`:                         "x|y|x y|$A",
		"launch a\\ b c\\\nd \"e\\\r\nf\"":                     "a b|cd|ef",
		`launch $SET ${UNSET:-default} ${SET:-default}`:        "from-env|default|from-env",
		`: ${A:=x}; A+=y; launch $A`:                           "xy",
		`A=(x "y z"); A+=(w); launch "${A[@]}"`:                "x|y z|w",
		`A=(x y); if [ $A ]; then :; fi; launch "${A[@]}"`:     "x|y",
		`f() { launch "$2" "$@"; }; f a b`:                     "b|a|b",
		`f() { launch "${1:-d}" "${2:-d}"; }; f "" b`:          "d|b",
		`for n in 1 2; do launch $n; done`:                     "1; 2",
		`Z=us-east1-b; launch ${Z%-*} ${Z##*-} ${Z/east/west}`: "us-east1|b|us-west1-b",
		`G=T4; launch ${G,,} ${#G} ${G:1}`:                     "t4|2|4",
		`N=2; launch $((2*2)) $((N*4)) $(($N+010))`:            "4|8|10",
		`f() { launch ${1%-*}; }; f a-b`:                       "a",
	})
}

func TestWhatIsNotCertainStaysAPlaceholder(t *testing.T) {
	wantArguments(t, map[string]string{
		`launch $UNSET $(date) <ZONE> x{1,2}`:                  "${UNSET}|$(...)|<ZONE>|$(x{1,2})",
		`A=x; if c; then A=y; fi; launch $A`:                   "${A}",
		`A=x; case $A in y) launch $A;; esac; launch $A`:       "${A}; x",
		`A=x B=x C=x; read A; printf -v B y; launch $A $B $C`:  "${A}|${B}|x",
		`A=x; source other.sh; launch $A`:                      "${A}",
		`for f in *.txt; do launch $f; done`:                   "${f}",
		`launch ${UNSET%-*} $((UNSET*2)) $(($(nproc)*2))`:      "${UNSET%-*}|$(...)|$(...)",
		`A=<my-zone> B=YOUR_ZONE; launch ${A%-*} ${B%_*}`:      "${A%-*}|${B%_*}",
		`A=$(zone)-b; launch ${A##*-} $((1/0))`:                "${A##*-}|$(...)",
		`A=1 B=1 C=1; ((A++)); let B+=1; launch $A $B $((C))`:  "${A}|${B}|1",
		`A=1; launch $((A+=1)); launch $A`:                     "$(...); ${A}",
		`i=0; for ((i=1; i<3; i++)); do launch $i; done`:       "${i}",
		`A=(x y); launch ${#A[@]}`:                             "${#A[@]}",
		`A=xx; launch ${A//x/${A//x/$A}} ${A%$UNSET} $RANDOM.`: "${A//x/${A//x/$A}|${A%$UNSET}|${RANDOM}.",
	})
}

func TestAValueIsPlacedWhereItWasWritten(t *testing.T) {
	_, value, _ := launches(t, "ZONE='us-east1-b'\nlaunch --zone=$ZONE")[0].Words[1].Cut("=")
	if at := value.Node().At; at.Position().String() != "f:1:7" || at.Text() != "us-east1-b" {
		t.Errorf("the zone is placed at %s, on %q; want its assignment at f:1:7", at.Position(), at.Text())
	}
}

func TestACommandSeesWhatTheScriptWroteBeforeIt(t *testing.T) {
	for script, want := range map[string]string{
		"launch":                                      "[job]",
		"A=x; cat >job <<E\na: $A\nE\nlaunch":         "a: x\n",
		"echo a >job; echo b >>job; launch; rm job":   "a\nb\n",
		"cp base job; printf '%s,' a b >>job; launch": "[base]a,b,",
		"echo a | tee job; launch":                    "a\n",
		"sed -i s/a/b/ job; launch":                   "...",
		"if c; then echo a >>job; fi; launch":         "[job]...",
	} {
		contents := launches(t, script)[0].Contents("job")
		var got string
		for _, piece := range contents.Pieces {
			if piece.Text != nil {
				got += piece.Text.Text
			} else {
				got += "[" + piece.Path + "]"
			}
		}
		if contents.Partial {
			got += "..."
		}
		if got != want {
			t.Errorf("%s\nleaves %q in the file, want %q", script, got, want)
		}
	}
}

func TestReferencesFollowAValueThroughOtherVariables(t *testing.T) {
	const script = "A=value\nB=${A%e}\necho $A\nfirst $B\nA=other\nsecond $A\n"
	references, err := shell.References((&source.File{Text: script}).Span(2, 7))
	if err != nil || len(references) != 1 || references[0].At.Position().Line != 4 {
		t.Errorf("got %+v, %v; want only the $B of line 4", references, err)
	}
}

func TestSpliceQuotesAsThePlaceNeeds(t *testing.T) {
	for script, want := range map[string]string{
		`run OLD`:             `run "${V}"`,
		`run "a OLD"`:         `run "a ${V}"`,
		`run 'a OLD b' 'OLD'`: `run 'a '"${V}"' b' "${V}"`,
		"cat <<'E'\nOLD\nE\n": "cat <<'E'\nOLD\nE\n",
	} {
		if got, expands := shell.Splice(script, "OLD", "V"); got != want || expands != (want != script) {
			t.Errorf("Splice(%q) = %q, %v; want %q", script, got, expands, want)
		}
	}
}

func TestASyntaxErrorIsCertainOnlyIfAShellFailsToo(t *testing.T) {
	for script, want := range map[string]bool{`echo "a`: true, "if a; then b": true, "exit\necho \"a": false, `{{ x }} "a`: false} {
		if fault := shell.CheckSyntax(script); fault == nil || fault.Certain != want {
			t.Errorf("CheckSyntax(%q) = %+v, want a fault with Certain %v", script, fault, want)
		}
	}
}

func TestAShellReadsJoinedWordsBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	words := []string{"plain", "", "it's", "a\nb", `$HOME \ "*"`, "é", "~"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '%s|' "+shell.Join(words)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("sh printed %q, %v; want %q", out, err, want)
	}
}
