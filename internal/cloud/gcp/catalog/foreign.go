package catalog

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// ForeignRegion is a region of AWS or Azure.
type ForeignRegion struct {
	Name, Cloud, Place, Country string
	Nearest                     *offering.Region // of Google's
}

// ForeignRegion finds another cloud's region by its name or by that of one of its zones, such as us-east-1a. It returns nil for any other.
func (c *Catalog) ForeignRegion(name string) *ForeignRegion {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if region := c.foreignRegions().byName[name]; region != nil {
		return region
	}
	return c.foreignRegions().byName[strings.TrimRight(name, "abcdef-")]
}

func (c *Catalog) loadForeignRegions() index[ForeignRegion] {
	var regions index[ForeignRegion]
	for r := range c.rows("foreign-regions") {
		regions.add(&ForeignRegion{
			Name: r.text("name"), Cloud: r.text("cloud"), Place: r.text("place"), Country: r.text("country"),
			Nearest: c.regions().byName[r.text("nearest")],
		}, r.text("name"))
	}
	return regions
}
