package config

import (
	"cmp"
	"runtime/debug"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// Version is what this program was built from. Go derives the version from the repository's tags.
type Version struct {
	Version string `json:"version"`
	// Commit is "" for a build that was made outside a repository, or by `go run`.
	Commit      string `json:"commit"`
	Modified    bool   `json:"modified"`
	CatalogDate string `json:"catalog_date"`
	PricesAsOf  string `json:"prices_as_of"`
}

// Version gives the dates of the catalog in use, which `gonogo catalog refresh` may have replaced.
func (cfg *Config) Version() Version {
	var dates offering.Dates
	if provider, err := cfg.Adapters.Cloud(""); err == nil {
		dates = provider.Seller.Dates()
	}
	v := Version{Version: "(devel)", CatalogDate: dates.Compiled, PricesAsOf: dates.Prices}
	if info, ok := debug.ReadBuildInfo(); ok {
		v.Version = cmp.Or(info.Main.Version, v.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			}
			v.Modified = v.Modified || setting == debug.BuildSetting{Key: "vcs.modified", Value: "true"}
		}
	}
	return v
}
