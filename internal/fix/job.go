package fix

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// maxGrowth is how many times as costly, or as many, a safe fix may make a job's machines or tasks.
const maxGrowth = 2

// version is a job before or after an edit.
type version struct {
	*job.Job
	checked  check.Evaluation
	requests []*offering.Request // the alternatives of all its pools
}

// change is a job on both sides of an edit. fixed means that it had the fault, and has lost it.
type change struct {
	before, after version
	fixed         bool
	// movesAlong means that the job's group is placed in one region as a whole, and was fixed.
	movesAlong bool
}

func (t Trial) changes() (all []change) {
	for i, checked := range t.Before.checked {
		group := make([]change, len(checked.Jobs))
		for n := range group {
			before, after := t.Before.versions()[i][n], t.After.versions()[i][n]
			group[n] = change{before: before, after: after, fixed: t.faults(after) < t.faults(before)}
		}
		isFixed := slices.ContainsFunc(group, func(c change) bool { return c.fixed })
		for _, c := range group {
			c.movesAlong = isFixed && !checked.Group().Spread
			all = append(all, c)
		}
	}
	return all
}

func versionsOf(c offering.Sellers, g *job.Group, checked check.Evaluation) (all []version) {
	for _, j := range g.Jobs {
		v := version{Job: j, checked: checked}
		for _, pool := range j.Pools {
			for _, option := range pool.Options {
				v.requests = append(v.requests, c.Resolve(time.Time{}, g, j, pool, option))
			}
		}
		all = append(all, v)
	}
	return all
}

// IsPlainlyHarmed reports whether an edit for a finding of a rule moves or resizes a job of one group in an unsafe way.
// It takes the groups as they were read after the edit, and so saves checking them.
func (r *Reading) IsPlainlyHarmed(group int, edited []*job.Group, rule string) bool {
	before := r.versions()[group]
	if len(edited) != len(r.checked) || len(edited[group].Jobs) != len(before) {
		return false
	}
	for n, after := range versionsOf(r.catalog, edited[group], check.Evaluation{}) {
		if len(change{before: before[n], after: after}.requestHarms(rule)) > 0 {
			return true
		}
	}
	return false
}

func (t Trial) faults(v version) int {
	return count(v.checked.Findings, func(f check.Finding) bool { return t.isFault(f) && (f.Job == v.Name || f.Job == "") })
}

// requestHarms compares what a job asks for, without the findings after the edit.
func (c change) requestHarms(rule string) []string {
	harms := c.scaleHarms()
	breaks := func(r *offering.Request) bool { return c.before.checked.Breaks(r.Resources, rule) }
	hasFaultyOption := slices.ContainsFunc(c.before.requests, breaks)
	paired := min(len(c.before.requests), len(c.after.requests))
	if len(c.before.requests) != len(c.after.requests) {
		paired = min(paired, 1) // only the first still stands for the same
	}
	for i, before := range c.before.requests[:paired] {
		after := c.after.requests[i]
		if hasFaultyOption && !breaks(before) && !sameHardware(before, after) {
			harms = append(harms, "also changes the machines of "+cmp.Or(before.Pool.Role, "another alternative"))
		}
		harms = append(harms, c.moveHarms(before, after)...)
		// What stood under a misspelt key was asked for all along.
		if rule != string(job.UnknownKey) && !sameHardware(before, after) {
			harms = append(harms, hardwareHarms(before, after)...)
		}
	}
	return harms
}

func (c change) isSame() bool {
	sameRequest := func(a, b *offering.Request) bool {
		return sameHardware(a, b) && (c.movesAlong || slices.Equal(locations(a), locations(b)))
	}
	return sameNode(c.before.Native, c.after.Native) && slices.EqualFunc(c.before.requests, c.after.requests, sameRequest)
}

func (c change) scaleHarms() (harms []string) {
	compare := func(noun string, before, after int) {
		if after > maxGrowth*before || after < before {
			harms = append(harms, fmt.Sprintf("takes the %s count from %d to %d", noun, before, after))
		}
	}
	compare("task", c.before.TaskCount(), c.after.TaskCount())
	compare("node", c.before.nodes(), c.after.nodes())
	compare("process", c.before.processes(), c.after.processes())
	return harms
}

func (v version) nodes() (total int) {
	for _, pool := range v.Pools {
		total += pool.NodeCount()
	}
	return total
}

// processes is what Slurm calls tasks.
func (v version) processes() int {
	if v.Cluster.Allocation == nil {
		return 1
	}
	return max(v.Cluster.Allocation.Processes.V, 1)
}

// moveHarms looks at each location that the edit brought in.
func (c change) moveHarms(before, after *offering.Request) (harms []string) {
	if before.Anywhere() {
		return nil
	}
	for _, name := range without(locations(after), locations(before)) {
		to, _ := before.Catalog.Locate(name)
		if to == nil {
			continue
		}
		from := cmp.Or(append(without(locations(before), locations(after)), before.Named[0].V)...)
		allows := func(named string) bool { return before.Catalog.Jurisdiction(named) == to.Jurisdiction() }
		switch {
		case slices.ContainsFunc(locations(before), allows):
		case before.Catalog.Jurisdiction(from) == "":
			harms = append(harms, fmt.Sprintf("puts the job in %s, and %s may have meant another country", place(to), from))
		default:
			harms = append(harms, "moves the job to another country, to "+place(to))
		}
		harms = append(harms, c.before.leftBehind(before, to)...)
	}
	return harms
}

