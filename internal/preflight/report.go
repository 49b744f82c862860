package preflight

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Report is the result of checking some files.
type Report struct {
	Results []Result `json:"results"`
	// Skipped are the launches that no verdict covers, also in files that have no result.
	Skipped []Skipped `json:"skipped"`
	// OfFolder means that a folder was searched.
	OfFolder bool `json:"-"`
	// Strict means that a skipped launch, or no job at all, fails the check.
	Strict bool `json:"-"`
	// OnlyJobs means that the named files need hold no job, as those of a commit often do not.
	OnlyJobs bool `json:"-"`
}

// Skipped is a launch that was seen and not read.
type Skipped struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	What   string `json:"what"`
	Reason string `json:"reason"`
}

// ReportOf gathers results. One without a verdict adds only what was skipped in its file.
func ReportOf(results ...Result) Report {
	report := Report{Results: []Result{}, Skipped: []Skipped{}}
	for _, r := range results {
		report.Add(r)
	}
	return report
}

// Add puts a result after the others.
func (r *Report) Add(result Result) {
	if result.Verdict != "" {
		r.Results = append(r.Results, result)
	}
	r.Skipped = append(r.Skipped, result.Skipped...)
}

// Launches returns how many were read.
func (r Report) Launches() (n int) {
	for _, result := range r.Results {
		n += len(result.Jobs)
	}
	return n
}

// StrictFault says why a strict check fails whatever its verdicts are, or is "".
func (r Report) StrictFault() string {
	switch {
	case !r.Strict:
		return ""
	case len(r.Skipped) > 0:
		return "not every launch was read"
	case r.Launches() == 0 && (r.OfFolder || !r.OnlyJobs):
		return "no job was read"
	}
	return ""
}

// WhollySkipped reports whether a file has no verdict only because none of its launches is read.
func (r Result) WhollySkipped() bool { return r.Verdict == Unreadable && len(r.Skipped) > 0 }

func placeSkipped(path string, launches job.SkipList) []Skipped {
	placed := make([]Skipped, len(launches))
	for i, launch := range launches {
		placed[i] = Skipped{File: path, Line: launch.At.Position().Line, What: launch.What, Reason: launch.Reason}
	}
	slices.SortStableFunc(placed, func(a, b Skipped) int { return cmp.Compare(a.Line, b.Line) })
	return placed
}
