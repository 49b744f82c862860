package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestString(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		values           []string
	}{
		{"every occurrence", "a hunter2 b hunter2", "a [redacted] b [redacted]", []string{"hunter2"}},
		{"each line", "{\r\n> first\r\n> second\r\n", "{\r\n> [redacted]\r\n> [redacted]\r\n", []string{"{\n first\nsecond\n"}},
		{"one value within another", "token-and-more", "[redacted]", []string{"token", "token-and-more"}},
		{"values that overlap", "abcdefgh", "[redacted]", []string{"abcde", "defgh"}},
		{"escaped", `'it'\''s "a"' "it's \"a\"" it%27s+%22a%22`, `'[redacted]' "[redacted]" [redacted]`, []string{`it's "a"`}},
		{"too short to tell from other text", "step 1 of 10", "step 1 of 10", []string{"1", ""}},
	} {
		if got := String(c.text, c.values); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyTheStartOfAValueIsHeldBack(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out, []string{"hunter2"})
	if _, err := w.Write([]byte("50% hun")); err != nil || out.String() != "50% " {
		t.Errorf("got %q and %v, want all but the last word", &out, err)
	}
	if err := w.Close(); err != nil || out.String() != "50% hun" {
		t.Errorf("got %q and %v, want the whole text", &out, err)
	}
}

func TestHowWritesDivideATextMakesNoDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 2000 {
		text, values := word(40), []string{word(Shortest), word(Shortest + random.IntN(4))}
		var out strings.Builder
		w := NewWriter(&out, values)
		for rest := text; rest != ""; {
			n, _ := w.Write([]byte(rest[:1+random.IntN(min(len(rest), 6))]))
			rest = rest[n:]
		}
		_ = w.Close()
		got, want := out.String(), String(text, values)
		if got != want || strings.Contains(got, values[0]) || strings.Contains(got, values[1]) {
			t.Fatalf("%q without %q: got %q, want %q with neither value", text, values, got, want)
		}
	}
}
