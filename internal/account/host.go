package account

import (
	"fmt"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Host is a machine that exists already. A job only has to fit it.
type Host struct {
	Name, Arch string
	CPUs       float64
	MemoryGiB  float64 // 0: not known

	Accelerator       string // as the catalog or the driver names it
	Count             float64
	HasContainers     bool // Podman or Docker is installed
	AcceleratorUnsure bool // the machine may have GPUs that could not be counted
}

// ParseHost reads MACHINE[+ACCELERATOR:N].
func ParseHost(c offering.Catalog, text string) (Host, error) {
	name, extra, hasExtra := strings.Cut(text, "+")
	m, err := c.Machine(name)
	if err != nil {
		return Host{}, fmt.Errorf("%s: %w", name, err)
	}
	host := Host{Name: text, Arch: m.Arch, CPUs: float64(m.VCPUs), MemoryGiB: m.MemoryGiB, Accelerator: m.Accelerator, Count: m.Count}
	if !hasExtra {
		return host, nil
	}
	model, count, hasCount := strings.Cut(extra, ":")
	a := c.Accelerator(model)
	if a == nil {
		return Host{}, fmt.Errorf("no accelerator is called %q; `gonogo gpus` lists them", model)
	}
	host.Accelerator, host.Count = a.Name, max(m.Count, 1)
	if hasCount {
		if host.Count, err = unit.Positive(count); err != nil {
			return Host{}, fmt.Errorf("the count %q must be %w", count, err)
		}
	}
	return host, nil
}
