package offer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAnOfferingDrawsOnTheQuotasOfItsServiceAndMode(t *testing.T) {
	seller := offer.Seller{Catalog: catalog.Embedded()}
	for _, c := range []struct {
		service   job.Service
		mode      job.Mode
		want, not string
	}{
		{catalog.Batch, job.OnDemand, "GPUS_PER_GPU_FAMILY", "PREEMPTIBLE_NVIDIA_L4_GPUS"},
		{catalog.Batch, job.Spot, "PREEMPTIBLE_NVIDIA_L4_GPUS", ""},
		{catalog.Batch, job.Reservation, "INSTANCES", "GPUS_PER_GPU_FAMILY"},
		{catalog.Vertex, job.OnDemand, catalog.VertexMetricPrefix + "custom_model_training_nvidia_l4_gpus", "GPUS_ALL_REGIONS"},
	} {
		var nowhere source.Span
		res := &job.Resources{
			Cloud: catalog.Cloud, Machine: job.Write("g2-standard-8", nowhere), Mode: job.Write(c.mode, nowhere),
			Locations: []job.Value[string]{job.Write("us-central1", nowhere)},
		}
		r := offering.Sellers{seller}.Resolve(time.Time{}, &job.Group{}, &job.Job{Service: c.service}, &job.Pool{}, res)
		offers := r.Offerings(r.Places, offering.Tally{})
		if len(offers) != 1 {
			t.Fatalf("%+v: got %d offerings, want one", c, len(offers))
		}
		uses := seller.AppendQuotaUses(nil, offers[0], &gcpaccount.Project{})
		got := prose.Names(uses, func(use offering.QuotaUse) string { return use.Metric.Name })
		if !slices.Contains(got, c.want) || slices.Contains(got, c.not) {
			t.Errorf("%s as %s draws on %q, want %q and not %q", c.service, c.mode, got, c.want, c.not)
		}
	}
}
