// Package fix compares what a file means before and after a proposed edit: whether its fault is gone, and what harm it does.
package fix

import (
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Reading is a file as it was read and checked.
type Reading struct {
	file    *source.File
	checked []check.Evaluation // one for each group
	catalog offering.Sellers

	// Every trial against a reading needs these, so they are worked out once.
	versions func() [][]version // by group
	script   func() script
}

// NewReading takes the results of a file's groups, and the environment that they were read with.
func NewReading(c offering.Sellers, file *source.File, env func(name string) (string, bool), checked []check.Evaluation) *Reading {
	r := &Reading{file: file, checked: checked, catalog: c}
	r.script = sync.OnceValue(func() script { return readScript(file, env, checked) })
	r.versions = sync.OnceValue(func() (all [][]version) {
		for _, result := range checked {
			all = append(all, versionsOf(c, result.Group(), result))
		}
		return all
	})
	return r
}

// Trial is a file before and after one fix for a finding of a rule.
type Trial struct {
	Before, After *Reading
	Rule          string
	Fix           check.Fix
}

// Proven reports whether the edit removes a finding of its rule, adds no error, loses no certainty, and repeats no key or name.
func (t Trial) Proven() bool {
	sameJobs := func(a, b check.Evaluation) bool { return len(a.Jobs) == len(b.Jobs) }
	if !slices.EqualFunc(t.Before.checked, t.After.checked, sameJobs) {
		return false
	}
	before, after := t.Before.findings(), t.After.findings()
	growth := func(counts func(check.Finding) bool) int { return count(after, counts) - count(before, counts) }
	isNewError := func(f check.Finding) bool {
		isAlike := func(other check.Finding) bool { return other.Rule == f.Rule && other.Severity == check.Error }
		return f.Severity == check.Error && growth(isAlike) > 0
	}
	isWorse := growth(isDoubt) > 0 || slices.ContainsFunc(after, isNewError) || t.After.repeats() > t.Before.repeats()
	return growth(t.isFault) < 0 && !isWorse
}

func (t Trial) isFault(f check.Finding) bool { return f.Rule == t.Rule && f.Severity != check.Note }

// isDoubt reports whether a finding leaves open that the hardware exists there.
func isDoubt(f check.Finding) bool {
	aboutPlace := f.Area() == "location" && f.Rule != check.FarFromDataRule
	return f.Severity == check.Warning && (aboutPlace || strings.HasPrefix(f.Rule, "shape/unknown"))
}

// Harms words what a proven edit changes that only the user may decide, each as what follows "it". An edit without any is safe.
func (t Trial) Harms() []string {
	var harms []string
	changes := t.changes()
	for _, c := range changes {
		if c.fixed || c.isSame() {
			harms = append(harms, c.requestHarms(t.Rule)...)
		} else {
			harms = append(harms, "also changes the job "+c.before.Name)
		}
	}
	if t.Fix.Risk != "" {
		harms = append(harms, t.Fix.Risk)
	}
	return prose.Add(nil, slices.Concat(harms, t.objectHarms(changes), t.scriptHarms(changes), t.separatedNames(changes))...)
}

func (r *Reading) findings() (all []check.Finding) {
	for _, checked := range r.checked {
		all = append(all, checked.Findings...)
	}
	return all
}

// repeats counts the keys and names that occur twice where each should occur once.
func (r *Reading) repeats() int {
	total := count(r.findings(), func(f check.Finding) bool { return f.Rule == string(job.RepeatedKey) })
	var jobs, clusters []string
	for _, checked := range r.checked {
		for _, j := range checked.Group().Jobs {
			total += repeatsIn(j.Native)
			jobs = append(jobs, j.Name)
			clusters = append(clusters, j.Native.Get("cluster").String())
			// One command may create several VMs.
			for _, name := range j.Native.Get("name").List() {
				if name.Text != j.Name {
					jobs = append(jobs, name.Text)
				}
			}
		}
	}
	return total + repeated(jobs) + repeated(clusters)
}

// repeatsIn counts the repeated keys of a document's maps, and the repeated names of its lists' items.
func repeatsIn(document *source.Node) (total int) {
	for n := range document.All() {
		var names []string
		for _, f := range n.Fields {
			names = append(names, f.Key.Text)
		}
		for _, item := range n.Items {
			names = append(names, item.Get("name").String())
		}
		total += repeated(names)
	}
	return total
}

func repeated(names []string) int {
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return len(names) - len(slices.Compact(slices.Sorted(slices.Values(names))))
}

func count[T any](all []T, counts func(T) bool) (n int) {
	for _, item := range all {
		if counts(item) {
			n++
		}
	}
	return n
}
