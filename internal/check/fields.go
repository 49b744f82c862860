package check

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// This file has what an adapter needs to test its native document: by path, and from tables of its own.
// Paths are those of source.Node.Find, several of them separated by spaces. "." is the document itself.

// EachPod starts a path at the pod template of each of a job's roles, wherever the document has it.
const EachPod = "$pod"

// Find returns a job's values at some paths, without those that are left as placeholders.
func Find(j *job.Job, paths string) []*source.Node {
	var found []*source.Node
	for path := range strings.FieldsSeq(paths) {
		path, inPods := strings.CutPrefix(path, EachPod)
		path = strings.TrimPrefix(path, ".")
		if !inPods {
			found = append(found, j.Native.Find(path)...)
		}
		for _, pool := range j.Pools {
			if inPods && pool.Pod != nil {
				found = append(found, pool.Pod.Template.Find(path)...)
			}
		}
	}
	return slices.DeleteFunc(found, field.IsPlaceholder)
}

// IsSet reports whether a boolean field is true, or may be.
func IsSet(n *source.Node) bool {
	on, err := unit.Bool(n.String())
	return on || n != nil && err != nil
}

// Number returns the value of a field, if it is a number.
func Number(n *source.Node) (float64, bool) {
	value, err := unit.Number(n.String())
	return value, err == nil
}

// lastKey returns the name of the field that a path ends in.
func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

// Service names what would refuse a job: the service or tool of its format, or for a job file its engine.
func (p *Pass) Service(j *job.Job) string {
	if p.Group.Traits.Own {
		return j.Supports.Title
	}
	return p.Group.Traits.Title
}

// Conflict reports the field at, if it is there and the condition holds.
func (p *Pass) Conflict(holds bool, at *source.Node, message, remedy string) *Finding {
	if !holds || at == nil || field.IsPlaceholder(at) {
		return &Finding{}
	}
	f := p.Fail(at.At, "%s, so the job is refused", message)
	f.Remedy = remedy
	return f
}

// Unbounded is the Max of a Range that has none but that of its type.
const Unbounded = math.MaxInt32

// Range is the numbers that a field takes.
type Range struct {
	Path     string
	Min, Max float64
	// Remedy is set where the nearest number would leave work undone, and so is no fix.
	Remedy string
}

// Ranges returns an adapter's part of limit/range.
func Ranges(table ...Range) Rule { return eachRow(RangeRule, table, Range.Check) }

// Check reports the fields that are out of range.
func (r Range) Check(p *Pass, j *job.Job) {
	for _, n := range Find(j, r.Path) {
		value, ok := Number(n)
		if !ok || r.Min <= value && value <= r.Max {
			continue
		}
		f := p.Fail(n.At, "%s is %s, and %s takes %s to %s", lastKey(r.Path), n.Text, p.Service(j), prose.Number(r.Min), prose.Number(r.Max))
		f.Remedy = r.Remedy
		if r.Remedy == "" {
			nearest := prose.Number(min(max(value, r.Min), r.Max))
			f.WithRemedy("use %s", nearest)
			f.Rewrite(n, nearest)
		}
	}
}

// Length is the most entries that a list, or a map, may have.
type Length struct {
	Path  string
	Max   int
	IsMap bool
}

// Lengths returns an adapter's part of limit/items.
func Lengths(table ...Length) Rule { return eachRow(ItemsRule, table, Length.check) }

func (l Length) check(p *Pass, j *job.Job) {
	key := lastKey(l.Path)
	parentPath := strings.TrimSuffix(strings.TrimSuffix(l.Path, key), ".")
	for _, parent := range Find(j, "."+parentPath) {
		count := len(parent.Get(key).List())
		if l.IsMap {
			count = len(parent.Get(key).Entries())
		}
		if count > l.Max {
			p.Fail(parent.Field(key).Key.At, "%s has %d entries, and %s takes at most %d", key, count, p.Service(j), l.Max).
				WithRemedy("remove the rest")
		}
	}
}

// RequiredKeys says that each map at a path has one of some keys.
type RequiredKeys struct {
	Path, Keys string
	// Exclusive means that it may have no more than one, and Optional that the map may instead be empty.
	Exclusive, Optional bool
}

