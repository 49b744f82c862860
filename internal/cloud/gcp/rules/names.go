package rules

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// nameRules test how a job names Google's resources, in whatever format.
func nameRules() []check.Rule {
	return []check.Rule{{
		ID: "input/bucket", Summary: "a Cloud Storage path is malformed",
		Detail: "A bucket's name is 3 to 63 lower-case letters, digits, - _ and dots. A variable that holds gs:// already is a common cause.",
		Job:    bucketNames,
	}, {
		ID: "network/private", Summary: "a machine without an external address needs something outside Google",
		Detail: "Private Google Access reaches only Google's registries. Docker Hub and PyPI need Cloud NAT, which cannot be seen from the file.",
		Job:    privateMachine,
	}, {
		ID: "network/name", Summary: "a network is named in a form or a region that cannot work",
		Detail: "A subnetwork is in the machines' region. Vertex AI wants its network with the project's number, " +
			"and Dataflow its subnetwork as a path.",
		Job: subnetworkRegion,
	}, {
		ID: "access/service-account", Summary: "the service account is no e-mail address",
		Detail: "Google's services take the whole address, such as NAME@PROJECT.iam.gserviceaccount.com.",
		Job:    serviceAccountName,
	}, {
		ID: "image/deleted", Summary: "the container image has been deleted",
		Detail: "Numbered tags of the Cloud SDK's image are deleted after a year.",
		Job:    deletedImage,
	}, {
		ID: check.ImageRule, Job: registryPath,
	}, {
		ID: check.LabelRule, Job: labels,
	}, {
		ID: check.DurationRule, Job: durations,
	}}
}

var bucketName = lazyregexp.New(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

func bucketNames(p *check.Pass, j *job.Job) {
	paths := p.Group.Traits.Paths
	for _, n := range check.Find(j, paths.Buckets) {
		if !strings.HasPrefix(n.Text, "gs://") && !strings.HasPrefix(n.Text, "/gcs/") && j.Supports.OnCloud() && n.Text != "" {
			// Beam falls back on its other location, or on a bucket of its own.
			p.Report(check.ErrorIf(!j.Supports.Pipelines), n.At, "%s takes only a gs:// path here, not %s", p.Service(j), n.Describe()).
				WithRemedy("write gs://BUCKET/PATH")
		}
	}
	urls := slices.Concat(j.Inputs, j.Outputs, values("", check.Find(j, paths.Buckets+" "+paths.URLs)))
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
			f.WithRemedy("use 3 to 63 lower-case letters, digits, - _ and dots")
			if bucket != strings.TrimSpace(bucket) {
				f.AddFix("remove the space", url.At.Replace(bucket, strings.TrimSpace(bucket)))
			}
		}
	}
}

func privateMachine(p *check.Pass, j *job.Job) {
	if p.Group.PublicIP.Or(true) || j.Service == "" {
		return
	}
	for _, image := range p.Images(j) {
		if host := check.Registry(image.V); !strings.HasSuffix(host, "gcr.io") && !strings.HasSuffix(host, "pkg.dev") {
			p.Warn(image.At, "the machine has no external address, so it cannot pull from %s unless its subnet has NAT", host).
				WithRemedy("copy the image into Artifact Registry")
		}
	}
}

var subnetRegion = lazyregexp.New(`(?:^|/)regions/([a-z0-9-]+)/subnetworks/`)

func subnetworkRegion(p *check.Pass, j *job.Job) {
	for _, n := range check.Find(j, p.Group.Traits.Paths.Subnetworks) {
		match := subnetRegion().FindStringSubmatch(n.Text)
		if j.Service == "" || match == nil {
			continue
		}
		places := p.Catalog.Resolve(p.Day, p.Group, j, j.Pools[0], j.Pools[0].Options[0]).Places
		if len(places) > 0 && !slices.ContainsFunc(places, func(place offering.Place) bool { return place.Region.Name == match[1] }) {
			p.Fail(n.At, "the subnetwork is in %s and the machines in %s, so they cannot be created", match[1], places[0].Region.Name).
				WithRemedy("use a subnetwork of their region")
		}
	}
}

