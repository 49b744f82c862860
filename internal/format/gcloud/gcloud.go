// Package gcloud has what the formats of Google's APIs share: gcloud's flags, and the forms of names and durations.
package gcloud

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// The flags that every command has, to be added to a command.Grammar's.
const (
	Values   = " project account configuration format verbosity billing-project impersonate-service-account"
	Switches = " quiet q async log-http"
)

// Config returns the document that --config names, an empty one without the flag, and nil if it cannot be read.
func Config(l *command.Launch, flags *source.Node) *source.Node {
	if !flags.Has("config") {
		return source.NewMap(l.At)
	}
	if docs := l.Documents(flags.Get("config"), "the config file"); len(docs) > 0 {
		return docs[0]
	}
	return nil
}

// Sends marks a request as one that gcloud makes, for the project and the region in its flags.
func Sends(l *command.Launch, g *job.Group, flags *source.Node, regionFlag string) *job.Group {
	g.Via = "gcloud"
	g.Project = l.Name(flags, "project").Else(g.Project)
	g.Endpoint = l.Name(flags, regionFlag).Else(g.Endpoint)
	return g
}

// Group returns a job as a group of one, in the project and the region of the request's name or of its parent.
func Group(in *field.Input, j *job.Job, serviceAccount *source.Node) *job.Group {
	g := &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
	if serviceAccount.String() != "" {
		g.ServiceAccount = job.Write(serviceAccount.Text, serviceAccount.At)
	}
	for _, n := range []*source.Node{in.Docs[0].Get("parent"), in.Root.Get("name")} { // the later counts
		parts := strings.Split(n.String(), "/")
		if len(parts) >= 4 && parts[0] == "projects" && parts[2] == "locations" && !field.IsPlaceholder(n) {
			g.Project, g.Endpoint = job.Write(parts[1], n.At), job.Write(parts[3], n.At)
		}
	}
	return g
}

// Mode returns what a provisioning model, or a scheduling strategy, stands for.
func Mode(name string) job.Mode {
	modes := map[string]job.Mode{
		"SPOT": job.Spot, "PREEMPTIBLE": job.Spot, "LOW_COST": job.Spot, "FLEX_START": job.FlexStart, "RESERVATION_BOUND": job.Reservation,
	}
	return cmp.Or(modes[strings.ToUpper(name)], job.OnDemand)
}

// split reads gcloud's A,B,C, in which a leading ^;^ chooses another separator.
func split(words ...shell.Word) []shell.Word {
	var items []shell.Word
	for _, word := range words {
		separator := ","
		if parts := strings.SplitN(word.Text, "^", 3); len(parts) == 3 && parts[0] == "" && parts[1] != "" {
			separator, word = parts[1], word.Slice(len(parts[1])+2, len(word.Text))
		}
		items = append(items, word.Split(separator)...)
	}
	return items
}

// Dicts reads a flag that is given once for each map.
func Dicts(p command.Parsed, flag string) *source.Node {
	var items []*source.Node
	for _, word := range p.Words[flag] {
		items = append(items, command.Pairs(split(word)))
	}
	return source.NewList(items...)
}

// List reads a flag's A,B,C.
func List(p command.Parsed, flag string) *source.Node { return command.Nodes(split(p.Words[flag]...)) }

// Dict reads a flag's KEY=VALUE,KEY=VALUE.
func Dict(p command.Parsed, flag string) *source.Node { return command.Pairs(split(p.Words[flag]...)) }

var (
	resourceName = lazyregexp.New(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	seconds      = lazyregexp.New(`^\d+(\.\d{1,9})?s$`)
	subnetPath   = lazyregexp.New(`(?:^|/)regions/[a-z0-9-]+/subnetworks/`)
)

// Names tests the names of resources at some paths.
func Names(paths, what string, longest int) check.Rule {
	return check.Names(check.NameForm{
		Path: paths, What: what, Longest: longest, Filler: "-",
		Form: resourceName, Wanted: "lower-case letters, digits and inner hyphens, with a letter first",
	})
}

// Durations tests that those at some paths are in seconds.
func Durations(paths string) check.Rule {
	return check.Rule{ID: check.DurationRule, Job: func(p *check.Pass, j *job.Job) {
		for _, n := range check.Find(j, paths) {
			if n.Kind != source.Scalar || seconds().MatchString(n.Text) {
				continue
			}
			f := p.Fail(n.At, "%s takes a duration only as seconds, not as %q", p.Service(j), n.Text)
			f.WithRemedy("write it like 3600s")
			meant := n.Text
			if _, isBare := check.Number(n); isBare {
				meant += "s"
			}
			if d, err := unit.Duration(meant); err == nil {
				fixed := prose.Number(d.Seconds()) + "s"
				f.AddFix(n.Text+" becomes "+fixed, source.Edit{At: n.At, New: strconv.Quote(fixed)})
			}
		}
	}}
}

// SubnetworkPaths tests a format that does not take a subnetwork by its bare name.
func SubnetworkPaths() check.Rule {
	return check.Rule{ID: "network/name", Job: func(p *check.Pass, j *job.Job) {
		for _, n := range check.Find(j, p.Group.Traits.Paths.Subnetworks) {
			if j.Service != "" && n.Text != "" && !subnetPath().MatchString(n.Text) {
				p.Fail(n.At, "%s takes a subnetwork only as a path", p.Service(j)).WithRemedy("write regions/REGION/subnetworks/%s", path.Base(n.Text))
			}
		}
	}}
}

// SameRegion reports a resource that the job names, if it is in another region than the job.
func SameRegion(p *check.Pass, at *source.Node, what, location string) {
	its, _ := p.Catalog.Locate(location)
	own, _ := p.Catalog.Locate(p.Group.Endpoint.V)
	if its != nil && own != nil {
		p.Conflict(its != own, at, what+" is in "+its.Name+" and the job in "+own.Name, "use one region for both")
	}
}

// HasGPU reports whether a request attaches an accelerator, or names a machine that comes with one.
func HasGPU(p *check.Pass, res *job.Resources) bool {
	m, _ := p.Catalog.Machine(res.Machine.V)
	return res.Accelerator.Given() || m != nil && m.Accelerator != ""
}
