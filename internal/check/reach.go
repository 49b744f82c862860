package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

func reachRules() []Rule {
	return []Rule{{
		ID: "input/bucket", Summary: "a Cloud Storage path is malformed",
		Detail: "A bucket's name is 3 to 63 lower-case letters, digits, - _ and dots. A variable that holds gs:// already is a common cause.",
		Job:    buckets,
	}, {
		ID: string(job.BadPath), Summary: "a path cannot be used as it is written",
		Detail: "For dsub on Batch every path is a gs:// URL, with at most a * in its last part, and a folder needs the -recursive flag. " +
			"A job file's output cannot start with ~/.",
	}, {
		ID: "network/private", Summary: "a machine without an external address needs something outside Google",
		Detail: "Private Google Access reaches only Google's registries. Docker Hub and PyPI need Cloud NAT, which cannot be seen from the file.",
		Job:    privateMachine,
	}, {
		ID: "network/name", Summary: "a network is named in a form or a region that cannot work",
		Detail: "A subnetwork is in the machines' region. Vertex AI wants its network with the project's number, and Dataflow its subnetwork as a path.",
		Job:    networkNames,
	}, {
		ID: "access/service-account", Summary: "the service account is no e-mail address",
		Detail: "Google's services take the whole address, such as NAME@PROJECT.iam.gserviceaccount.com.",
		Job:    serviceAccount,
	}}
}

var bucketName = lazyregexp.New(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

func buckets(p *Pass, j *job.Job) {
	mustBeURL := Find(j, p.Group.Traits.Paths.Buckets)
	for _, n := range mustBeURL {
		if !strings.HasPrefix(n.Text, "gs://") && !strings.HasPrefix(n.Text, "/gcs/") && j.Supports.OnCloud() && n.Text != "" {
			// Beam falls back on its other location, or on a bucket of its own.
			p.Report(ErrorIf(!j.Supports.Pipelines), n.At, "%s takes only a gs:// path here, not %s", p.Service(j), n.Describe()).WithRemedy("write gs://BUCKET/PATH")
		}
	}
	urls := slices.Concat(j.Inputs, j.Outputs)
	for _, n := range append(mustBeURL, Find(j, p.Group.Traits.Paths.URLs)...) {
		urls = append(urls, job.Variable{Value: n.Text, At: n.At})
	}
	for _, n := range p.Group.Flags.Find("*") {
		if !slices.ContainsFunc(urls, func(url job.Variable) bool { return url.At == n.At }) {
			urls = append(urls, job.Variable{Value: n.Text, At: n.At})
		}
	}
	for _, url := range urls {
		rest, ok := strings.CutPrefix(url.Value, "gs://")
		bucket, _, _ := strings.Cut(rest, "/")
		switch {
		case !ok:
		case strings.HasPrefix(rest, "gs:"):
			f := p.Fail(url.At, "%s has its scheme twice, so it names no bucket", url.Value)
			f.WithRemedy("remove one gs://; a variable may hold it already")
			f.AddFix("remove one gs://", url.At.Replace("gs://$", "$"))
			f.AddFix("remove one gs://", url.At.Replace("gs://gs://", "gs://"))
		case field.IsPlaceholder(source.Text(bucket, url.At)):
		case !bucketName().MatchString(bucket) || len(bucket) > 63 && !strings.Contains(bucket, "."):
			f := p.Fail(url.At, "%q cannot be the name of a bucket", bucket)
			if f.WithRemedy("use 3 to 63 lower-case letters, digits, - _ and dots"); bucket != strings.TrimSpace(bucket) {
				f.AddFix("remove the space", url.At.Replace(bucket, strings.TrimSpace(bucket)))
			}
		}
	}
}

func privateMachine(p *Pass, j *job.Job) {
	if p.Group.PublicIP.Or(true) || j.Service == "" {
		return
	}
	for _, image := range p.Images(j) {
		if host := Registry(image.V); !strings.HasSuffix(host, "gcr.io") && !strings.HasSuffix(host, "pkg.dev") {
			p.Warn(image.At, "the machine has no external address, so it cannot pull from %s unless its subnet has NAT", host).
				WithRemedy("copy the image into Artifact Registry")
		}
	}
}

var subnetRegion = lazyregexp.New(`(?:^|/)regions/([a-z0-9-]+)/subnetworks/`)

func networkNames(p *Pass, j *job.Job) {
	for _, n := range Find(j, p.Group.Traits.Paths.Subnetworks) {
		places := p.Catalog.Resolve(p.Day, p.Group, j, j.Pools[0], j.Pools[0].Options[0]).Places
		switch match := subnetRegion().FindStringSubmatch(n.Text); {
		case j.Service == "" || n.Text == "":
		case match != nil && len(places) > 0 && !slices.ContainsFunc(places, func(place offering.Place) bool { return place.Region.Name == match[1] }):
			p.Fail(n.At, "the subnetwork is in %s and the machines in %s, so they cannot be created", match[1], places[0].Region.Name).WithRemedy("use a subnetwork of their region")
		}
	}
}

func serviceAccount(p *Pass, j *job.Job) {
	account := p.Group.ServiceAccount
	if j == p.Group.Jobs[0] && j.Service != "" && account.Known() && account.V != "" && account.V != "default" &&
		!strings.Contains(account.V, "@") && !field.IsPlaceholder(source.Text(account.V, account.At)) {
		p.Fail(account.At, "%s takes a service account only by its e-mail address", p.Service(j)).WithRemedy("write %s@%s.iam.gserviceaccount.com", account.V, p.Group.Project.Or(cmp.Or(p.Accounts.ID(j.Supports.Cloud), "PROJECT")))
	}
}