// Requirements returns an adapter's part of spec/missing-field. It passes over a group that is only a part of its request.
func Requirements(table ...RequiredKeys) Rule {
	return eachRow(string(job.MissingField), table, RequiredKeys.check)
}

func (r RequiredKeys) check(p *Pass, j *job.Job) {
	if p.Group.Partial {
		return
	}
	keys := strings.Fields(r.Keys)
	for _, n := range Find(j, r.Path) {
		present := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			value := n.Get(key)
			return len(value.List()) == 0 || value.Is(source.Scalar) && value.Text == ""
		})
		switch {
		case n.Kind != source.Map || r.Optional && len(n.Fields) == 0 || p.hasFaultyKey(n):
		case len(present) == 0:
			p.Fail(n.At, "%s is missing or empty here, so %s refuses the job", prose.Or(keys), p.Service(j)).WithRemedy("add %s", prose.Or(keys))
		case len(present) > 1 && r.Exclusive:
			p.Fail(n.Field(present[1]).Key.At, "%s takes only one of %s here", p.Service(j), prose.And(present)).
				WithRemedy("keep one, or give each an entry of its own")
		}
	}
}

// hasFaultyKey reports whether a map has a mistyped key, which is then the one cause of what it lacks.
func (p *Pass) hasFaultyKey(n *source.Node) bool {
	return slices.ContainsFunc(p.Group.Remarks, func(r job.Remark) bool {
		return r.Kind == job.UnknownKey && r.Certain && slices.ContainsFunc(n.Fields, func(f source.Field) bool { return f.Key.At == r.At })
	})
}

// MaxRequestBytes returns an adapter's part of limit/request-size.
func MaxRequestBytes(limit int) Rule {
	return Rule{ID: string(job.RequestSize), Job: func(p *Pass, j *job.Job) {
		if j.Native != nil && j.Native.Size() > limit {
			p.Fail(j.At, "the request is %d KiB, and %s takes %d", j.Native.Size()>>10, p.Service(j), limit>>10).
				WithRemedy("move scripts and each task's data into files")
		}
	}}
}

// NameForm is the form that some names must have.
type NameForm struct {
	Path    string
	What    string                // such a name is called
	Form    func() *regexp.Regexp // nil if any will do
	Wanted  string                // words the form
	Longest int
	Filler  string // stands in for a character that is refused; "" if no repair is safe
}

// Names returns an adapter's part of limit/name.
func Names(table ...NameForm) Rule { return eachRow(NameRule, table, NameForm.Check) }

// Check reports the names at the path that are not in form.
func (rule NameForm) Check(p *Pass, j *job.Job) {
	for _, n := range Find(j, rule.Path) {
		if n.Text != "" {
			rule.CheckName(p, j, n)
		}
	}
}

// Labels holds the keys and values of a job's labels, wherever its format has them, to two forms.
func (p *Pass) Labels(j *job.Job, key, value NameForm) {
	for _, n := range Find(j, p.Group.Traits.Paths.Labels) {
		for _, label := range n.Fields {
			if !field.IsPlaceholder(label.Key) {
				key.CheckName(p, j, label.Key)
			}
			if label.Value.Kind == source.Scalar && !field.IsPlaceholder(label.Value) {
				value.CheckName(p, j, label.Value)
			}
		}
	}
}

func (rule NameForm) matches(name string) bool {
	return rule.Form == nil || rule.Form().MatchString(name)
}

// CheckName reports one name if it is not in form.
func (rule NameForm) CheckName(p *Pass, j *job.Job, n *source.Node) {
	var f *Finding
	switch length := utf8.RuneCountInString(n.Text); {
	case !rule.matches(n.Text):
		f = p.Fail(n.At, "%s refuses the %s %s, which may have only %s", p.Service(j), rule.What, n.Describe(), rule.Wanted)
	case length > rule.Longest:
		f = p.Fail(n.At, "the %s has %d characters, and %s takes at most %d", rule.What, length, p.Service(j), rule.Longest)
	default:
		return
	}
	if rule.Filler == "" {
		f.WithRemedy("rename it, wherever it is used")
		return
	}
	repaired := rule.repair(n.Text)
	if !rule.matches(repaired) {
		repaired = rule.repair("job-" + repaired)
	}
	f.WithRemedy("use %s", repaired)
	f.Rename(n, repaired)
}

