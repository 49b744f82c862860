package phrase

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func found(t interface{ Fatal(...any) }, text string, patterns ...string) (all []string) {
	set, err := Compile(patterns)
	if err != nil {
		t.Fatal(err)
	}
	set.Each([]byte(text), func(m Occurrence) { all = append(all, text[m.Start:m.End]) })
	return all
}

func TestMatching(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{"out of memory", "java.lang.OutOfMemoryError", "OutOfMemory"},
		{"out of memory", "state OUT_OF_MEMORY.", "OUT_OF_MEMORY"},
		{"out of memory", "ran out of me\nmory", "out of me\nmory"},
		{"out of memory", "the layout of memory", ""},
		{"code 403", "code 4031", ""},
		{"(no|not enough) (free |)space", "not enough space, no free space", "not enough space|no free space"},
		{"quota ~ exceeded", "Quota 'CPUS' exceeded", "Quota 'CPUS' exceeded"},
		{"quota ~ exceeded", "exceeded quota", ""},
		{"quota ~ exceeded", "quota " + strings.Repeat("x", 100) + " exceeded", ""},
		{"quota * exceeded", "quota " + strings.Repeat("x", 100) + " exceeded", "quota " + strings.Repeat("x", 100) + " exceeded"},
		{"a ~ a", "a", ""},
		{"a ~ a", "a b a", "a b a"},
		{"`(Priority)`", "priority (priority) Priority (Priority)", "Priority"},
		{"`Error:`", "KeyError: x, Error", "Error"},
	} {
		if got := strings.Join(found(t, c.text, c.pattern), "|"); got != c.want {
			t.Errorf("%q in %q finds %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestMalformedPatterns(t *testing.T) {
	for _, pattern := range []string{"", "a ~", "~ a", "(a|b", "a `b`", "(a|)"} {
		if _, err := Compile([]string{pattern}); err == nil {
			t.Errorf("%q compiles", pattern)
		}
	}
}

// Overlapping phrases are where an automaton goes wrong, so few words are drawn from.
func TestAgreesWithPlainSearch(t *testing.T) {
	phrase := func(most int) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, most),
			func(words []string) string { return strings.Join(words, " ") })
	}
	rapid.Check(t, func(t *rapid.T) {
		patterns, text := rapid.SliceOfN(phrase(4), 1, 6).Draw(t, "patterns"), phrase(30).Draw(t, "text")
		want := 0
		for i := range text {
			for _, pattern := range patterns {
				if strings.HasPrefix(text[i:], pattern) {
					want++
				}
			}
		}
		if got := found(t, text, patterns...); len(got) != want {
			t.Fatalf("found %q, want %d matches", got, want)
		}
	})
}
