package fix

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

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

// leftBehind words what a job uses, and could not after one of its requests has moved to a location.
func (v version) leftBehind(r *offering.Request, location string) (harms []string) {
	if len(r.Places) == 0 {
		return nil // nothing is in a place that does not exist
	}
	to, _ := r.Catalog.Locate(location)
	staysInRegion := slices.ContainsFunc(r.Places, func(p offering.Place) bool { return p.Region == to })
	g := v.checked.Group()
	for _, a := range attachments {
		isFlagged := slices.ContainsFunc(a.flags, func(flag string) bool { return namesOne(g.Flags.Get(flag)) })
		isUsed := isFlagged || hasNameUnder(v.Native, a.key) || a.key == "subnetwork" && isName(g.Subnetwork.V)
		if isUsed && (a.isZonal || !staysInRegion) {
			harms = append(harms, "moves the job away from its "+a.noun)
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
