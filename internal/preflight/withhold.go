package preflight

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/source"
)

// FileSecrets are the values that a file brings with it, and that nothing we print may hold.
type FileSecrets struct {
	Tokens  map[string]string // those of the environment that it names, each by the variable that stands for it
	written []string          // the values under a SkyPilot task's secrets
}

// isToken reports whether a variable is named or shaped like a secret.
func isToken(name, value string) bool {
	return len(value) >= mask.Shortest && name != "PWD" && name != "OLDPWD" && len(mask.Detect(name+"="+value)) > 0
}

// noteVariable takes a variable of the environment for a token if it is one. Of a group of flags, only a part may be.
func (s *FileSecrets) noteVariable(name, value string) {
	if !isToken(name, value) {
		return
	}
	if !regexp.MustCompile(`(?:^|\s)--[a-z]`).MatchString(value) {
		s.Tokens[name] = value
		return
	}
	for i, part := range mask.Detect(value) {
		if len(part) >= mask.Shortest {
			s.Tokens[fmt.Sprintf("%s_SECRET_%d", name, i+1)] = part
		}
	}
}

func (c Checker) secretsOf(file *source.File, groups []*job.Group) FileSecrets {
	s := FileSecrets{Tokens: map[string]string{}}
	seen := map[string]bool{}
	for _, rest, found := strings.Cut(file.Text, "$"); found; _, rest, found = strings.Cut(rest, "$") {
		rest = strings.TrimPrefix(rest, "{")
		name := strings.TrimSuffix(rest, strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || isAlphanumeric(r) }))
		if !seen[name] {
			value, _ := c.env(name)
			s.noteVariable(name, value)
		}
		seen[name] = true
	}
	for _, g := range groups {
		for _, j := range g.Jobs {
			s.noteWritten(j.Native)
		}
	}
	return s
}

// secretsWrittenIn finds a file's own, without reading its jobs.
func secretsWrittenIn(file *source.File) (s FileSecrets) {
	docs, _ := source.Parse(file) // a script has no documents
	for _, doc := range docs {
		s.noteWritten(doc)
	}
	return s
}

func (s *FileSecrets) noteWritten(task *source.Node) {
	for _, secret := range task.Get("secrets").Entries() {
		if value := secret.Value.String(); value != "" && !job.IsSecretReference(value) {
			s.written = append(s.written, value)
		}
	}
}

func isAlphanumeric(r rune) bool {
	return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// SecretsExpandedIn finds the tokens of this environment that a shell has put into a command and its NAME=VALUE assignments.
// A short value may be there by chance, so it counts only where a variable that is named like a token is set to it.
func SecretsExpandedIn(command string, assignments []string) FileSecrets {
	const telling = 16 // characters
	s, line := FileSecrets{Tokens: map[string]string{}}, command+" "+strings.Join(assignments, " ")
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		isAssigned := slices.ContainsFunc(assignments, func(assignment string) bool {
			target, assigned, _ := strings.Cut(assignment, "=")
			return assigned == value && isToken(target, assigned)
		})
		if job.IsVariableName(name) && (isAssigned || len(value) >= telling && strings.Contains(line, value)) {
			s.noteVariable(name, value)
		}
	}
	return s
}

// withhold takes the secrets out of all that a result shows.
func (s FileSecrets) withhold(r *Result) {
	r.Secrets = s
	if len(s.Tokens)+len(s.written) == 0 {
		return
	}
	quotations := s.quotations()
	hide := func(texts ...*string) {
		for _, text := range texts {
			*text = quotations.ReplaceAllLiteralString(*text, mask.Mark)
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.At = s.blank(f.At)
		hide(&f.Job, &f.Message, &f.Remedy)
	}
	for i := range r.Jobs {
		j := &r.Jobs[i]
		hide(&j.Name, &j.Machine, &j.Accelerator, &j.Region)
	}
	for i := range r.Unchecked {
		hide(&r.Unchecked[i].Reason)
	}
	for i := range r.Skipped {
		hide(&r.Skipped[i].What, &r.Skipped[i].Reason)
	}
}

// quotations matches each value as a message may hold it: cut short, in another letter case, or with other punctuation.
func (s FileSecrets) quotations() *regexp.Regexp {
	const telling, longest = 8, 200 // characters of a value
	patterns := []string{`[^\s\S]`}
	for _, value := range mask.Texts(slices.AppendSeq(slices.Clone(s.written), maps.Values(s.Tokens))) {
		var pattern strings.Builder
		characters := []rune(value)
		characters = characters[:min(len(characters), longest)]
		for i, r := range characters {
			if i >= telling {
				pattern.WriteString("(?:")
			}
			if isAlphanumeric(r) {
				pattern.WriteRune(r)
			} else {
				pattern.WriteString(`[^a-z0-9]`)
			}
		}
		optional := max(len(characters)-telling, 0)
		patterns = append(patterns, regexp.QuoteMeta(value), pattern.String()+strings.Repeat(")?", optional))
	}
	quotations := regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
	quotations.Longest()
	return quotations
}

// blank returns the same place in a copy of its file that has stars for the secrets written in it.
func (s FileSecrets) blank(at source.Span) source.Span {
	if at.IsZero() {
		return at
	}
	text := s.starred(at.File.Text)
	if text == at.File.Text {
		return at
	}
	return (&source.File{Name: at.File.Name, Text: text}).Span(at.Start, at.End)
}

func (s FileSecrets) starred(text string) string {
	for _, value := range mask.Texts(s.written) {
		text = strings.ReplaceAll(text, value, strings.Repeat("*", len(value)))
	}
	return text
}

// StarTokens hides the tokens that are written out in a user's text, and keeps its length.
// A short word, a placeholder or a path that is merely named like one stays.
func StarTokens(text string) string {
	const shortest = 12
	for _, part := range mask.Detect(text) {
		isReference := strings.ContainsAny(part, "$<{") || strings.ContainsAny(part[:1], "/~.") ||
			strings.Contains(part, "://") || strings.Contains(part, "projects/") || job.IsSecretReference(part)
		if len(part) >= shortest && !isReference {
			text = strings.ReplaceAll(text, part, strings.Repeat("*", len(part)))
		}
	}
	return text
}

// diff gives up lines of context rather than show a secret, so that it still applies. Only a line that changes is masked.
func (s FileSecrets) diff(before, after *source.File) string {
	edits := udiff.Lines(before.Text, after.Text)
	var diff string
	for context := udiff.DefaultContextLines; context >= 0; context-- {
		diff, _ = udiff.ToUnified(before.Name, before.Name, before.Text, edits, context) // the edits are this text's own
		if StarTokens(s.starred(diff)) == diff {
			break
		}
	}
	return StarTokens(s.starred(diff))
}
