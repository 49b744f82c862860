package render

import (
	"cmp"

	"github.com/gonogo-run/gonogo/internal/config"
)

// Version writes what the program was built from.
func (p *Printer) Version(v config.Version) {
	if p.Printf("gonogo %s\ncommit %s", v.Version, cmp.Or(v.Commit, "unknown")); v.Modified {
		p.Printf(", with changes")
	}
	p.Printf("\ncatalog of %s, with prices of %s\n", v.CatalogDate, v.PricesAsOf)
}
