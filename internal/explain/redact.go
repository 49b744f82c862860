package explain

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/job"
)

const (
	masked   = 1 // stands for each byte of a secret
	redacted = "[redacted]"
)

const (
	secretName  = `(?:pass(?:word|wd|phrase)|pwd|secret|token|credential|signature|cookie|(?:api|access|private|secret|account|auth|encryption|license|master)[_-]?key|[_-](?:key|pass|pat|auth))(?:_?id)?`
	secretValue = `(?:"+([^"\n\v]+)|'([^'\n\v]+)|([^\s"',;&]+))`
	// wrappedRest is the rest of a token on the next lines, where a terminal broke it.
	wrappedRest = `(?:\r?\n[\w.+/=-]*[\d_-][\w.+/=-]*)*`
)

// secretPatterns find a secret as their last group that matched, or else as the whole match.
var secretPatterns = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, pattern := range []string{
		`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`,
		`(?i)\b(?:bearer|authorization["']?\s*[:=]\s*\[?b?["']?(?:basic|token|bearer|negotiate|))\s*([\w.~+/=-]{8,})`,
		`(?i)` + secretName + `["']*[ \t]*(?:=>|=|:=)[ \t]*b?` + secretValue,
		`(?i)(?:^|[^.\w/-])[\w-]*?` + secretName + `(?:["']+\s*:\s*[bu]?` + secretValue + `)`,
		`(?im)(?:^|\v)[ \t-]*[\w-]*?` + secretName + `:[ \t]+` + secretValue,
		`(?i)(?:password|passwd|secret|token|key)(?: is|:|)[ \t]+["']?([\w.~+/=!@#$%^&*-]*\d[\w.~+/=!@#$%^&*-]{5,}|[\w.~+/=!@#$%^&*-]{5,}\d[\w.~+/=!@#$%^&*-]*)(?:$|[\s"',;)])`,
		`(?i)password:[ \t]+` + secretValue,
		`(?i)(?:^|\s)--?[\w-]*?` + secretName + `[ \t]+` + secretValue,
		`(?i)["']--?[\w-]*?` + secretName + `["'], *u?` + secretValue,
		`(?i)(?:api[_ -]?key(?: provided)?|x-[\w-]*(?:key|token)):[ \t]+` + secretValue,
		`(?i)\bcookie:[ \t]+([^\n\v'"]+)`,
		`(?i)<\w*` + secretName + `>([^<]+)`,
		`(?i)` + secretName + `%3D([^\s"'&]+)`,
		`(?i)(?:^|\s)[\w-]*(?:password|passwd|secret)=(\S+)`,
		`\blogin +(?:--\S+ +)*([A-Za-z\d]{20,})`,
		`\bmysql\w*\b.* -p(\S+)`,
		`(?i)name["']?: *["']?\w*` + secretName + `["']?,?\s*["']?value["']?: *` + secretValue,
		`(?i)["']auth["']: *` + secretValue,
		`(?i)[?&](?:key|sig|code)=([^\s"'&>]+)`,
		`(?:login\b.* -p|sshpass -p|curl\b.* (?:-u|--user) +[^\s:]*:) *` + secretValue,
		`://[^\s/:@]*:(\d*[^\s/\d@]\S*|\d+)@|://([^\s/:@]{16,})@`,
		// A webhook's path is its secret, and an HTTP client may print that without the host.
		`(?:hooks\.slack\.com/(?:services|workflows|triggers)|/api/webhooks|/webhookb2)/(\S+)`,
		`/(?:services|workflows|triggers)/([TE][A-Z\d]+/\w+/\S+)`,
		`/bot(\d+:[\w-]{20,})`,
		`\b(?:ya29\.|1//0|AIza|GOCSPX-|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_live_|pypi-AgE|dckr_pat_|eyJ)[\w.+/=-]{12,}` + wrappedRest,
		`\b(?:hf|npm)_[A-Za-z0-9]{16,}|\b(?:AKIA|ASIA|GOOG1?)[A-Z0-9]{16,}`,
	} {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
})

// mask overwrites secrets in place: the given values, and whatever is named or shaped like a token or a key.
func mask(text []byte, values []string) {
	original := slices.Clone(text)
	cover := func(start, end int) {
		for i := start; i < end; i++ {
			if !isBreak(text[i]) {
				text[i] = masked
			}
		}
	}
	for _, pattern := range secretPatterns() {
		for _, found := range pattern.FindAllSubmatchIndex(original, -1) {
			for found[len(found)-1] < 0 {
				found = found[:len(found)-2]
			}
			cover(found[len(found)-2], found[len(found)-1])
		}
	}
	for _, value := range values {
		for line := range strings.Lines(value) {
			secret := []byte(strings.TrimSpace(line))
			clean(secret)
			secret = bytes.ReplaceAll(secret, []byte{blank}, nil)
			for at := 0; len(secret) > 0 && bytes.Contains(original[at:], secret); at += len(secret) {
				at += bytes.Index(original[at:], secret)
				cover(at, at+len(secret))
			}
		}
	}
	for start, end := 0, 0; start < len(original); start = end + 1 {
		for end = start; end < len(original) && isBase64(original[end]); {
			end++
		}
		if looksRandom(original[start:end]) {
			cover(start, end)
		}
	}
}

func isBase64(b byte) bool { return isLetter(b) || isDigit(b) || strings.IndexByte("+/_-", b) >= 0 }

// looksRandom tells a key from a name or a path by how often it changes between small letters, capitals and digits.
func looksRandom(word []byte) bool {
	const shortest = 24
	if len(word) < shortest {
		return false
	}
	class := func(b byte) int { return rank(isDigit(b)) + 2*rank(isLetter(b)) + rank(isLetter(b) && b < 'a') }
	var seen [4]int
	changes := 0
	for i, b := range word {
		if seen[class(b)]++; i > 0 && class(b) != 0 && class(word[i-1]) != 0 && class(b) != class(word[i-1]) {
			changes++
		}
	}
	return seen[1] > 0 && seen[2] > len(word)/6 && seen[3] > len(word)/6 && changes*5 >= len(word)*2
}

// Redact takes out of a text the given values, and whatever is named or shaped like a token or a key.
func Redact(text string, values []string) string {
	copied := []byte(text)
	mask(copied, values)
	return readable(copied)
}

var maskedBytes = regexp.MustCompile(string(rune(masked)) + "+")

// Secrets returns the parts of a text that are named or shaped like a token or a key.
func Secrets(text string) (parts []string) {
	copied := []byte(text)
	mask(copied, nil)
	for _, at := range maskedBytes.FindAllIndex(copied, -1) {
		parts = append(parts, text[at[0]:at[1]])
	}
	return parts
}

// RedactLine takes out of a log's line whatever is named or shaped like a token or a key, and leaves its spacing as it is.
func RedactLine(line string) string {
	copied := []byte(line)
	mask(copied, nil)
	return string(maskedBytes.ReplaceAllLiteral(copied, []byte(redacted)))
}

// WithSecrets returns an explainer for the logs of a job with secrets. If the value of one cannot be looked up, it quotes nothing.
func (e Explainer) WithSecrets(references map[string]string, lookupEnv func(string) (string, bool)) *Explainer {
	e.Secrets = nil
	for _, reference := range references {
		variable, fromEnv := strings.CutPrefix(reference, job.SecretFromEnv)
		value, ok := lookupEnv(variable)
		if e.Discreet = e.Discreet || !fromEnv || !ok; ok && fromEnv {
			e.Secrets = append(e.Secrets, value)
		}
	}
	return &e
}
