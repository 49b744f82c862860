package supervise

import (
	"bytes"
	"context"
	"hash/fnv"
	"io"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	followEvery = 250 * time.Millisecond
	// followedAtOnce bounds the logs that are read in one step. A job with more takes turns.
	followedAtOnce = 32
	// followedBytes bounds what is read of one log at a time. Of a task that writes more, the middle is passed over.
	followedBytes = 1 << 20
	// Metrics are kept for a job's first tasks, and for so many names.
	chartedTasks = 8
	chartedNames = 16
)

// output is what has been read of an attempt's log.
type output struct {
	offset      int64
	unfinished  int // bytes after the last whole line
	first, last report
	lastActive  time.Time
	samples     map[string]int // how many of each name
}

// report is how far an attempt was at a time.
type report struct {
	at       time.Time
	fraction float64
}

// left returns the seconds that an attempt's reports say it still needs, or -1.
// The pace between two reports leaves out the start-up, and whatever a checkpoint had done already.
func (a *attempt) left(now time.Time) float64 {
	from, to := a.output.first, a.output.last
	if to.fraction == 0 {
		return -1
	}
	if to.fraction <= from.fraction || !to.at.After(from.at) {
		from = report{at: a.Started}
		if a.Key.Attempt > 1 || !to.at.After(from.at) {
			return -1
		}
	}
	pace := to.at.Sub(from.at).Seconds() / (to.fraction - from.fraction)
	left := pace * (1 - to.fraction)
	// A report that is overdue means that the end is further off, not that it has come.
	return max(left-now.Sub(to.at).Seconds(), left/2)
}

func (s *supervisor) noteActivity(j *jobState, a *attempt) {
	j.lastActive = s.Now()
	j.warnedOfStall = j.warnedOfStall && a.flatFor() >= StallWarning
	a.output.lastActive = j.lastActive
}

// discountSuspension keeps a stall from counting the time for which this machine's processes could not run.
func (s *supervisor) discountSuspension(now time.Time) {
	const lateness = 2 * time.Second // of a step on a loaded machine
	last := s.decidedAt
	s.decidedAt = now
	gap := now.Sub(last) - s.traits.Poll
	if s.traits.Capacity == nil || last.IsZero() || gap < lateness {
		return
	}
	discount := func(activity *time.Time) {
		if !activity.IsZero() && !activity.After(last) {
			*activity = activity.Add(gap)
		}
	}
	for _, j := range s.jobs {
		discount(&j.lastActive)
		for _, a := range j.active {
			discount(&a.output.lastActive)
		}
	}
}

func (s *supervisor) takeCounters(j *jobState, a *attempt, c *engine.Counters) {
	if a.counters != nil && c.Work > a.counters.Work || a.counters == nil && c.Work > 0 {
		a.workedAt = c.WorkerSeconds
		s.noteActivity(j, a)
	}
	a.counters = c
	if c.Fraction > 0 {
		s.report(j, a, c.Fraction)
	}
}

// flatFor returns how long each paid worker has run since the engine's counters last moved, whatever the logs say.
func (a *attempt) flatFor() time.Duration {
	if a.counters == nil || a.counters.Workers == 0 {
		return 0
	}
	return time.Duration((a.counters.WorkerSeconds - a.workedAt) / float64(a.counters.Workers) * float64(time.Second))
}

func (s *supervisor) report(j *jobState, a *attempt, fraction float64) {
	o := &a.output
	if fraction == o.last.fraction && !o.last.at.IsZero() {
		return
	}
	// Reports that were read together say nothing of the pace, and one that goes back starts a new phase.
	now := report{s.stepAt, fraction}
	if o.first.at.IsZero() || o.first.at.Equal(now.at) || fraction < o.last.fraction {
		o.first = now
	}
	o.last = now
	s.noteActivity(j, a)
}

// follow reads what running attempts have written since the last time.
func (s *supervisor) follow(ctx context.Context) {
	if s.stepAt.Sub(s.followedAt) < max(followEvery, s.traits.Poll/2) {
		return
	}
	s.followedAt = s.stepAt
	for _, j := range s.jobs {
		for read, tried := 0, 0; read < followedAtOnce && tried < len(j.active); tried++ {
			j.turn = (j.turn + 1) % len(j.active)
			if a := j.active[j.turn]; a.State == ledger.Running {
				s.readOutput(ctx, j, a, false)
				read++
			}
		}
	}
}

// tail opens an attempt's log from an offset, which it moves on if more than so many bytes follow that.
func (s *supervisor) tail(ctx context.Context, a *attempt, offset *int64, most int64) (engine.Log, error) {
	log, err := s.Engine.Logs(ctx, a.Handle, *offset)
	if err != nil || log.Size-*offset <= most {
		return log, err
	}
	_ = log.Close() // it was only read for its size
	*offset = log.Size - most
	return s.Engine.Logs(ctx, a.Handle, *offset)
}