func serviceAccountName(p *check.Pass, j *job.Job) {
	account := p.Group.ServiceAccount
	name := account.Or("")
	isBare := name != "" && name != "default" && !strings.Contains(name, "@") && !field.IsPlaceholder(source.Text(name, account.At))
	if isBare && j == p.Group.Jobs[0] && j.Service != "" {
		p.Fail(account.At, "%s takes a service account only by its e-mail address", p.Service(j)).
			WithRemedy("write %s@%s.iam.gserviceaccount.com", name, projectName(p))
	}
}

func registryPath(p *check.Pass, j *job.Job) {
	for _, image := range p.Images(j) {
		if strings.HasSuffix(check.Registry(image.V), "-docker.pkg.dev") && strings.Count(image.V, "/") < 3 && check.IsImageName(image.V) {
			p.Fail(image.At, "an image in Artifact Registry is HOST/PROJECT/REPOSITORY/IMAGE, and this lacks a part").
				WithRemedy("`gcloud artifacts docker images list` shows the whole name")
		}
	}
}

var cloudSDKTag = lazyregexp.New(`^gcr\.io/google\.com/cloudsdktool/(?:cloud-sdk|google-cloud-cli):(\d{3})\.\d+\.\d+`)

func deletedImage(p *check.Pass, j *job.Job) {
	// Release 500 came out in November 2024, and the deletions were under way by 2026.
	const surelyOld = 500
	for _, image := range p.Images(j) {
		if match := cloudSDKTag().FindStringSubmatch(image.V); match != nil && p.Day.Year() >= 2026 {
			if release, _ := strconv.Atoi(match[1]); release <= surelyOld {
				p.Fail(image.At, "tags of the Cloud SDK's image are deleted after a year, so %s cannot be pulled", image.V).
					WithRemedy("use gcr.io/google.com/cloudsdktool/google-cloud-cli:slim, or keep a copy in your own registry")
			}
		}
	}
}

var (
	googleLabelKey   = lazyregexp.New(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	googleLabelValue = lazyregexp.New(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

func labels(p *check.Pass, j *job.Job) {
	if _, must := usesProject(p, j); !must {
		return
	}
	const wanted = "lower-case letters, digits, _ and -"
	longest := 63
	if j.Service == catalog.Vertex {
		longest = 64
	}
	key := check.NameForm{What: "label key", Form: googleLabelKey, Longest: longest, Wanted: wanted + ", with a letter first", Filler: "-"}
	value := check.NameForm{What: "label value", Form: googleLabelValue, Longest: longest, Wanted: wanted, Filler: "-"}
	p.Labels(j, key, value)
}

func durations(p *check.Pass, j *job.Job) {
	const day = 24 * time.Hour
	timeouts := []job.Value[time.Duration]{j.Timeout}
	for _, n := range check.Find(j, p.Group.Traits.Paths.Timeouts) {
		if seconds, err := strconv.ParseFloat(strings.TrimSuffix(n.Text, "s"), 64); err == nil && strings.HasSuffix(n.Text, "s") {
			timeouts = append(timeouts, job.Write(time.Duration(min(seconds, 1e9))*time.Second, n.At))
		}
	}
	for _, timeout := range timeouts {
		switch {
		case j.Pools[0].Options[0].Purchase() == job.FlexStart && timeout.V > 7*day:
			p.Report(check.ErrorIf(j.Service == catalog.Vertex), timeout.At, "this is over 7 days, the longest that Flex-start gives").
				WithRemedy("shorten it, and resume from checkpoints")
		case j.Service == catalog.Batch && timeout.V > 14*day:
			p.Warn(timeout.At, "Batch takes this, but ends a job after 14 days all the same").WithRemedy("shorten it, and resume from checkpoints")
		}
	}
}
