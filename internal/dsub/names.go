package dsub

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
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

// AttemptField stays in a LogName, as an engine that retries by itself is the first to know the number.
const AttemptField = "{task-attempt}"

// The ends of an attempt's three logs.
const (
	WholeLog  = ".log"
	StdoutLog = "-stdout.log"
	StderrLog = "-stderr.log"
)

// LogFields are what a template may hold.
var LogFields = []string{"{job-id}", "{job-name}", "{user-id}", "{task-id}", AttemptField}

var (
	logField = lazyregexp.New(`\{[^{}]*\}?`)
	// paddedTask is the task's id with zeros in front, as Python's format writes it.
	paddedTask = lazyregexp.New(`\{task-id:0>?(\d\d?)d?\}`)
)

// UnknownLogField returns the first thing in braces that is no field, or "".
func UnknownLogField(logging string) string {
	for _, field := range logField().FindAllString(logging, -1) {
		if !slices.Contains(LogFields, field) && !paddedTask().MatchString(field) {
			return field
		}
	}
	return ""
}

// LogFolder returns the path or URL under which all of the job's logs lie.
func (j *JobOptions) LogFolder() string {
	folder, _ := j.splitLogging()
	return strings.TrimSuffix(j.Locate(cmp.Or(folder, ".")), "/")
}

func (j *JobOptions) splitLogging() (folder, rest string) {
	fixed, _, isTemplate := strings.Cut(j.Logging, "{")
	if !isTemplate && !strings.HasSuffix(j.Logging, WholeLog) {
		return j.Logging, ""
	}
	end := strings.LastIndex(fixed, "/") + 1
	return j.Logging[:end], j.Logging[end:]
}

// LogName returns how a task's logs start, from the LogFolder.
func (j *JobOptions) LogName(id string, t Task) string {
	_, name := j.splitLogging()
	isWhole := strings.Contains(name, "{") && !strings.HasSuffix(name, "/")
	if name == "" || strings.HasSuffix(name, "/") {
		name += id
	}
	name = strings.TrimSuffix(name, WholeLog)
	if !isWhole && t.ID != "" {
		name += "." + t.ID
	}
	if !isWhole && j.Numbered {
		name += "." + AttemptField
	}
	if !strings.Contains(j.Logging, "{") {
		return name
	}
	task := cmp.Or(t.ID, "task")
	name = paddedTask().ReplaceAllStringFunc(name, func(field string) string {
		width, _ := strconv.Atoi(paddedTask().FindStringSubmatch(field)[1]) // they are digits
		return strings.Repeat("0", max(width-len(task), 0)) + task
	})
	if !j.Numbered {
		name = strings.ReplaceAll(name, AttemptField, "None") // Python's word, by which scripts find these logs
	}
	return strings.NewReplacer("{job-id}", id, "{job-name}", j.Name, "{user-id}", j.User, "{task-id}", task).Replace(name)
}

// LogPrefix returns the whole path or URL of an attempt's logs, but for their ends.
func (j *JobOptions) LogPrefix(id string, t Task, attempt int) string {
	return j.LogFolder() + "/" + strings.ReplaceAll(j.LogName(id, t), AttemptField, strconv.Itoa(attempt))
}
