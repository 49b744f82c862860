package advice_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/advice"
	"github.com/gonogo-run/gonogo/internal/explain"
)

func TestAQuotaIsFoundInDataflowsSummary(t *testing.T) {
	d := explain.Diagnosis{Cause: explain.Quota}
	advice.Adviser{}.Complete(&d, "required/available: 2/24 instances, 32/8 CPUs, 2/8 in-use IP addresses.")
	if d.Facts.Metric != "CPUS" || d.Facts.Requested != explain.Number(32) || d.Facts.Scope != "regional" {
		t.Errorf("got %+v, want 32 of the regional quota CPUS", d.Facts)
	}
}

func TestAMistypedNameIsNotTakenForAMissingOffer(t *testing.T) {
	for want, facts := range map[string]explain.Facts{
		"write n1-standard-4":   {Machine: "n1-standrad-4"},
		"write nvidia-tesla-t4": {Accelerator: "nvidia-t4"},
	} {
		d := explain.Diagnosis{Cause: explain.Location, Facts: facts}
		advice.Adviser{}.Advise(&d, check.Facts{})
		if d.Cause != explain.Spec || d.Remedy != want {
			t.Errorf("got %s with %q, want %s with %q", d.Cause, d.Remedy, explain.Spec, want)
		}
	}
}
