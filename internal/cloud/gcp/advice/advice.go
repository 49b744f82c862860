// Package advice adds what Google's catalog and the user's project know to the diagnosis of a failure.
package advice

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Signatures whose advice comes from the catalog.
const (
	acceleratorHostSignature = "shape/accelerator-host"
	acceleratorSignature     = "shape/accelerator-count"
	bootImageSignature       = "retired/boot-image"
	apiSignature             = "access/api-disabled"
)

// Adviser implements explain.Adviser.
type Adviser struct{}

// knowledge is what the advice rests on.
type knowledge struct {
	catalog *catalog.Catalog
	project *gcpaccount.Project
}

// Advise implements explain.Adviser.
func (Adviser) Advise(d *explain.Diagnosis, known check.Facts) {
	k := knowledge{catalog.In(known.Catalog), gcpaccount.In(known.Accounts)}
	model := k.catalog.Accelerator(d.Facts.Accelerator)
	machine, _ := k.catalog.Machine(d.Facts.Machine)
	ofHardware := []explain.Cause{explain.Quota, explain.Capacity, explain.Location, explain.Shape, explain.Spec, explain.Retired}
	switch {
	case model != nil && model.End.Passed(known.Day) && slices.Contains(ofHardware, d.Cause):
		k.adviseRetired(d, model)
	case d.Cause == explain.Quota:
		k.adviseQuota(d)
	case d.Cause == explain.Access:
		k.adviseAccess(d)
	case d.Cause == explain.Location && k.adviseSpelling(d, model):
	case d.Cause == explain.Location, d.Cause == explain.Capacity:
		k.adviseZones(d, model, machine)
	case (d.Signature == acceleratorHostSignature || d.Signature == acceleratorSignature) && model != nil && len(model.Families) > 0:
		d.Also("%s goes with %s machines, %s to a machine", model, strings.ToUpper(prose.Or(model.Families)), prose.Choices(model.Counts))
	case d.Signature == bootImageSignature:
		if image := k.catalog.BootImage(d.Facts.Subject); image.Successor != "" {
			d.Also("its support ended on %s, and %s follows it", image.End, image.Successor)
		}
	}
}

func (k knowledge) adviseRetired(d *explain.Diagnosis, model *offering.Accelerator) {
	var successors []string
	for _, name := range model.Successors {
		next := k.catalog.Accelerator(name)
		spelling := next.String()
		if strings.HasPrefix(d.Facts.Accelerator, "NVIDIA_") {
			spelling = next.Names[catalog.VertexName]
		} else if strings.HasPrefix(d.Facts.Accelerator, "nvidia-") {
			spelling = next.Names[catalog.ComputeName]
		}
		successors = append(successors, fmt.Sprintf("%s on a %s machine", spelling, strings.ToUpper(next.Families[0])))
	}
	withdrawn := fmt.Sprintf("the %s was withdrawn on %s", model, model.End)
	d.Action, d.Transient, d.Remedy = explain.GiveUp, false, "use "+prose.Or(successors)
	if d.Cause != explain.Location && d.Signature != acceleratorHostSignature {
		d.Remedy = withdrawn + ", so no quota or zone can supply it now: " + d.Remedy
		if d.Cause == explain.Quota {
			d.Also("that needs quota of its own, which new projects are often refused")
		}
		return
	}
	d.Cause, d.Summary = explain.Retired, withdrawn+", so no machine type or zone has it"
}

// adviseSpelling reports whether what is missing from a zone exists nowhere, because its name is wrong.
func (k knowledge) adviseSpelling(d *explain.Diagnosis, model *offering.Accelerator) bool {
	written, meant := cmp.Or(d.Facts.Accelerator, d.Facts.Machine), ""
	_, err := k.catalog.Machine(written)
	isGPU := model != nil && !model.TPU && strings.HasPrefix(strings.ToLower(written), "nvidia-")
	switch {
	case isGPU && !strings.HasPrefix(written, model.Names[catalog.ComputeName]):
		meant = model.Names[catalog.ComputeName]
	case d.Facts.Accelerator == "" && written != "" && errors.Is(err, offering.ErrNoSuchMachine) && !strings.Contains(written, "custom"):
		meant = suggest.Closest(written, offering.MachineNames(k.catalog.Machines()))
	}
	if meant != "" {
		d.Cause, d.Action, d.Summary, d.Remedy = explain.Spec, explain.GiveUp, "no zone has anything called "+written, "write "+meant
	}
	return meant != ""
}

// adviseZones names the nearest other zones that offer the hardware.
func (k knowledge) adviseZones(d *explain.Diagnosis, model *offering.Accelerator, machine *offering.Machine) {
	const most = 6
	presence := func(r *offering.Region) offering.Presence { return k.catalog.AcceleratorPresence(model, r) }
	var name string
	switch {
	case model != nil:
		name = model.String()
	case machine != nil:
		name = machine.Name
		presence = func(r *offering.Region) offering.Presence { return k.catalog.Presence(k.catalog.Bare(machine), r) }
	case d.Cause == explain.Capacity && d.Facts.Zone != "" && !strings.Contains(d.Signature, "tpu"):
		if region, zone := k.catalog.Locate(d.Facts.Zone); region != nil {
			d.Also("the region's other zones are %s", prose.And(region.ZoneNames(region.Usual&^zone)))
		}
		return
	default:
		return
	}
	regions := slices.Clone(k.catalog.Regions())
	home, failed := k.catalog.Locate(cmp.Or(d.Facts.Zone, d.Facts.Region))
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
		d.Also("%s is offered in %s", name, prose.Some(zones, most))
	default:
		d.Also("the nearest other zones with %s are %s", name, prose.And(zones[:min(most, len(zones))]))
	}
}

func (k knowledge) adviseAccess(d *explain.Diagnosis) {
	f := &d.Facts
	switch {
	case d.Signature == apiSignature:
		d.Command = f.Fill("gcloud services enable {api} --project={project}")
		if k.project.Is(f.Project) && slices.Contains(k.project.APIs.V, f.API) {
			d.Also("the account file lists it as enabled, so the call may have been charged to another project")
		}
	case f.Permission != "":
		if role := roleFor(f.Permission); role != "" {
			member := "user:"
			if f.Principal == "" || strings.HasSuffix(f.Principal, "gserviceaccount.com") {
				member = "serviceAccount:"
			}
			d.Command = f.Fill("gcloud projects add-iam-policy-binding {project} --member=" + member + "{principal} --role=" + role)
		}
		if k.project.Is(f.Project) && slices.Contains(k.project.Permissions.V, f.Permission) {
			d.Also("the account file says that you hold it, so it is the job's own account that lacks it")
		}
	}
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
