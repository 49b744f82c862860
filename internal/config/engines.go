package config

import (
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// RunsDir is for showing what an engine would be sent. Opening the runs reports a state folder that cannot be found.
func RunsDir() string {
	home, _ := Home()
	return filepath.Join(home, "runs")
}

// NewEngine opens an engine whose runs' files are under dir.
func (cfg *Config) NewEngine(name, dir string) (engine.Engine, error) {
	kind, err := cfg.Adapters.Engine(job.Engine(name))
	if err != nil {
		return nil, err
	}
	return kind.New(dir, cfg.Adapters.Storage())
}
