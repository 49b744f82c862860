package sbatch

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// get reads an option in force. The error of parse says what its value must be.
func get[T any](r *reader, name string, parse func(string) (T, error)) job.Value[T] {
	o, ok := r.inForce[name]
	if !ok {
		return job.Value[T]{}
	}
	at := o.value.Node().At.Or(o.key)
	switch v, err := parse(o.value.Text); {
	case isTemplate(o.value.Text):
		r.unexpanded(o, err != nil)
	case err == nil:
		return job.Write(v, at)
	default:
		r.Fail(job.BadValue, at, fmt.Sprintf("--%s must be %v, not %q, so sbatch refuses the job", name, err, o.value.Text), "")
		if meant := respell(name, o.value.Text); meant != "" {
			r.Advise("write " + meant)
			r.OfferEdit(at.Replace(o.value.Text, meant))
		}
	}
	return job.Value[T]{At: at, Origin: job.Unknown}
}

// respell returns in Slurm's way a size or a time that is written in another, or "".
func respell(name, text string) string {
	if d, err := unit.Duration(text); err == nil && strings.HasPrefix(name, "time") {
		seconds := int(d.Seconds())
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	switch gib, err := unit.GiB(text); {
	case err != nil || !strings.HasPrefix(name, "mem") || strings.Trim(text, "0123456789.") == "":
		return ""
	case gib == math.Trunc(gib):
		return prose.Number(gib) + "G"
	default:
		return prose.Number(math.Ceil(gib*1024)) + "M"
	}
}

// unexpanded tells a variable that the script expects a shell to fill in from one that a template's tool will.
func (r *reader) unexpanded(o option, isRefused bool) {
	text, at := o.value.Text, o.value.Node().At
	match := regexp.MustCompile(`\$\{?(\w+|\()`).FindStringSubmatch(text)
	if match == nil || r.file == nil || at.File != r.file || r.file.Derived {
		r.Doubt(job.Placeholder, at, "--"+o.name+" is a placeholder, so it was not checked", "check it again once the value is filled in")
		return
	}
	remedy := "pass --" + o.name + " on sbatch's command line"
	if o.name == "output" || o.name == "error" {
		remedy = "use %j for the job's id, %a for the index, %x for the name and %u for the user, or " + remedy
	}
	name := match[1]
	isOwn := !job.IsVariableName(name) || strings.HasPrefix(name, "SLURM_") ||
		regexp.MustCompile(`(?m)^\s*(export\s+)?`+name+`=`).MatchString(r.file.Text)
	switch {
	case isOwn && isRefused:
		r.Fail(job.BadValue, at, "sbatch expands no variables in a directive, so it refuses "+text, remedy)
	case isOwn || name == "HOME" || name == "USER":
		r.Doubt(job.BadValue, at, "sbatch expands no variables in a directive, so it takes "+text+" letter for letter", remedy)
	default:
		r.Doubt(job.Placeholder, at, "sbatch expands no variables in a directive, so "+text+" must be filled in before it is submitted", remedy)
	}
}

func asText(text string) (string, error) { return text, nil }

func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("a name")
	}
	return text, nil
}

func parseCount(text string) (int, error) {
	n, err := slurmcheck.ParseCount(text)
	if err != nil || n < 1 || n > math.MaxInt32 {
		return 0, errors.New("a whole number from 1")
	}
	return int(n), nil
}

// parseNodes reads N, MIN-MAX, or the sizes that newer versions take: A,B,C and MIN-MAX:STEP.
func parseNodes(text string) (bounds [2]int, err error) {
	span, _, _ := strings.Cut(text, ":")
	var sizes []int
	for _, part := range strings.FieldsFunc(span, func(r rune) bool { return r == '-' || r == ',' }) {
		n, bad := slurmcheck.ParseCount(part)
		sizes = append(sizes, int(min(n, math.MaxInt32)))
		err = errors.Join(err, bad)
	}
	if err != nil || len(sizes) == 0 || !strings.Contains(text, ",") && !slices.IsSorted(sizes) {
		return bounds, errors.New("a count, or a range such as 2-4")
	}
	return [2]int{slices.Min(sizes), slices.Max(sizes)}, nil
}

