package rules

import (
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func locationRules() []check.Rule {
	return []check.Rule{{
		ID: "location/unknown", Summary: "the region or zone does not exist",
		Detail: "A region whose number comes next in its area may be newer than the catalog, and is a warning. " +
			"A name of AWS or Azure is never taken for a typo.",
		Alternative: onAlternative(unknownLocation),
	}, {
		ID: "location/not-offered", Summary: "the hardware is not offered there",
		Detail:      "It is an error if none of the locations allowed has it, and a warning where Google's lists disagree. Nothing is known about free capacity.",
		Alternative: onAlternative(notOffered),
	}, {
		ID: "location/batch-region", Summary: "a Batch job's machines must be in its own region",
		Detail:      "allowedLocations may name one region. Projects that used another region than the job's before August 2026 may go on until 2027-06-30.",
		Alternative: onAlternative(batchRegion),
	}, {
		ID: "location/no-common-zone", Summary: "no one zone has the GPUs of every pool of a Vertex AI job",
		Detail: "Vertex AI keeps a job in one zone. It does not publish its zones, so Compute Engine's stand in, and this is a warning.",
		Job:    noCommonZone,
	}}
}

func unknownLocation(a *alternative) {
	for _, name := range a.Named {
		region, zones := a.Catalog.Locate(name.V)
		switch {
		case zones != 0 || !name.Known():
		case region != nil:
			f := a.Fail(name.At, "there is no zone %s, so the request is refused", name.V)
			f.WithRemedy("%s has %s", region.Name, prose.And(region.ZoneNames(region.Usual)))
			f.Move(a.Request, name, region.ZoneNames(region.Usual))
		case a.Catalog.ForeignRegion(name.V) != nil:
			a.foreignRegion(name)
		default:
			a.unknownRegion(name)
		}
	}
}

// foreignRegion offers the region in the same place, and not the one with the most similar name.
func (a *alternative) foreignRegion(name job.Value[string]) {
	foreign := a.Catalog.ForeignRegion(name.V)
	own := foreign.Nearest
	f := a.Fail(name.At, "%s is %s's name for %s, and Google Cloud has no such region or zone, so the request is refused",
		name.V, foreign.Cloud, foreign.Place)
	f.WithRemedy("Google's nearest region is %s (%s)", own.Name, own.City)
	if strings.HasSuffix(strings.ToLower(name.V), foreign.Name) {
		f.Change(name, own.Name)
	}
	f.Move(a.Request, name, own.ZoneNames(own.Usual))
}

func (a *alternative) unknownRegion(name job.Value[string]) {
	const newerWithin = 3
	area, number := splitRegion(name.V)
	var inArea []string
	highest := 0
	for _, region := range a.Catalog.Regions() {
		if other, n := splitRegion(region.Name); other == area {
			inArea, highest = append(inArea, region.Name), max(highest, n)
		}
	}
	var f *check.Finding
	if highest > 0 && number > highest && number <= highest+newerWithin {
		f = a.mayBeNewer(name, a.Catalog.Dates().Zones)
	} else {
		f = a.Fail(name.At, "Google Cloud has no region or zone %q, so the request is refused", name.V)
	}
	meant := a.Catalog.MeantLocation(name.V)
	if len(inArea) == 0 {
		f.Change(name, meant)
	}
	switch {
	case len(inArea) > 1:
		f.WithRemedy("use %s", prose.Or(inArea))
	case meant != "":
		f.WithRemedy("did you mean %q?", meant)
	default:
		f.WithRemedy("name one of Google's regions, such as us-central1 or europe-west4")
	}
}

// splitRegion reads us-east4 or us-east4-a as us-east and 4.
func splitRegion(name string) (area string, number int) {
	i := strings.IndexAny(name, "0123456789")
	if i < 0 {
		return name, 0
	}
	digits, _, _ := strings.Cut(name[i:], "-")
	number, _ = strconv.Atoi(digits)
	return name[:i], number
}

// presence returns where in a place any of the request's builds is.
func (a *alternative) presence(place offering.Place) (all offering.Presence) {
	for _, b := range a.builds {
		p := a.Presence(b, place)
		all.Sure |= p.Sure
		all.Maybe |= p.Maybe
		if all.Sure == place.Zones {
			break
		}
	}
	return all
}

func notOffered(a *alternative) {
	if len(a.builds) == 0 || a.Anywhere() || len(a.Places) == 0 {
		return
	}
	var names, lacking []string
	possible := false
	for _, name := range a.Named {
		region, zones := a.Catalog.Locate(name.V)
		if zones == 0 {
			possible = true // it may be newer than the catalog
			continue
		}
		p := a.presence(offering.Place{Region: region, Zones: zones})
		names = append(names, name.V)
		possible = possible || p.Any() != 0
		if p.Sure == 0 {
			lacking = append(lacking, name.V)
		}
	}
	at, where := a.Named[0].At, prose.Or(lacking)
	switch {
	case len(lacking) == 0, len(lacking) < len(names) && a.Named[0].Origin == job.Implied:
	case len(lacking) < len(names):
		a.Report(check.Note, at, "%s is not documented in %s, so the job will go elsewhere", a.Hardware(), where)
	case possible:
		f := a.Warn(at, "Google's lists do not agree that %s has %s in %s, so the job may never start",
			catalog.Title(a.Job.Service), a.Hardware(), where)
		a.suggestNearby(f)
	default:
		f := a.Fail(at, "%s is not offered in %s, so the job would never start", a.Hardware(), where)
		f.Move(a.Request, a.Named[0], a.suggestNearby(f))
	}
}

// suggestNearby makes the closest places that have the hardware a finding's remedy, and returns their names.
func (a *alternative) suggestNearby(f *check.Finding) []string {
	var places []offering.Place
	for _, place := range offering.NearestFirst(a.Places[0].Region, offering.Everywhere(a.Catalog)) {
		place.Zones = a.presence(place).Sure
		if place.Zones != 0 {
			places = append(places, place)
		}
		if len(places) == offering.MaxNearby {
			break
		}
	}
	names := a.LocationNames(places)
	f.WithRemedy("the nearest that have it are %s", prose.And(names))
	if len(names) == 0 {
		f.WithRemedy("`gonogo machines NAME` shows where a type is offered")
	}
	return names
}

func batchRegion(a *alternative) {
	if !a.IsBatchRequest() || len(a.Locations) == 0 || a.Anywhere() || len(a.Places) == 0 {
		return
	}
	own, _ := a.Catalog.Locate(a.Group.Endpoint.V)
	if own == nil {
		own = a.Places[0].Region
	}
	switch first := a.Places[0].Region; {
	case len(a.Places) > 1:
		a.Fail(a.Locations[len(a.Locations)-1].At, "allowedLocations spans %s and %s, and Batch takes one region",
			first.Name, a.Places[1].Region.Name).
			WithRemedy("keep the locations of one region")
	case own != first:
		grace := offering.EndDate{Time: time.Date(2027, time.June, 30, 0, 0, 0, 0, time.UTC)}
		a.Report(check.ErrorIf(grace.Passed(a.Day)), a.Locations[0].At,
			"the job is sent to %s and asks for machines in %s, which Batch refuses (but for some older projects, until %s)",
			own.Name, first.Name, grace).
			WithRemedy("submit it with --location %s", first.Name)
	}
}

func noCommonZone(p *check.Pass, j *job.Job) {
	if j.Service != catalog.Vertex {
		return
	}
	var withGPUs []*check.Alternative
	for _, a := range p.Alternatives(catalog.Cloud) {
		isPinned := !a.Anywhere() && len(a.Places) == 1
		if a.Job == j && a.Resources == a.Pool.Options[0] && a.Works() && a.Model != nil && isPinned {
			withGPUs = append(withGPUs, a)
		}
	}
	for i, a := range withGPUs {
		c, region := catalog.In(p.Catalog), a.Places[0].Region
		for _, earlier := range withGPUs[:i] {
			own, other := c.AcceleratorPresence(a.Model, region).Any(), c.AcceleratorPresence(earlier.Model, region).Any()
			if own != 0 && other != 0 && own&other == 0 {
				p.Warn(a.Accelerator.At, "no zone of %s is known to have both %s and %s, so the job may never start",
					region.Name, earlier.Model, a.Model).
					WithRemedy("use one GPU model in every pool, or another region")
				return
			}
		}
	}
}