// readOutput takes a log that cannot be read for a quiet one; Observe reports an engine that is out of reach.
func (s *supervisor) readOutput(ctx context.Context, j *jobState, a *attempt, ended bool) {
	o := &a.output
	log, err := s.tail(ctx, a, &o.offset, followedBytes)
	if err != nil {
		return
	}
	defer log.Close()
	text, _ := io.ReadAll(io.LimitReader(log, followedBytes))
	whole := bytes.LastIndexAny(text, "\r\n") + 1
	if ended || whole == 0 && len(text) == followedBytes {
		whole = len(text)
	}
	// Dots that grow on one line are output too.
	if whole < len(text) && len(text)-whole != o.unfinished {
		s.noteActivity(j, a)
	}
	o.offset += int64(whole)
	o.unfinished = len(text) - whole
	for line := range bytes.FieldsFuncSeq(text[:whole], func(r rune) bool { return r == '\r' || r == '\n' }) {
		if !s.readReport(j, a, line) && j.seen.isNew(line) {
			s.noteActivity(j, a)
		}
	}
}

// readReport takes on a line that is meant for us, and reports whether it was one of progress.
func (s *supervisor) readReport(j *jobState, a *attempt, line []byte) bool {
	_, rest, ok := bytes.Cut(line, []byte("gonogo: "))
	if !ok {
		return false
	}
	if fraction, ok := ParseProgress(string(line)); ok {
		s.report(j, a, fraction)
		return true
	}
	if pairs, ok := bytes.CutPrefix(rest, []byte("metric ")); ok && a.Key.Task < chartedTasks {
		s.readMetrics(a, string(pairs))
	}
	return false
}

// ParseProgress reads a line that holds "gonogo: progress 120/4000".
func ParseProgress(line string) (fraction float64, ok bool) {
	_, rest, _ := strings.Cut(line, "gonogo: progress ")
	doneText, rest, _ := strings.Cut(rest, "/")
	totalText, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	done, doneOK := finite(doneText)
	total, totalOK := finite(totalText)
	if !doneOK || !totalOK || total <= 0 || done < 0 {
		return 0, false
	}
	return min(done/total, 1), true
}

func finite(text string) (float64, bool) {
	text, _, _ = strings.Cut(text, "\x1b") // the end of a colour
	n, err := strconv.ParseFloat(strings.Trim(strings.ReplaceAll(text, ",", ""), " \t\""), 64)
	return n, err == nil && !math.IsInf(n, 0) && !math.IsNaN(n)
}

func (s *supervisor) readMetrics(a *attempt, pairs string) {
	const longestName = 40
	o := &a.output
	if o.samples == nil {
		o.samples = map[string]int{}
	}
	var samples []ledger.Sample
	var step *float64
	for pair := range strings.FieldsSeq(pairs) {
		name, text, _ := strings.Cut(pair, "=")
		switch value, ok := finite(text); {
		case !ok || name == "" || len(name) > longestName:
		case name == "step":
			step = &value
		case o.samples[name] > 0 || len(o.samples) < chartedNames:
			samples = append(samples, ledger.Sample{Key: a.Key, Name: name, Slot: slot(o.samples[name]), Value: value})
			o.samples[name]++
		}
	}
	for _, sample := range samples {
		sample.Step = step
		s.update.Samples = append(s.update.Samples, sample)
	}
}

// slot gives each of a series' first 256 samples a slot, and then 128 slots to each doubling.
// It depends only on the sample's number, so reading a log again after a crash adds nothing.
func slot(n int) int {
	shift := max(bits.Len(uint(n))-8, 0)
	return n >> shift << shift
}

var (
	// A measure is a count or a rate of faults, as in "error=0.21" or "0 failed", and no fault itself.
	measure = lazyregexp.New(`(?i)\d (failed|failures|errors|warnings|retries)\b($|[,;)]| *[^ a-z])|` +
		`(errors?|failed|failures|retries)(_\w+)?"?(=|: ?)\d[\d.]*($|[,%}]| \S*[=:])|error.rate`)
	complaint = lazyregexp.New(`(?i)error|exception|warn|fail|retry|refused|timed out|unable|cannot|can't|back-?off|` +
		`unreachable|unavailable|waiting`)
	timestamp = lazyregexp.New(`\d\d:\d\d:\d\d[.,\d]*`)
)

// seenLines tells new output from repeats. An ordinary line is new if anything but its timestamp is;
// a complaint only if its words are, whatever its counters and ids.
type seenLines struct{ lines map[uint64]bool }

func (n *seenLines) isNew(line []byte) bool {
	const enough, remembered = 300, 4096 // bytes of a line, and lines
	line = line[:min(len(line), enough)]
	sum := fnv.New64a()
	if complaint().Match(line) && complaint().Match(measure().ReplaceAll(line, nil)) {
		for word := range bytes.FieldsSeq(line) {
			if !bytes.ContainsAny(word, "0123456789") {
				_, _ = sum.Write(word) // it never fails
			}
		}
	} else {
		_, _ = sum.Write(timestamp().ReplaceAll(line, nil))
	}
	if n.lines[sum.Sum64()] {
		return false
	}
	if n.lines == nil || len(n.lines) == remembered {
		n.lines = map[uint64]bool{}
	}
	n.lines[sum.Sum64()] = true
	return true
}
