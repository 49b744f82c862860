package lookup_test

import (
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/lookup"
)

func TestMachinesPassTheFilterAndComeCheapestFirst(t *testing.T) {
	configtest.Isolate(t)
	filter := lookup.Filter{Region: "us-central1", Family: "n2", CPUs: 16, MaxPrice: 3}
	list, err := lookup.ListMachines(config.New(builtin.Adapters(), nil), filter)
	if err != nil || len(list.Machines) < 2 {
		t.Fatalf("got %d machines and %v, want several", len(list.Machines), err)
	}
	least := 0.0
	for _, m := range list.Machines {
		if m.Region != filter.Region || m.Family != filter.Family || m.VCPUs < 16 || *m.HourlyUSD < least || *m.HourlyUSD > 3 {
			t.Errorf("got %+v at $%v, want one that passes %+v and costs at least $%v", m, *m.HourlyUSD, filter, least)
		}
		least = *m.HourlyUSD
	}
}

func TestAnUnknownNameGetsAHint(t *testing.T) {
	configtest.Isolate(t)
	for want, filter := range map[string]lookup.Filter{
		"A100":        {Name: "A1000"},
		"us-central1": {Region: "us-centrall"},
		"2026-01-31":  {AsOf: "tomorrow"},
	} {
		if _, err := lookup.ListGPUs(config.New(builtin.Adapters(), nil), filter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error that mentions %s", filter, err, want)
		}
	}
}