type array struct{ tasks, last, width int }

func parseArray(text string) (a array, err error) {
	wrong := errors.New("indexes such as 0-99, 1,3,7 or 0-99:2%10")
	list, width, throttled := strings.Cut(text, "%")
	if a.width, err = strconv.Atoi(width); throttled && width != "" && err != nil {
		return a, wrong
	}
	var ranges [][3]int
	for item := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(list, "[]"), ","), ",") {
		span, stride, stepped := strings.Cut(item, ":")
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		if !stepped {
			stride = "1"
		}
		first, err1 := strconv.Atoi(strings.TrimSpace(from))
		last, err2 := strconv.Atoi(to)
		step, err3 := strconv.Atoi(stride)
		if errors.Join(err1, err2, err3) != nil || last < first || step < 1 || stepped && !isRange {
			return a, wrong
		}
		ranges = append(ranges, [3]int{first, last, step})
		a.last = max(a.last, last-(last-first)%step)
	}
	const mostAnywhere = 4_000_000
	if a.last > mostAnywhere {
		return a, fmt.Errorf("within the %d indexes that any cluster allows", mostAnywhere)
	}
	seen := make([]bool, a.last+1)
	for _, each := range ranges {
		for i := each[0]; i <= each[1]; i += each[2] {
			if !seen[i] {
				seen[i] = true
				a.tasks++
			}
		}
	}
	return a, nil
}

// resource is [NAME:][TYPE:]COUNT, taken apart.
type resource struct {
	name  string
	count float64
}

func parseGPUs(text string) (resource, error) {
	first, _, _ := strings.Cut(text, ",")
	all, err := parseGRES("gpu:" + first)
	if err != nil || first == "" {
		return resource{}, errors.New("COUNT or TYPE:COUNT")
	}
	return all[0], nil
}

func parseGRES(text string) (all []resource, err error) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(entry, "gres:"), "gres/"), ":")
		parts, count := slurmcheck.CutCount(parts)
		if len(parts) > 2 || slices.Contains(parts, "") || strings.Contains(entry, "=") {
			return nil, errors.New("NAME:COUNT or NAME:TYPE:COUNT, such as gpu:2")
		}
		all = append(all, resource{strings.Join(parts, ":"), count})
	}
	return all, nil
}

func parseMailTypes(text string) (string, error) {
	known := strings.Fields("NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT TIME_LIMIT_90 TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS")
	if !slices.ContainsFunc(strings.Split(strings.ToUpper(text), ","), func(kind string) bool { return slices.Contains(known, kind) }) {
		return "", errors.New("BEGIN, END, FAIL, ALL, NONE or the like")
	}
	return text, nil
}

// timeLimit doubts MINUTES:SECONDS unless it is a round number of minutes, or a comment settles it.
func (r *reader) timeLimit() job.Value[time.Duration] {
	limit := get(r, "time", slurmcheck.ParseTime)
	text := r.inForce["time"].value.Text
	minutes, seconds, _ := strings.Cut(text, ":")
	if limit.V == 0 || limit.At.IsZero() || strings.Contains(text, "-") || strings.Contains(seconds, ":") {
		return limit
	}
	_, _, restOfLine := limit.At.Line()
	_, comment, _ := strings.Cut(strings.ToLower(restOfLine), "#")
	n, _ := strconv.Atoi(minutes)
	saysHours := regexp.MustCompile(`\b0*` + strconv.Itoa(n) + ` ?(h|hrs?|hours?)\b|\b(in|one) hours?\b|\bh+:m+($|[^:m])`).MatchString(comment)
	isRound := n%5 == 0 || n == 59 || n == 29
	if saysHours || seconds != "" && !isRound && !strings.Contains(comment, "min") && !strings.Contains(comment, "m:s") {
		meant := text + ":00"
		if seconds == "" {
			meant += ":00"
		}
		r.Doubt(shortTime, limit.At, fmt.Sprintf("Slurm reads %s as minutes, so the job is killed after %s", text, prose.Duration(limit.V)),
			"write "+meant+" for hours, or 00:"+strings.TrimSuffix(meant, ":00")+" if minutes are meant")
		r.OfferEdit(limit.At.Replace(text, meant))
	}
	return limit
}
