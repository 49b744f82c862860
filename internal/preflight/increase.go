package preflight

import (
	"cmp"
	"context"
	"errors"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
)

// Increases reads the account anew, and proposes a request for each quota that holds a file back. It files none.
func (c Checker) Increases(ctx context.Context, cfg *config.Config, path string) (cloud.Increases, error) {
	checked := c.Live(ctx, cfg).Check(path)
	g, err := checked.Only()
	if err = cmp.Or(err, checked.liveErr); err != nil {
		return cloud.Increases{}, err
	}
	providers := c.Adapters.CloudsOf(g)
	if len(providers) == 0 {
		return cloud.Increases{}, errors.New(path + " uses no quota of Google Cloud; --engine batch or --engine vertex puts it there")
	}
	provider, id := providers[0], checked.Account.Project
	requests, err := provider.API.ProposeIncreases(ctx, id, checked.checked[0].Shortfalls(provider.Name))
	return cloud.Increases{Project: id, Requests: append([]cloud.Increase{}, requests...)}, err
}
