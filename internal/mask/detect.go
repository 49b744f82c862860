package mask

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Hidden stands for each byte of a secret in a text that Hide has been through.
const Hidden = 1

const (
	secretName    = `(?:pass(?:word|wd|phrase)|pwd|secret|token|credential|signature|cookie|(?:api|access|private|secret|account|auth|encryption|license|master)[_-]?key|[_-](?:key|pass|pat|auth))(?:_?id)?`
	secretValue   = `(?:"+([^"\n\v]+)|'([^'\n\v]+)|([^\s"',;&]+))`
	wordWithDigit = `[\w.~+/=!@#$%^&*-]*\d[\w.~+/=!@#$%^&*-]{5,}|[\w.~+/=!@#$%^&*-]{5,}\d[\w.~+/=!@#$%^&*-]*`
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
		`(?i)(?:password|passwd|secret|token|key)(?: is|:|)[ \t]+["']?(` + wordWithDigit + `)(?:$|[\s"',;)])`,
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

// Hide overwrites secrets in place: the given values, and whatever is named or shaped like a token or a key.
// Line breaks stay, and so does the place of every byte.
func Hide(text []byte, values ...[]byte) {
	original := slices.Clone(text)
	cover := func(start, end int) {
		for i := start; i < end; i++ {
			if text[i] != '\n' && text[i] != '\r' && text[i] != '\v' {
				text[i] = Hidden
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
		for at := 0; len(value) > 0 && bytes.Contains(original[at:], value); at += len(value) {
			at += bytes.Index(original[at:], value)
			cover(at, at+len(value))
		}
	}
	for _, word := range base64Word().FindAllIndex(original, -1) {
		if looksRandom(original[word[0]:word[1]]) {
			cover(word[0], word[1])
		}
	}
}

var (
	base64Word = lazyregexp.New(`[\w+/-]{24,}`)
	hiddenRun  = lazyregexp.New(`\x01+`)
)

// looksRandom tells a key from a name or a path by how often it changes between small letters, capitals and digits.
func looksRandom(word []byte) bool {
	const other, digit, small, capital = 0, 1, 2, 3
	var seen [4]int
	changes, previous := 0, other
	for _, b := range word {
		class := other
		switch {
		case '0' <= b && b <= '9':
			class = digit
		case 'a' <= b && b <= 'z':
			class = small
		case 'A' <= b && b <= 'Z':
			class = capital
		}
		if class != other && previous != other && class != previous {
			changes++
		}
		seen[class]++
		previous = class
	}
	return seen[digit] > 0 && seen[small] > len(word)/6 && seen[capital] > len(word)/6 && changes*5 >= len(word)*2
}

// Marked puts a Mark in place of each secret that Hide has overwritten.
func Marked(hidden []byte) string { return hiddenRun().ReplaceAllLiteralString(string(hidden), Mark) }

// Detect returns the parts of a text that are named or shaped like a token or a key.
func Detect(text string) (parts []string) {
	hidden := []byte(text)
	Hide(hidden)
	for _, at := range hiddenRun().FindAllIndex(hidden, -1) {
		parts = append(parts, text[at[0]:at[1]])
	}
	return parts
}

// Detected masks whatever Detect finds.
func Detected(text string) string {
	hidden := []byte(text)
	Hide(hidden)
	return Marked(hidden)
}
