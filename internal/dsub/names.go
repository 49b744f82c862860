package dsub

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"
)

// AsLabel returns a name or a user as it appears in ids and in dstat.
func AsLabel(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
}

// Names returns a job's name and that of its script's file, from --name, --script and --command.
func Names(name, script, command string) (jobName, file string) {
	if file = path.Base(script); script == "" {
		file = strings.ReplaceAll(cmp.Or(name, programOf(command)), "/", "-")
	}
	if strings.Trim(file, ".") == "" {
		file = "command"
	}
	stem, _, _ := strings.Cut(file, ".")
	return AsLabel(cmp.Or(name, stem, "command")), file[:min(len(file), 200)]
}

// programOf returns the first word that names something, from its first letter, digit or underscore.
func programOf(command string) string {
	isSign := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	for line := range strings.Lines(command) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			if name := strings.TrimLeftFunc(word[strings.LastIndex(word, "/")+1:], isSign); name != "" {
				return name
			}
		}
	}
	return ""
}

// JobID returns the id of a job that is submitted at a time. It starts with no dash, which would make it a flag.
func JobID(name, user string, at time.Time) string {
	return fmt.Sprintf("%.10s--%s--%s-%02d", cmp.Or(strings.TrimLeft(name, "-"), "job"), user, at.Format("060102-150405"), at.Nanosecond()/1e7)
}

// UniqueJobID makes a UUID start with a letter.
func UniqueJobID(uuid [16]byte) string {
	id := []byte(hex.EncodeToString(uuid[:]))
	if id[0] <= '9' {
		id[0] += 'g' - '0'
	}
	return string(id)
}