// repair lowers the case, replaces what is no letter or digit, and cuts the name to length.
func (rule NameForm) repair(name string) string {
	var repaired strings.Builder
	for _, r := range strings.ToLower(name) {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			repaired.WriteRune(r)
		} else {
			repaired.WriteString(rule.Filler)
		}
	}
	return strings.Trim(repaired.String()[:min(repaired.Len(), rule.Longest)], rule.Filler)
}

func eachRow[Row any](id string, table []Row, test func(Row, *Pass, *job.Job)) Rule {
	return Rule{ID: id, Job: func(p *Pass, j *job.Job) {
		for _, row := range table {
			test(row, p, j)
		}
	}}
}

// NotMounted reports the first of the mounts at some paths, for a job that runs on this machine and so will not have them.
func (p *Pass) NotMounted(j *job.Job, paths string) {
	for _, n := range Find(j, paths) {
		if n.Is(source.Scalar) || len(n.Fields) > 0 {
			p.Warn(n.At, "the local engine mounts and copies nothing for this, so the task finds only what is at that path already").
				WithRemedy("put the files there first, or name them under inputs in a job file")
			return
		}
	}
}

// ShellSyntax reports a script that does not parse. isLast means that nothing waits for its status to keep what it wrote.
func (p *Pass) ShellSyntax(script *source.Node, isLast bool) {
	fault := shell.CheckSyntax(script.String())
	if fault == nil {
		return
	}
	severity, consequence := Error, "the task fails there"
	switch {
	case !fault.Certain:
		severity, consequence = Warning, "the task probably fails there"
	case fault.AfterAll && isLast:
		severity, consequence = Warning, "the task does its work and is then shown as failed"
	}
	at := lineOf(script, fault.Line)
	p.Report(severity, at, "line %d of the script is not valid shell (%s), so %s", fault.Line, fault.Message, consequence).
		WithRemedy("correct it until `bash -n` takes the script")
}

// lineOf finds a line of a text where it is written, or else returns the place of the whole.
func lineOf(text *source.Node, number int) source.Span {
	file, start := text.At.File, text.At.Start
	for i, line := range strings.SplitN(text.Text, "\n", number+1) {
		line = strings.TrimSpace(line)
		offset := strings.Index(file.Text[start:], line)
		if offset < 0 {
			break
		}
		if start += offset + len(line); i == number-1 {
			return file.Span(start-len(line), start)
		}
	}
	return text.At
}

// Images returns every container image of a job.
func (p *Pass) Images(j *job.Job) []job.Value[string] {
	var all []job.Value[string]
	for _, n := range Find(j, p.Group.Traits.Paths.Images) {
		all = append(all, job.Write(n.Text, n.At))
	}
	if len(all) == 0 && j.Image.Known() && !field.IsPlaceholder(source.Text(j.Image.V, j.Image.At)) {
		all = append(all, j.Image)
	}
	return slices.DeleteFunc(all, func(image job.Value[string]) bool { return image.V == "" })
}

// The grammar of the OCI distribution specification.
var imageName = lazyregexp.New(
	`^([A-Za-z0-9.-]+(:\d+)?/)?` + imagePart + `(/` + imagePart + `)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`,
)

const imagePart = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`

// IsImageName reports whether a name is well formed.
func IsImageName(name string) bool { return imageName().MatchString(name) }

// Registry returns the host that an image is pulled from.
func Registry(image string) string {
	if host, _, ok := strings.Cut(image, "/"); ok && strings.ContainsAny(host, ".:") {
		return host
	}
	return "docker.io"
}

var imageFile = lazyregexp.New(`^[./]|\.(sif|simg|img|sqsh)$`)

func imageReference(p *Pass, j *job.Job) {
	for _, image := range p.Images(j) {
		_, bare, hasScheme := strings.Cut(image.V, "://")
		switch name := image.V; {
		case j.Supports.ImageFiles && (hasScheme || imageFile().MatchString(name)):
		case hasScheme:
			f := p.Fail(image.At, "an image's name has no scheme, so this cannot be pulled")
			f.WithRemedy("write %s", bare)
			f.Change(image, bare)
		case !IsImageName(name):
			p.Fail(image.At, "%q is no valid image name, so it cannot be pulled", name).
				WithRemedy("write it as HOST/PATH:TAG, with the path in lower case")
		}
	}
}
