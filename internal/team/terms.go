package team

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// PolicyRule is the rule of a finding about what a server does not run. No flag or comment switches it off.
const PolicyRule = "access/server-policy"

// maxTeamTasks bounds the start-up of machines, which no allowance counts.
const maxTeamTasks = 1000

// Terms are who launches something on a server, and what its admin has fixed. A single user has no team.
type Terms struct {
	Policy ledger.Policy
	Team   ledger.Team
	Author string
}

func (t *Terms) forTeam() bool { return t.Team.ID != ledger.NoTeam }

func (t *Terms) serviceAccount() string {
	return cmp.Or(t.Team.ServiceAccount, t.Policy.ServiceAccount)
}

// staging returns a team's folder on a cloud, or "" to leave that to the project's usual bucket.
func (t *Terms) staging() string {
	if bucket := cmp.Or(t.Team.Bucket, t.Policy.Bucket); bucket != "" {
		return fmt.Sprintf("%s%s/team-%d", ledger.BucketScheme, bucket, t.Team.ID)
	}
	return ""
}

// buckets returns those that a team's own files may read, or write.
func (t *Terms) buckets(toWrite bool) []string {
	if toWrite {
		return []string{t.Team.Bucket}
	}
	return append([]string{t.Team.Bucket}, t.Policy.DataBuckets...)
}

// Cover reports whether a team's jobs that were launched earlier run where, as whom and with what they could now.
func (t *Terms) Cover(engineName string, specs []engine.JobSpec, isTemplate bool) bool {
	return slices.Contains(t.Policy.Engines, engineName) && !slices.ContainsFunc(specs, func(spec engine.JobSpec) bool {
		return !t.coverPlace(spec) || !isTemplate && !t.coverOwn(&spec.Job)
	})
}

func (t *Terms) coverPlace(spec engine.JobSpec) bool {
	cloud := spec.Job.Cloud
	outside := func(p engine.CloudPlacement) bool {
		return len(t.Policy.Regions) > 0 && !slices.Contains(t.Policy.Regions, p.Region)
	}
	return cloud == nil ||
		cloud.ServiceAccount == t.serviceAccount() && cloud.Staging == cmp.Or(t.staging(), cloud.Staging) &&
			!slices.ContainsFunc(spec.Placements, outside)
}

func (t *Terms) coverOwn(j *engine.TaskSpec) bool {
	outside := func(f engine.TaskFile) bool { return !ledger.IsInBuckets(f.Path, t.buckets(f.Output)...) }
	return (j.Image == "" || isFrom(j.Image, t.Policy.Registries)) && !slices.ContainsFunc(j.Files, outside)
}

// ServerEngines returns those that a server can run what it is sent on. The one for its own machine is only for templates.
func ServerEngines(adapters *adapter.Set) []string {
	return adapters.EnginesThat(func(kind engine.Kind) bool { return kind.Supports.Served })
}

// The keys that a server runs. Any other is refused, so a new key of the job file is refused until it is found safe and listed here.
var (
	keysForAll = strings.Fields(`gonogo name engine regions budget failover_after jobs
		run args image env inputs outputs tasks parallelism resources timeout retries spot_attempts stall after companion
		accelerator cpus memory machine disk disk_type spot nodes arch`)
	// An admin, in a template, or the single user may also draw on the project's networks, reservations and secrets.
	keysForOwners = strings.Fields(`rate secrets labels network subnetwork public_ip provisioning`)
	keysForOne    = strings.Fields(`project service_account staging on_budget`)
)

// confinement is one look at whether a group may run.
type confinement struct {
	*Terms
	adapters   *adapter.Set
	isTemplate bool
	refused    []check.Finding
}

// confine returns why a group that was sent may not run. If it may, it gets what the admin has fixed and what the form has set.
// It comes before anything that the group names is looked up.
func (t *Terms) confine(adapters *adapter.Set, g *job.Group, form *filled) []check.Finding {
	c := &confinement{Terms: t, adapters: adapters, isTemplate: form != nil}
	if !g.Traits.Own || g.FromProgram() {
		c.refuse(g.File.Span(0, 0), "`gonogo convert` turns it into one",
			"a server runs only gonogo job files, and this is a %s request", g.WrittenAs())
		return c.refused
	}
	docs, _ := source.Parse(g.File) // it has just been read
	c.keys(docs[0])
	c.engine(g.Jobs[0].Engine, docs[0].Get("engine").Span().Or(docs[0].At))
	c.regions(append([]job.Value[string]{g.Endpoint}, g.Jobs[0].Pools[0].Options[0].Locations...))
	c.name(g.Name, docs[0].Get("name").Span().Or(docs[0].At))
	for _, j := range g.Jobs {
		c.name(j.Name, j.At)
		c.job(j)
	}
	if len(c.refused) == 0 {
		c.impose(g)
		form.apply(g)
	}
	return c.refused
}

func (c *confinement) refuse(at source.Span, remedy, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.refused = append(c.refused, check.Finding{Rule: PolicyRule, Severity: check.Error, At: at, Message: message, Remedy: remedy})
}

// isOwners reports whether the text is from someone to whom the project belongs.
func (c *confinement) isOwners() bool { return c.isTemplate || !c.forTeam() }

