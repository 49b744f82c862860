package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Signatures whose advice comes from the catalog.
const (
	acceleratorHostSignature = "shape/accelerator-host"
	acceleratorSignature     = "shape/accelerator-count"
	gpuMemorySignature       = "memory/gpu"
	bootImageSignature       = "retired/boot-image"
	apiSignature             = "access/api-disabled"
)

// completeFacts completes the facts before they are put into words.
func (e *Explainer) completeFacts(d *Diagnosis, message string, request *Request) {
	if d.Cause == Quota {
		e.completeQuota(&d.Facts, message)
	}
	if f := &d.Facts; request != nil && (d.Cause == Quota || d.Cause == Access) {
		j := request.Jobs[0]
		f.Project, f.Region = cmp.Or(f.Project, request.project), cmp.Or(f.Region, j.Region)
		if f.Requested == "" && j.Count > 0 && strings.Contains(strings.ToUpper(f.Metric), "GPUS") {
			f.Requested = number(j.Count * float64(j.Nodes))
		}
	}
	if d.Cause == Quota || d.Cause == Access {
		d.Facts.Project = cmp.Or(d.Facts.Project, e.Project, e.Account.Project.V)
	}
}

// advise adds what the catalog and the account know to a signature's own remedy.
func (e *Explainer) advise(d *Diagnosis) {
	model := e.Catalog.Accelerator(d.Facts.Accelerator)
	machine, _ := e.Catalog.Machine(d.Facts.Machine)
	switch {
	case model != nil && model.End.Passed(e.Day) && slices.Contains([]Cause{Quota, Capacity, Location, Shape, Spec, Retired}, d.Cause):
		e.adviseRetired(d, model)
	case d.Cause == Quota:
		e.adviseQuota(d)
	case d.Cause == Access:
		e.adviseAccess(d)
	case d.Cause == Location && e.adviseSpelling(d, model, machine):
	case d.Cause == Location, d.Cause == Capacity:
		e.adviseZones(d, model, machine)
	case (d.Signature == acceleratorHostSignature || d.Signature == acceleratorSignature) && model != nil && len(model.Families) > 0:
		d.also("%s goes with %s machines, %s to a machine", model, strings.ToUpper(prose.Or(model.Families)), prose.Choices(model.Counts))
	case d.Signature == gpuMemorySignature:
		e.adviseLargerGPU(d)
	case d.Signature == bootImageSignature:
		if image := catalog.In(e.Catalog).BootImage(d.Facts.Subject); image.Successor != "" {
			d.also("its support ended on %s, and %s follows it", image.End, image.Successor)
		}
	}
}

func (d *Diagnosis) also(format string, args ...any) { d.Remedy += "; " + fmt.Sprintf(format, args...) }

func (e *Explainer) adviseRetired(d *Diagnosis, model *offering.Accelerator) {
	var successors []string
	for _, name := range model.Successors {
		next := e.Catalog.Accelerator(name)
		spelling := next.String()
		if strings.HasPrefix(d.Facts.Accelerator, "NVIDIA_") {
			spelling = next.Names[catalog.VertexName]
		} else if strings.HasPrefix(d.Facts.Accelerator, "nvidia-") {
			spelling = next.Names[catalog.ComputeName]
		}
		successors = append(successors, fmt.Sprintf("%s on a %s machine", spelling, strings.ToUpper(next.Families[0])))
	}
	withdrawn := fmt.Sprintf("the %s was withdrawn on %s", model, model.End)
	d.Action, d.Passing, d.Remedy = GiveUp, false, "use "+prose.Or(successors)
	if d.Cause != Location && d.Signature != acceleratorHostSignature {
		d.Remedy = withdrawn + ", so no quota or zone can supply it now: " + d.Remedy
		if d.Cause == Quota {
			d.also("that needs quota of its own, which new projects are often refused")
		}
		return
	}
	d.Cause, d.Summary = Retired, withdrawn+", so no machine type or zone has it"
}

// adviseSpelling reports whether what is missing from a zone exists nowhere, because its name is wrong.
func (e *Explainer) adviseSpelling(d *Diagnosis, model *offering.Accelerator, machine *offering.Machine) bool {
	var written, meant string
	switch written = cmp.Or(d.Facts.Accelerator, d.Facts.Machine); {
	case model != nil && !model.TPU && strings.HasPrefix(strings.ToLower(written), "nvidia-") && !strings.HasPrefix(written, model.Names[catalog.ComputeName]):
		meant = model.Names[catalog.ComputeName]
	case d.Facts.Accelerator == "" && written != "" && machine == nil && !strings.Contains(written, "custom"):
		var names []string
		for _, m := range e.Catalog.Machines() {
			names = append(names, m.Name)
		}
		if closest := suggest.Closest(written, names); closest != "" {
			if _, err := e.Catalog.Machine(written); errors.Is(err, offering.ErrNoSuchMachine) {
				meant = closest
			}
		}
	}
	if meant != "" {
		d.Cause, d.Action, d.Summary, d.Remedy = Spec, GiveUp, "no zone has anything called "+written, "write "+meant
	}
	return meant != ""
}

