package explain

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/explain/phrase"
	"github.com/gonogo-run/gonogo/internal/prose"
)

//go:embed signatures/*.yaml
var signatureFiles embed.FS

// signature is one failure and the ways in which it is reported. docs/explaining.md describes the fields.
type signature struct {
	ID       string   `yaml:"id"`
	Strength strength `yaml:"strength"`
	Action   Action   `yaml:"action"`
	Passing  bool     `yaml:"passing"`
	Optional bool     `yaml:"optional"`

	Codes  string `yaml:"codes"`
	Match  string `yaml:"match"`
	Unless string `yaml:"unless"`
	Read   string `yaml:"read"`

	Explains  []string `yaml:"explains"`
	Cures     []string `yaml:"cures"`
	Traceback bool     `yaml:"traceback"`

	Summary string `yaml:"summary"`
	Remedy  string `yaml:"remedy"`
	Example string `yaml:"example"`

	cause Cause
}

// strength is how much a signature's words prove.
type strength string

const (
	sure    strength = "sure"
	general strength = "general" // words that many programs use
	symptom strength = "symptom" // what follows from another failure
	hint    strength = "hint"    // loose words, which count only in a service's own error
	status  strength = "status"  // a class of errors, such as INVALID_ARGUMENT
)

// explains reports whether the other failure follows from this one, where a text has both.
func (s *signature) explains(other *signature) bool {
	return s != other && (slices.Contains(s.Explains, other.ID) || slices.Contains(s.Explains, string(other.cause)))
}

// cures reports whether the other failure was overcome, if this comes after it.
func (s *signature) cures(other *signature) bool {
	return other.cause != Benign && (slices.Contains(s.Cures, "all") || slices.Contains(s.Cures, string(other.cause)))
}

// matcher is what one pattern means.
type matcher struct {
	*signature
	pattern    string
	weight     weight
	code, veto bool
	// marksService is set for words that only a service's error has.
	marksService bool
}

// signatureSet is all the signatures, ready for the search.
type signatureSet struct {
	signatures []*signature
	matchers   []matcher // by pattern
	patterns   *phrase.Searcher
}

// known is built on first use. The files are part of the program, so a fault in them is a bug that any test finds.
var known = sync.OnceValue(func() *signatureSet {
	k := &signatureSet{}
	names, _ := fs.Glob(signatureFiles, "signatures/*")
	for _, name := range names {
		text, _ := signatureFiles.ReadFile(name)
		var signatures []*signature
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(&signatures); err != nil {
			panic(fmt.Errorf("%s: %w", name, err))
		}
		for _, s := range signatures {
			k.add(s)
		}
	}
	patterns, err := phrase.Compile(prose.Names(k.matchers, func(m matcher) string { return m.pattern }))
	if err != nil {
		panic(err)
	}
	k.patterns = patterns
	return k
})

func (k *signatureSet) add(s *signature) {
	cause, _, _ := strings.Cut(s.ID, "/")
	s.cause = Cause(cause)
	s.Strength = cmp.Or(s.Strength, sure)
	s.Action = cmp.Or(s.Action, s.cause.action())
	s.Passing = s.Passing || s.Action != GiveUp && slices.Contains([]Cause{Network, Preempted, Capacity}, s.cause)
	k.signatures = append(k.signatures, s)
	add := func(pattern string, code, veto bool) {
		marksService := s.Strength == status && !veto && s.ID != anyErrorSignature
		k.matchers = append(k.matchers, matcher{s, pattern, s.usualWeight(), code, veto, marksService})
	}
	for code := range strings.FieldsSeq(s.Codes) {
		add("`"+code+"`", true, false)
	}
	for pattern := range strings.Lines(s.Match) {
		add(pattern, false, false)
	}
	for pattern := range strings.Lines(s.Unless) {
		add(pattern, false, true)
	}
}
