package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Destination is where a job's machines come from, if a service creates them.
type Destination struct {
	// Request is the alternative that stands for the job where the search has chosen none.
	Request *offer.Request
	// OtherCloud names the clouds that the job goes to, and is "" for Google's.
	OtherCloud string
}

// Destination returns the zero value for a job on machines that exist.
func (r Result) Destination(j *job.Job) Destination { return r.pass.destination(j) }

func (p *Pass) destination(j *job.Job) Destination {
	i := slices.IndexFunc(p.pools, func(pool *pool) bool { return pool.job() == j })
	if i < 0 {
		return Destination{}
	}
	all := p.pools[i].alternatives
	first := func(test func(*alternative) bool) *alternative {
		if i := slices.IndexFunc(all, test); i >= 0 {
			return all[i]
		}
		return nil
	}
	if a := first((*alternative).works); a != nil {
		return Destination{Request: a.Request}
	}
	if a := first((*alternative).mayGoElsewhere); a != nil {
		return Destination{a.Request, otherClouds(all)}
	}
	if a := first((*alternative).OnGoogleCloud); a != nil {
		return Destination{Request: a.Request}
	}
	return Destination{all[0].Request, otherClouds(all)}
}

func otherClouds(all []*alternative) string {
	var names []string
	for _, a := range all {
		name := a.Cloud
		if name == job.AnyCloud {
			name = "another cloud"
		}
		if name != job.GoogleCloud && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return prose.Or(names)
}
