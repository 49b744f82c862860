package check

import (
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

var (
	keyName          = lazyregexp.New(`^projects/[^/]+/locations/([^/]+)/keyRings/[^/]+/cryptoKeys/[^/]+`)
	regionalTemplate = lazyregexp.New(`(?:^|/)regions/([^/]+)/instanceTemplates/`)
)

// references checks the other resources that a job names, which must be in its own region.
func (p *Pass) references(j *job.Job) {
	for _, key := range p.in(j, job.VertexFormat, "encryptionSpec.kmsKeyName") {
		if match := keyName().FindStringSubmatch(key.Text); match != nil {
			p.sameRegion(key, "the key", match[1])
		} else {
			p.conflict(key.Text != "", key, "a key is named by its whole path", "write projects/PROJECT/locations/REGION/keyRings/RING/cryptoKeys/KEY")
		}
	}
	for _, template := range p.in(j, job.BatchFormat, "allocationPolicy.instances.instanceTemplate") {
		if match := regionalTemplate().FindStringSubmatch(template.Text); match != nil {
			p.sameRegion(template, "the template", match[1])
		}
	}
}

func (p *Pass) sameRegion(at *source.Node, what, location string) {
	its, _ := p.Catalog.Locate(location)
	if own, _ := p.Catalog.Locate(p.Group.Endpoint.V); its != nil && own != nil {
		p.conflict(its != own, at, what+" is in "+its.Name+" and the job in "+own.Name, "use one region for both")
	}
}