func place(r *offering.Region) string {
	if r.City == "" {
		return r.Name
	}
	return r.City + " (" + r.Country + ")"
}

func locations(r *offering.Request) []string {
	return prose.Names(r.Named, func(name job.Value[string]) string { return name.V })
}

// without takes one item out of all for each of the others.
func without(all, others []string) (rest []string) {
	left := map[string]int{}
	for _, item := range others {
		left[item]++
	}
	for _, item := range all {
		left[item]--
		if left[item] < 0 {
			rest = append(rest, item)
		}
	}
	return rest
}

func sameHardware(a, b *offering.Request) bool {
	return a.Machine.V == b.Machine.V && a.Accelerator.V == b.Accelerator.V && a.Number == b.Number &&
		a.CPUs.V == b.CPUs.V && a.Memory.V == b.Memory.V
}

// sameNode compares two documents, wherever they were written.
func sameNode(a, b *source.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameField := func(x, y source.Field) bool { return x.Key.Text == y.Key.Text && sameNode(x.Value, y.Value) }
	return a.Kind == b.Kind && a.Text == b.Text &&
		slices.EqualFunc(a.Items, b.Items, sameNode) && slices.EqualFunc(a.Fields, b.Fields, sameField)
}

// objectHarms finds the objects of a manifest that are no jobs, and that the edit reaches through a YAML anchor.
func (t Trial) objectHarms(changes []change) (harms []string) {
	if !changes[0].before.Native.Has("kind") {
		return nil
	}
	docs, _ := source.Parse(t.Before.file) // the jobs were read from these
	for _, doc := range docs {
		for _, object := range cmp.Or(doc.Get("items"), doc).List() {
			isJob := slices.ContainsFunc(changes, func(c change) bool { return c.before.Native.Span() == object.At })
			if !isJob && slices.ContainsFunc(t.Fix.Edits, func(e source.Edit) bool { return holds(object, e.At) }) {
				harms = append(harms, "also changes the "+object.Get("kind").String()+" "+object.Get("metadata", "name").String())
			}
		}
	}
	return harms
}

// holds reports whether a key or a value of a document was written at a place.
func holds(document *source.Node, at source.Span) bool {
	for n := range document.All() {
		if n.Kind == source.Scalar && n.At.Contains(at) {
			return true
		}
	}
	return false
}

// attachment is something that exists in one zone or region, and that a job can use only there.
type attachment struct {
	noun    string
	isZonal bool
	flags   []string // that name one in a command
	key     string   // that names one in a request, at any depth
}

var attachments = []attachment{
	{noun: "disk", isZonal: true, flags: []string{"disk"}, key: "existingDisk"},
	{noun: "reservation", isZonal: true, flags: []string{"reservation"}, key: "reservation"},
	{noun: "subnet", flags: []string{"subnet", "subnetwork"}, key: "subnetwork"},
	{noun: "address", flags: []string{"address"}},
}

// leftBehind words what a job uses, and could not after one of its requests has moved to a region.
func (v version) leftBehind(r *offering.Request, to *offering.Region) (harms []string) {
	if len(r.Places) == 0 {
		return nil // nothing is in a place that does not exist
	}
	staysInRegion := slices.ContainsFunc(r.Places, func(p offering.Place) bool { return p.Region == to })
	g := v.checked.Group()
	for _, a := range attachments {
		isFlagged := slices.ContainsFunc(a.flags, func(flag string) bool { return namesOne(g.Flags.Get(flag)) })
		isUsed := isFlagged || hasNameUnder(v.Native, a.key) || a.key == "subnetwork" && isName(g.Subnetwork.V)
		if isUsed && (a.isZonal || !staysInRegion) {
			harms = append(harms, "moves the job away from its "+a.noun)
		}
	}
	if live := v.checked.Facts().Live; live != nil {
		for _, name := range live.BucketsOf[v.Name] {
			bucket := live.Buckets[name].Value
			wasThere := slices.ContainsFunc(r.Places, func(p offering.Place) bool { return bucket.Holds(p.Region) })
			if bucket.Exists && wasThere && !bucket.Holds(to) {
				harms = append(harms, fmt.Sprintf("moves the job away from the bucket %s, which is in %s", name, bucket.Location))
			}
		}
	}
	return harms
}

func hasNameUnder(document *source.Node, key string) bool {
	for n := range document.All() {
		if slices.ContainsFunc(n.Fields, func(f source.Field) bool { return source.SameKey(f.Key.Text, key) && namesOne(f.Value) }) {
			return true
		}
	}
	return false
}

func namesOne(n *source.Node) bool {
	return slices.ContainsFunc(n.List(), func(item *source.Node) bool { return isName(item.Text) })
}

// isName leaves out the words that mean the same everywhere.
func isName(text string) bool { return text != "" && text != "default" && text != "NO_RESERVATION" }
