package render

import (
	"cmp"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Serving writes where a server is, and the link for its single user or its first admin.
func (p *Printer) Serving(url, signInLink, adminLink string) {
	p.Printf("Serving %s\n", p.paint(bold, url))
	if signInLink != "" {
		p.Printf("Open this link to sign in, and keep it to yourself:\n%s\n", p.paint(bold, signInLink))
	}
	if adminLink != "" {
		p.Printf("Open this link to become its admin. It works once, within a day:\n%s\n", p.paint(bold, adminLink))
	}
}

// Preview writes where a server would run a launch, and the most that it can cost.
func (p *Printer) Preview(v team.Preview) {
	if v.Placement != nil && v.Placement.Jobs[0].TasksAtOnce == 0 {
		p.placements(preflight.Plan{Placements: []preflight.Placement{*v.Placement}})
	}
	if v.Most == nil {
		p.Printf("%s give it a budget or a timeout.\n", p.paint(yellow, "No bound on the cost:"))
		return
	}
	p.Printf("It costs at most %s", p.paint(bold, v.Unit.Format(*v.Most)))
	if v.Balance != nil {
		p.Printf(", which is held of the team's %s until it ends", v.Unit.Format(*v.Balance))
	}
	p.Printf(".\n")
}

// Version writes what the program was built from.
func (p *Printer) Version(v config.Version) {
	p.Printf("gonogo %s\ncommit %s", v.Version, cmp.Or(v.Commit, "unknown"))
	if v.Modified {
		p.Printf(", with changes")
	}
	p.Printf("\ncatalog of %s, with prices of %s\n", v.CatalogDate, v.PricesAsOf)
}