// adviseZones names the nearest other zones that offer the hardware.
func (e *Explainer) adviseZones(d *Diagnosis, model *offering.Accelerator, machine *offering.Machine) {
	const most = 6
	presence := func(r *offering.Region) offering.Presence { return catalog.In(e.Catalog).AcceleratorPresence(model, r) }
	var name string
	switch {
	case model != nil:
		name = model.String()
	case machine != nil:
		name, presence = machine.Name, func(r *offering.Region) offering.Presence {
			return catalog.In(e.Catalog).Presence(catalog.In(e.Catalog).Bare(machine), r)
		}
	case d.Cause == Capacity && d.Facts.Zone != "" && !strings.Contains(d.Signature, "tpu"):
		if region, zone := e.Catalog.Locate(d.Facts.Zone); region != nil {
			d.also("the region's other zones are %s", prose.And(region.ZoneNames(region.Usual&^zone)))
		}
		return
	default:
		return
	}
	regions := slices.Clone(e.Catalog.Regions())
	home, failed := e.Catalog.Locate(cmp.Or(d.Facts.Zone, d.Facts.Region))
	if home != nil {
		slices.SortStableFunc(regions, func(a, b *offering.Region) int { return home.Distance(a) - home.Distance(b) })
	}
	var zones []string
	for _, region := range regions {
		offered := presence(region).Sure & region.Usual
		if region == home {
			offered &^= failed
		}
		if !region.Restricted {
			zones = append(zones, region.ZoneNames(offered)...)
		}
	}
	switch {
	case len(zones) == 0:
	case home == nil:
		d.also("%s is offered in %s", name, prose.Some(zones, most))
	default:
		d.also("the nearest other zones with %s are %s", name, prose.And(zones[:min(most, len(zones))]))
	}
}

func (e *Explainer) adviseLargerGPU(d *Diagnosis) {
	// A driver reports a little less than the GPU's nominal memory.
	const reported = 0.88
	has, err := d.Facts.Limit.Float64()
	if err != nil {
		return
	}
	if wanted, _ := d.Facts.Requested.Float64(); wanted > has {
		d.Remedy = "one allocation is larger than the whole GPU, so allocator settings cannot help: shrink the input or the batch"
		has = wanted
	}
	models := slices.DeleteFunc(slices.Clone(e.Catalog.Accelerators()), func(a *offering.Accelerator) bool {
		return a.TPU || a.End.Passed(e.Day) || a.MemoryGiB*reported <= has
	})
	slices.SortStableFunc(models, func(a, b *offering.Accelerator) int { return cmp.Compare(a.MemoryGiB, b.MemoryGiB) })
	var larger []string
	for _, model := range models[:min(3, len(models))] {
		larger = append(larger, fmt.Sprintf("%s (%s GiB)", model, prose.Number(model.MemoryGiB)))
	}
	if len(larger) > 0 {
		d.also("or move to %s", prose.Or(larger))
	}
}

func (e *Explainer) adviseAccess(d *Diagnosis) {
	f := &d.Facts
	switch {
	case d.Signature == apiSignature:
		d.Command = f.fill("gcloud services enable {api} --project={project}")
		if e.isAccountOf(f) && slices.Contains(e.Account.APIs.V, f.API) {
			d.also("the account file lists it as enabled, so the call may have been charged to another project")
		}
	case f.Permission != "":
		if role := roleFor(f.Permission); role != "" {
			member := "user:"
			if f.Principal == "" || strings.HasSuffix(f.Principal, "gserviceaccount.com") {
				member = "serviceAccount:"
			}
			d.Command = f.fill("gcloud projects add-iam-policy-binding {project} --member=" + member + "{principal} --role=" + role)
		}
		if e.isAccountOf(f) && slices.Contains(e.Account.Permissions.V, f.Permission) {
			d.also("the account file says that you hold it, so it is the job's own account that lacks it")
		}
	}
}

// isAccountOf is false only if the text names another project. A project's number cannot be compared with its id.
func (e *Explainer) isAccountOf(f *Facts) bool {
	return !e.Account.Project.Known() || f.Project == "" || f.Project == e.Account.Project.V || isDigit(f.Project[0])
}

// roleFor returns a narrow predefined role that holds a permission, or "".
func roleFor(permission string) string {
	for _, row := range [][2]string{
		{"storage.objects.get", "storage.objectViewer"}, {"storage.objects.list", "storage.objectViewer"},
		{"storage.objects.create", "storage.objectUser"}, {"storage.objects.delete", "storage.objectUser"},
		{"iam.serviceAccounts.actAs", "iam.serviceAccountUser"}, {"iam.serviceAccounts.getAccessToken", "iam.serviceAccountTokenCreator"},
		{"batch.jobs.", "batch.jobsEditor"}, {"batch.states.report", "batch.agentReporter"},
		{"aiplatform.customJobs.", "aiplatform.user"}, {"dataflow.jobs.", "dataflow.developer"}, {"dataflow.workItems.", "dataflow.worker"},
		{"compute.instances.create", "compute.instanceAdmin.v1"}, {"compute.subnetworks.use", "compute.networkUser"},
		{"artifactregistry.repositories.downloadArtifacts", "artifactregistry.reader"}, {"logging.logEntries.create", "logging.logWriter"},
		{"secretmanager.versions.access", "secretmanager.secretAccessor"}, {"serviceusage.services.use", "serviceusage.serviceUsageConsumer"},
		{"bigquery.jobs.create", "bigquery.jobUser"}, {"tpu.nodes.", "tpu.admin"},
	} {
		if permission == row[0] || strings.HasSuffix(row[0], ".") && strings.HasPrefix(permission, row[0]) {
			return "roles/" + row[1]
		}
	}
	return ""
}
