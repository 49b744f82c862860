package lazyregexp_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

func TestAnExpressionIsCompiledOnce(t *testing.T) {
	digits := lazyregexp.New(`\d+`)
	first := digits()
	if got := first.FindString("a100"); got != "100" {
		t.Errorf("found %q in a100, want 100", got)
	}
	if digits() != first {
		t.Error("the second call gives another Regexp, want the first one again")
	}
}

func TestNothingIsCompiledBeforeItsFirstUse(t *testing.T) {
	broken := lazyregexp.New(`(`) // would panic here, if New compiled it
	defer func() {
		if recover() == nil {
			t.Error("the first use of a broken expression returns, want a panic")
		}
	}()
	broken()
}
