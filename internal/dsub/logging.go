package dsub

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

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
func (j *Job) LogFolder() string {
	folder, _ := j.splitLogging()
	return strings.TrimSuffix(j.Locate(cmp.Or(folder, ".")), "/")
}

func (j *Job) splitLogging() (folder, rest string) {
	fixed, _, isTemplate := strings.Cut(j.Logging, "{")
	if !isTemplate && !strings.HasSuffix(j.Logging, WholeLog) {
		return j.Logging, ""
	}
	end := strings.LastIndex(fixed, "/") + 1
	return j.Logging[:end], j.Logging[end:]
}

// LogName returns how a task's logs start, from the LogFolder.
func (j *Job) LogName(id string, t Task) string {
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
func (j *Job) LogPrefix(id string, t Task, attempt int) string {
	return j.LogFolder() + "/" + strings.ReplaceAll(j.LogName(id, t), AttemptField, strconv.Itoa(attempt))
}
