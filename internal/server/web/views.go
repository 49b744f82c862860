package web

import (
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/team"
)

// What the check and explain pages offer to try.
const (
	ExampleJob = `gonogo: 1
name: detector
engine: batch
regions: [us-central1, us-east1]
jobs:
  train:
    image: pytorch/pytorch
    run: python -m detector.train
    timeout: 2h
    resources:
      machine: n1-standard-8
      accelerator: L4
`
	ExampleError = `Step 1200: loss 0.412
Traceback (most recent call last):
  File "train.py", line 88, in <module>
    loss.backward()
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.50 GiB. GPU 0 has a total capacity of 21.95 GiB
`
)

// View is what a page shows, by name, where it needs no methods. A name that is missing is an error.
type View map[string]any

// CheckView is a text with its verdict, which is in its Plan.
type CheckView struct {
	Sent      team.Sent
	Text      string
	Engines   []string
	Fixes     []preflight.AppliedFix
	Plan      *preflight.Plan
	CanLaunch bool
}

// Fixable counts the findings that a fix is proven for.
func (c CheckView) Fixable() (n int) {
	for _, f := range c.Plan.Findings {
		if f.Fixable {
			n++
		}
	}
	return n
}

// ListingLine is a line of a listing, with the findings about it. Number 0 stands for lines that are left out, or for the whole text.
type ListingLine struct {
	Number                int
	Before, Marked, After string
	Findings              []check.Finding
}

// Listing returns the lines that have findings, each among its neighbours.
func (c CheckView) Listing() (listing []ListingLine) {
	const around, longest = 4, 400
	texts := strings.Split(strings.TrimSuffix(c.Text, "\n"), "\n")
	byLine := map[int][]check.Finding{}
	for _, f := range c.Plan.Findings {
		line := min(f.Line, len(texts))
		if f.File != c.Plan.Check.File {
			line = 0
		}
		byLine[line] = append(byLine[line], f)
	}
	if len(byLine[0]) > 0 {
		listing = append(listing, ListingLine{Findings: byLine[0]})
	}
	shown := 0
	for number := 1; number <= len(texts); number++ {
		near := false
		for other := max(number-around, 1); other <= number+around; other++ {
			near = near || len(byLine[other]) > 0
		}
		if !near {
			continue
		}
		if shown != 0 && shown != number-1 {
			listing = append(listing, ListingLine{})
		}
		line := ListingLine{Number: number, Before: texts[number-1], Findings: byLine[number]}
		if len(line.Findings) > 0 && line.Findings[0].Line == number {
			line.Before, line.Marked, line.After = line.Findings[0].At.Line()
		}
		if len(line.Before) > longest && line.Marked != "" {
			line.Before = "…" + strings.ToValidUTF8(line.Before[len(line.Before)-longest/2:], "")
		}
		line.Before, line.Marked, line.After = clip(line.Before, longest), clip(line.Marked, longest), clip(line.After, longest)
		listing = append(listing, line)
		shown = number
	}
	return listing
}

func clip(text string, longest int) string {
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

// RunView is one, with all its detail. A fault is why a part of it could not be read.
type RunView struct {
	run.Status
	Picked                  run.Selection
	Logs                    []run.LogEnd
	Outputs                 run.Outputs
	LogsFault, OutputsFault string
}

// RefreshMillis is how often the page asks for itself. On a cloud each time costs calls.
func (r RunView) RefreshMillis() int64 {
	if r.Supports.OnHost() {
		return time.Second.Milliseconds() / 2
	}
	return 5 * time.Second.Milliseconds()
}

// CanStop includes a run whose supervisor is gone, as its tasks go on.
func (r RunView) CanStop() bool { return r.Ended.IsZero() }

// CanResume reports whether the run has unfinished tasks that nobody is running.
func (r RunView) CanResume() bool { return !r.State.Live() && r.State != ledger.Succeeded }

// NeedsBudget reports whether a resume needs a higher one.
func (r RunView) NeedsBudget() bool { return r.Reason == supervise.BudgetReason && r.BudgetUSD != nil }

// TemplateView is a form as it is filled in. A file's value is the id of its upload.
type TemplateView struct {
	*team.Template
	Values, FileNames map[string]string
	RunName, Team     string
	// Teams are for an admin to choose from.
	Teams   []ledger.Team
	Preview *team.Preview
}
