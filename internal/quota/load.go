package quota

import "github.com/gonogo-run/gonogo/internal/job"

// Schedule says which jobs run at once.
type Schedule struct {
	waves, overlaps map[*job.Job][]int
}

// NewSchedule reads the order of a group's jobs.
func NewSchedule(g *job.Group) Schedule {
	return Schedule{membership(g.Waves()), membership(g.Overlaps())}
}

func membership(sets [][]*job.Job) map[*job.Job][]int {
	in := map[*job.Job][]int{}
	for i, set := range sets {
		for _, j := range set {
			in[j] = append(in[j], i)
		}
	}
	return in
}

// Load is a running total of what some offers cannot do without, for a search to add to and take back.
type Load struct {
	sets   map[*job.Job][]int
	atOnce bool
	totals map[slot]float64
}

type slot struct {
	Key
	set int
}

// Possible returns a load that refuses only what is certain to be over a limit.
func (s Schedule) Possible() *Load { return &Load{sets: s.waves, totals: map[slot]float64{}} }

// AtOnce returns a load that also refuses what might be over, or would wait for quota that is in use.
func (s Schedule) AtOnce() *Load {
	return &Load{sets: s.overlaps, atOnce: true, totals: map[slot]float64{}}
}

// Add takes on one offer's uses. If they do not fit, it changes nothing and returns false.
func (l *Load) Add(uses []Use) bool {
	fits := l.change(uses, 1)
	if !fits {
		l.Remove(uses)
	}
	return fits
}

// Remove undoes an Add that succeeded.
func (l *Load) Remove(uses []Use) { l.change(uses, -1) }

func (l *Load) change(uses []Use, sign float64) (fits bool) {
	fits = true
	for i := range uses {
		use := &uses[i]
		if !use.Known || use.Doubt != "" && !l.atOnce {
			continue
		}
		room := use.Limit.Max
		if l.atOnce {
			room = use.Limit.Free()
		}
		for _, set := range l.sets[use.Offer.Request.Job] {
			at := slot{use.Key, set}
			l.totals[at] += sign * use.Least()
			fits = fits && !exceeds(l.totals[at], room)
		}
	}
	return fits
}

func exceeds(demand, room float64) bool { return demand > room+1e-6 }

// Least returns the amount that the job cannot start without.
func (u *Use) Least() float64 {
	least, _ := u.Offer.Machines()
	return u.Each * float64(least)
}

// Wanted returns the amount that the job's parallelism asks for.
func (u *Use) Wanted() float64 {
	_, wanted := u.Offer.Machines()
	return u.Each * float64(wanted)
}