func (c *confinement) keys(n *source.Node) {
	for _, f := range n.Entries() {
		switch key := f.Key.Text; {
		case key == "jobs":
			for _, j := range f.Value.Entries() {
				c.keys(j.Value)
			}
		case key == "resources":
			c.keys(f.Value)
		case slices.Contains(keysForAll, key):
		case slices.Contains(keysForOwners, key) && c.isOwners():
		case slices.Contains(keysForOne, key) && !c.forTeam():
		default:
			c.refuse(f.Key.At, "remove it", "this server does not take %q from a file that it is sent", key)
		}
	}
}

func (c *confinement) engine(e job.Engine, at source.Span) {
	possible := c.adapters.EnginesThat(func(k engine.Kind) bool { return k.Supports.Served && (c.isTemplate || !k.Supports.OnHost()) })
	allowed := slices.DeleteFunc(slices.Clone(possible), func(name string) bool { return !slices.Contains(c.Policy.Engines, name) })
	remedy := "name " + prose.Or(allowed)
	switch {
	case slices.Contains(allowed, string(e)):
		return
	case !c.forTeam():
		remedy += ", or start it with `gonogo run` on this machine"
	case len(allowed) == 0:
		remedy = "ask an admin to allow " + prose.Or(possible)
	}
	c.refuse(at, remedy, "this server does not run a file that it is sent on the %s engine", e)
}

func (c *confinement) regions(named []job.Value[string]) {
	for _, place := range named {
		within := func(region string) bool { return place.V == region || strings.HasPrefix(place.V, region+"-") }
		if place.Given() && len(c.Policy.Regions) > 0 && !slices.ContainsFunc(c.Policy.Regions, within) {
			c.refuse(place.At, "name "+prose.Or(c.Policy.Regions)+", or none",
				"this server does not run jobs in %s", cmp.Or(place.V, place.At.Text()))
		}
	}
}

// name keeps out what would steer the terminal, or swamp the page, of whoever lists the runs.
func (c *confinement) name(text string, at source.Span) {
	if !isPlainName(text) {
		c.refuse(at, "choose another", "a server takes a name of up to %d characters, none of them a control character", usualTextLength)
	}
}

func isPlainName(text string) bool {
	return isOneLine(text) && utf8.RuneCountInString(text) <= usualTextLength
}

func (c *confinement) job(j *job.Job) {
	if j.Tasks.Origin == job.Unknown || j.Table != nil || c.forTeam() && j.TaskCount() > maxTeamTasks {
		c.refuse(j.Tasks.At, "write a count, and have each task find its work by $"+job.TaskIndexVariable,
			"a server takes no task table, nor more than %d tasks from a team", maxTeamTasks)
	}
	if j.Image.Given() && !c.isTemplate && !isFrom(j.Image.V, c.Policy.Registries) {
		c.refuse(j.Image.At, "use an image from "+cmp.Or(prose.Or(c.Policy.Registries), "a registry that an admin allows"),
			"this server does not look for images there")
	}
	for _, secret := range j.Secrets {
		if strings.HasPrefix(secret.Value, job.SecretFromEnv) || !j.Supports.TakesSecret(secret.Value) {
			c.refuse(secret.At, "on a cloud, name a version in Secret Manager", "a server gives none of its own variables to a job")
		}
	}
	for _, v := range j.Inputs {
		c.path(j, v, c.buckets(false))
	}
	for _, v := range j.Outputs {
		c.path(j, v, c.buckets(true))
	}
}

func (c *confinement) path(j *job.Job, v job.Variable, buckets []string) {
	switch {
	case j.Supports.OnHost() || !job.IsURL(v.Value) || !j.Supports.TakesPath(v.Value):
		c.refuse(v.At, "write results to $"+job.SharedDirVariable+", and read data from an upload or, on a cloud, a gs:// URL",
			"%s would have the server read or write %s itself", v.Name, v.Value)
	case !c.isOwners() && !ledger.IsInBuckets(v.Value, buckets...):
		c.refuse(v.At, "use gs://"+strings.Join(buckets, " or gs://"),
			"the bucket of %s is not one that %s may use for that", v.Name, c.Team.Name)
	}
}

// isFrom reports whether an image is under one of some prefixes, whose hosts may have a *. It reads the name as the registry's client will.
func isFrom(image string, prefixes []string) bool {
	reference, err := name.ParseReference(image)
	if err != nil {
		return false
	}
	host, repository := reference.Context().RegistryStr(), "/"+reference.Context().RepositoryStr()
	if host == name.DefaultRegistry {
		host = "docker.io"
	}
	return repository == path.Clean(repository) && slices.ContainsFunc(prefixes, func(prefix string) bool {
		pattern, folder, _ := strings.Cut(prefix, "/")
		matches, _ := path.Match(pattern, host)
		return matches && (folder == "" || strings.HasPrefix(repository+"/", path.Clean("/"+folder)+"/"))
	})
}

// impose sets where and as whom a team's group runs on a cloud.
func (c *confinement) impose(g *job.Group) {
	if !c.forTeam() || g.Jobs[0].Supports.OnHost() {
		return
	}
	g.ServiceAccount, g.Staging = preflight.Flagged(c.serviceAccount()), preflight.Flagged(c.staging()).Else(g.Staging)
	var regions []job.Value[string]
	for _, region := range c.Policy.Regions {
		regions = append(regions, preflight.Flagged(region))
	}
	for _, j := range g.Jobs {
		for _, option := range j.Pools[0].Options {
			if len(option.Locations) == 0 {
				option.Locations = regions
			}
		}
	}
}
