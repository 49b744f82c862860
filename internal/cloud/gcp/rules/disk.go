package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func diskRules() []check.Rule {
	return []check.Rule{{
		ID: "shape/disk-type", Summary: "the machine does not take that type of disk",
		Detail:      "The newest families take only Hyperdisk. A type that needs Google's approval, or on which sources disagree, is a warning.",
		Alternative: onAlternative(diskType),
	}, {
		ID: "shape/local-ssd", Summary: "the machine does not take that number of local SSDs",
		Detail:      "Local SSDs come in devices of 375 GB, in numbers that depend on the machine's size. Some types have a fixed set, and some take none.",
		Alternative: onAlternative(localSSD),
	}, {
		ID: "limit/disk-size", Summary: "a disk is smaller or larger than its type or its service allows",
		Detail:      "Each type has its range. A boot disk has at least 30 GB on Batch, and 100 to 64,000 on Vertex AI.",
		Alternative: onAlternative(diskSize),
	}}
}

func diskType(a *alternative) {
	builds := a.builds
	if a.Type != nil && a.Resolved() {
		builds = a.Candidates()
	} else if a.why == offering.WrongDisk {
		builds = a.nearest
	}
	for i, disk := range a.Disks {
		if disk.Type.Stated() && !slices.Contains(a.Catalog.DiskTypes(), disk.Type.V) {
			meant := suggest.Closest(disk.Type.V, a.Catalog.DiskTypes())
			f := a.Report(check.ErrorIf(meant != ""), disk.Type.At, "the catalog has no disk type %q", disk.Type.V)
			f.Remedy = suggest.OneOf(disk.Type.V, a.Catalog.DiskTypes())
			f.Change(disk.Type, meant)
			continue
		}
		if len(builds) > 0 && !a.diskOn(builds, disk) {
			continue
		}
		isNamedBootDisk := i == 0 && disk.Type.Stated() && disk.Type.Because == ""
		if boots := a.bootTypes(); isNamedBootDisk && !slices.Contains(boots, disk.Type.V) {
			a.Report(check.ErrorIf(disk.Type.V == catalog.LocalSSD), disk.Type.At,
				"%s is not among the types that %s is known to boot from", disk.Type.V, catalog.Title(a.Job.Service)).
				WithRemedy("use %s", prose.Or(boots))
		}
	}
}

func (a *alternative) bootTypes() []string {
	if a.Job.Service == catalog.Vertex {
		return []string{"pd-ssd", "pd-standard", "hyperdisk-balanced"}
	}
	return []string{"pd-balanced", "pd-ssd", "pd-standard", "pd-extreme", "hyperdisk-balanced", "hyperdisk-balanced-high-availability"}
}

// diskOn reports a disk that none of the builds takes, and then returns false.
func (a *alternative) diskOn(builds []offer.Build, disk job.Disk) bool {
	anyDoubt := false
	for _, b := range builds {
		takes, doubtful := a.TakesDisk(b.Machine, disk)
		if takes {
			return true
		}
		anyDoubt = anyDoubt || doubtful
	}
	m, name := builds[0].Machine, disk.Type.V+disk.Type.Provenance()
	f := a.Report(check.ErrorIf(!anyDoubt), disk.Type.At, "%s does not take %s, so its VM cannot be created", m.Name, name)
	if anyDoubt {
		f.Message = "Google's pages do not offer " + name + " on " + m.Name + ", or only by approval, so its VM may not be created"
	} else if a.Type == nil {
		f.Message = "no machine for this request takes " + name + ", so its VM cannot be created"
	}
	f.WithRemedy("use %s", prose.Or(a.Catalog.DiskSupport(m).Types))
	if strings.HasPrefix(disk.Type.Because, "disk_tier") {
		f.WithRemedy("choose a lower tier")
		f.AddFix("disk_tier ultra becomes high", disk.Type.At.Replace("ultra", "high"))
	} else {
		f.Change(disk.Type, a.Catalog.UsualDisk(m, "pd-balanced"))
	}
	return false
}

func localSSD(a *alternative) {
	devices := a.LocalSSDs()
	if devices == 0 || !a.Resolved() || a.Disks[0].Type.V == catalog.LocalSSD {
		return
	}
	var size job.Value[float64]
	for _, disk := range a.Disks {
		if disk.Type.V == catalog.LocalSSD {
			size = disk.GiB
		}
	}
	asked := prose.Count(devices, "local SSD") + " of 375 GB"
	switch m := a.Type; {
	case m == nil:
		if a.why == offering.WrongDisk && !a.Failed() {
			a.Fail(size.At, "no machine for this request takes %s", asked).WithRemedy("ask for 1, 2, 4, 8, 16 or 24 of them")
		}
	case m.LocalSSDGiB > 0 && m.LocalSSDGiB != devices*catalog.LocalSSDGiB:
		a.Warn(size.At, "%s comes with %s GB of local SSD, and this asks for %s", m.Name, prose.Number(m.LocalSSDGiB), asked).
			WithRemedy("set the size to %s", prose.Number(m.LocalSSDGiB))
	case a.TakesLocalSSDs(m):
	case len(a.Catalog.LocalSSDCounts(m)) == 0:
		a.suggestMachine(a.Fail(size.At, "%s takes no local SSD, so its VM cannot be created", m.Name))
	default:
		counts := a.Catalog.LocalSSDCounts(m)
		i, _ := slices.BinarySearch(counts, devices)
		f := a.Fail(size.At, "%s takes %s local SSDs, so with %s its VM cannot be created", m.Name, prose.Choices(counts), asked)
		f.WithRemedy("ask for %s GB in all", prose.Number(counts[min(i, len(counts)-1)]*catalog.LocalSSDGiB))
		if i < len(counts) {
			f.AddFix(f.Remedy, check.SetNumber(size, (math.Ceil(size.V/catalog.LocalSSDGiB)+counts[i]-devices)*catalog.LocalSSDGiB))
		}
	}
}

func diskSize(a *alternative) {
	for i, disk := range a.Disks {
		kind := disk.Type.Or("pd-balanced")
		size, what := a.Catalog.DiskSize(kind), "a disk of type "+kind
		switch {
		case i == 0 && a.Job.Service == catalog.Vertex:
			size, what = catalog.DiskSize{MinGiB: 100, MaxGiB: 64000}, "a boot disk on Vertex AI"
		case i == 0 && a.Job.Service == catalog.Batch:
			size.MinGiB, what = 30, "a boot disk on Batch"
		case disk.Type.Because == "disk_tier ultra": // SkyPilot's own limits are not known
			continue
		}
		switch gib := disk.GiB; {
		case !gib.Stated():
		case gib.V < size.MinGiB:
			f := a.Report(check.ErrorIf(!disk.ForData), gib.At, "%s has at least %s GB, so %s is refused",
				what, prose.Number(size.MinGiB), prose.Number(gib.V))
			f.WithRemedy("ask for %s", prose.Number(size.MinGiB))
			f.AddFix("the disk grows to "+prose.Number(size.MinGiB)+" GB", check.SetNumber(gib, size.MinGiB))
		case size.MaxGiB > 0 && gib.V > size.MaxGiB:
			a.Fail(gib.At, "%s has at most %s GB, so %s is refused", what, prose.Number(size.MaxGiB), prose.Number(gib.V)).
				WithRemedy("spread the data over several disks, or keep it in a bucket")
		}
	}
}
