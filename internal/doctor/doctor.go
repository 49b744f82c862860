// Package doctor says what each engine still needs on this machine.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Checkup is what is ready for each engine.
type Checkup struct {
	Project string          `json:"project"`
	Engines []EngineCheckup `json:"engines"`
}

// EngineCheckup has the state of its worst need.
type EngineCheckup struct {
	Engine job.Engine       `json:"engine"`
	State  engine.Readiness `json:"state"`
	Needs  []engine.Need    `json:"needs"`
}

// Examine examines one engine, or all for "". It reads only the accounts that those ask for.
func Examine(ctx context.Context, c snapshot.Subject) (Checkup, error) {
	var up Checkup
	pulls := map[string]func() (account.Pulled, error){} // by cloud
	for _, provider := range c.Config.Adapters.Clouds {
		pulls[provider.Name] = sync.OnceValues(func() (account.Pulled, error) {
			pulled, err := snapshot.Pull(ctx, c.Config, provider.Name, c.Project)
			if err == nil {
				up.Project = cmp.Or(up.Project, pulled.File.Describe().ID)
			}
			return pulled.File, err
		})
	}
	for _, kind := range c.Config.Adapters.Engines {
		if !kind.Supports.Runs || c.Engine != "" && c.Engine != string(kind.Name) {
			continue
		}
		pullCluster := func() (cluster.Cluster, error) {
			pulled, err := c.PullCluster(ctx, kind)
			return pulled.Cluster, err
		}
		needs := []engine.Need{}
		switch {
		case kind.Supports.OnCluster() && c.Engine == "" && !c.IsSetUp(kind):
			command := "gonogo doctor --engine " + string(kind.Name)
			needs = []engine.Need{engine.Missing.Need("cluster", "this machine is set up for none", command)}
		case kind.Doctor != nil:
			needs = kind.Doctor(ctx, engine.Accounts{Project: pulls[kind.Supports.Cloud], Cluster: pullCluster})
		}
		up.Engines = append(up.Engines, EngineCheckup{kind.Name, worst(needs), needs})
	}
	return up, nil
}

func worst(needs []engine.Need) engine.Readiness {
	for _, state := range []engine.Readiness{engine.Missing, engine.Uncertain, engine.Limited} {
		if slices.ContainsFunc(needs, func(need engine.Need) bool { return need.State == state }) {
			return state
		}
	}
	return engine.Ready
}
