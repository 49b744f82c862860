package k8s

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestPodRulesCheckTheTemplateOfEveryRole(t *testing.T) {
	file := &source.File{Name: "roles.yaml", Text: `
master:
  spec:
    containers: [{name: Master, image: app}]
worker:
  spec:
    nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4}
    containers: [{name: worker, resources: {limits: {memory: 400m}}}]
`}
	docs, err := source.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	sellers := offering.Sellers{offer.Seller{Catalog: catalog.Embedded()}}
	in := &field.Input{Catalog: sellers}
	j := &job.Job{Name: "train", Native: docs[0]}
	for _, role := range docs[0].Entries() {
		addRole(&field.Reader{}, in, j, role.Value)
	}
	var got []string
	g := &job.Group{File: file, Jobs: []*job.Job{j}}
	for _, f := range check.Run(g, check.Facts{Rules: podRules(), Catalog: sellers}).Findings {
		got = append(got, fmt.Sprint(f.At.Position().Line, " ", f.Rule))
	}
	if want := []string{"4 limit/name", "8 spec/missing-field", "8 fit/pod", "7 cost/idle-gpu"}; !slices.Equal(got, want) {
		t.Errorf("the findings are %q, want %q", got, want)
	}
}
