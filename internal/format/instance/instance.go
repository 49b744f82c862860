// Package instance reads a request for a Compute Engine VM.
package instance

import (
	"cmp"
	"path"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the format's name in results.
const Name job.Format = "instance"

// Format returns Compute Engine's instance, which is read from a command or an audit log.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Compute Engine",
			Paths: job.NativePaths{Labels: "labels", Subnetworks: "networkInterfaces.subnetwork"},
		},
		Rules:   rules(),
		Convert: convert.FormatPart{Structural: []string{"kind"}},
		Commands: []command.Program{{
			Names: []string{"gcloud compute instances create", "gcloud compute instances create-with-container"},
			Read:  readCommand,
		}},
	}
}

// Engine is the name of Compute Engine as an engine.
const Engine job.Engine = "compute"

// Kind returns Compute Engine, whose requests are only checked.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Engine,
		Supports: job.Support{
			Title: "Compute Engine", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Compute,
			Format: Name, ConvertsTo: gcpbatch.Name,
		},
	}
}

// Read returns the Instance resource as a group of one. Several names are as many nodes.
func Read(r *field.Reader, in *field.Input) *job.Group {
	root := in.Root
	j := &job.Job{Name: in.JobName(root.Get("name").First().String()), At: root.At, Native: root, Engine: Engine}
	r.Job = j.Name
	accelerator := root.Get("guestAccelerators").First()
	res := &job.Resources{
		At: root.At, Naming: catalog.ComputeName, Machine: r.Name(root, "machineType"), Mode: mode(r, root),
		Accelerator: r.Name(accelerator, "acceleratorType"), Count: r.Quantity(accelerator, "acceleratorCount"),
	}
	if zone := r.Name(root, "zone"); zone.Given() {
		res.Locations = []job.Value[string]{job.Convert(zone, path.Base)}
	} else if _, rest, ok := strings.Cut(res.Machine.V, "zones/"); ok {
		res.Locations = []job.Value[string]{job.Write(strings.Split(rest, "/")[0], res.Machine.At)}
	}
	if template := root.Get("sourceInstanceTemplate"); template != nil {
		res.Elsewhere = job.Write("the template or machine image "+template.Text, template.At)
	}
	for _, disk := range root.Get("disks").List() {
		params := disk.Get("initializeParams")
		res.Disks = append(res.Disks, job.Disk{
			Type: job.Convert(r.Name(params, "diskType"), path.Base).Else(job.Imply("pd-standard", disk.At, "the default disk")),
			GiB:  field.Get(r, params, "diskSizeGb", unit.GiB).Else(job.Imply(10.0, disk.At, "the default disk")),
		})
	}
	j.Script = r.Text(root.Get("metadata"), "startup-script")
	j.Image = r.Name(root, "containerImage")
	j.Pools = []*job.Pool{{Nodes: job.Imply(max(len(root.Get("name").List()), 1), root.At, "the names"), Options: []*job.Resources{res}}}

	g := &job.Group{Name: j.Name, Jobs: []*job.Job{j}, ServiceAccount: r.Name(root.Get("serviceAccounts").First(), "email")}
	if nic := root.Get("networkInterfaces").First(); nic != nil && !nic.Has("accessConfigs") {
		g.PublicIP = job.Write(false, nic.At)
	}
	return g
}

func mode(r *field.Reader, root *source.Node) job.Value[job.Mode] {
	scheduling := root.Get("scheduling")
	if spot := r.Spot(scheduling, "preemptible"); spot.V == job.Spot {
		return spot
	}
	if reservation := root.Get("reservationAffinity", "values"); reservation != nil {
		return job.Write(job.Reservation, reservation.At)
	}
	model := field.Get(r, scheduling, "provisioningModel", field.OneOf("FLEX_START", "RESERVATION_BOUND", "SPOT", "STANDARD"))
	return job.Convert(model, gcloud.Mode)
}

var grammar = command.Grammar{
	Values: `zone machine-type custom-cpu custom-memory custom-vm-type boot-disk-size boot-disk-type boot-disk-device-name
		image image-family image-project labels tags maintenance-policy on-host-maintenance provisioning-model
		instance-termination-action max-run-duration network subnet address service-account scopes metadata metadata-from-file
		min-cpu-platform reservation reservation-affinity source-instance-template source-machine-image source-snapshot
		container-image description hostname` + gcloud.Values,
	Switches: `preemptible custom-extensions no-address no-scopes no-service-account boot-disk-auto-delete can-ip-forward
		deletion-protection restart-on-failure shielded-secure-boot shielded-vtpm shielded-integrity-monitoring
		enable-display-device enable-nested-virtualization confidential-compute` + gcloud.Switches,
	Repeated: "accelerator local-ssd create-disk disk network-interface",
}

// readCommand reads the command as the Instance resource that it inserts.
func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(grammar)
	checkUsage(l, p)
	root := resource(l, p)
	g := Read(l.Reader, l.Request(root))
	if machine := &g.Jobs[0].Pools[0].Options[0].Machine; !machine.Given() && !root.Has("sourceInstanceTemplate") {
		*machine = job.Value[string]{V: "n1-standard-1", At: l.At, Origin: job.Implied, Because: "gcloud's default", Flag: "--machine-type"}
	}
	l.ForgetDefaultMachine(g)
	return gcloud.Sends(l, g, p.Flags, "region")
}

func checkUsage(l *command.Launch, p command.Parsed) {
	f := p.Flags
	if len(p.Positional) == 0 && !l.Open {
		l.Fail(job.MissingField, l.At, "the command is refused without the VM's name", "add one")
	}
	zone := f.Get("zone")
	if region, _ := l.In.Catalog.Locate(zone.String()); region != nil && region.Name == zone.Text {
		l.Fail(job.BadValue, zone.At, region.Name+" is a region, and a VM needs a zone", "use "+prose.Or(region.ZoneNames(region.Usual)))
	}
	family := f.Get("image-family")
	isPublic := catalog.In(l.In.Catalog).BootImage(family.String()).Prefix != ""
	if isPublic && !f.Has("image-project") && !l.Open {
		l.Doubt(job.MissingField, family.At, "without --image-project, the family is looked for in your own project",
			"add the project that publishes it, such as debian-cloud")
	}
	l.Exclusive(f, "machine-type", "custom-cpu")
	l.Exclusive(f, "image", "image-family")
	l.Exclusive(f, "scopes", "no-scopes")
	if f.Has("custom-cpu", "custom-memory") {
		l.Require(f, "custom-cpu", "custom-memory")
	}
}

func resource(l *command.Launch, p command.Parsed) *source.Node {
	f, empty := p.Flags, source.NewMap(l.At)
	// Of two flags for one field, the later counts.
	root := command.Overlay(empty, f, `zone=zone scheduling.preemptible=preemptible scheduling.provisioningModel=provisioning-model
		scheduling.onHostMaintenance=on-host-maintenance scheduling.onHostMaintenance=maintenance-policy
		sourceInstanceTemplate=source-machine-image sourceInstanceTemplate=source-instance-template
		reservationAffinity.values=reservation serviceAccounts.email=service-account containerImage=container-image`)
	root = root.With("name", command.Nodes(p.Positional)).With("machineType", machineType(l, f)).With("disks", attachedDisks(l, p)).
		With("labels", gcloud.Dict(p, "labels")).With("tags.items", gcloud.List(p, "tags")).With("metadata", gcloud.Dict(p, "metadata")).
		With("serviceAccounts.scopes", cmp.Or(gcloud.List(p, "scopes"), f.Get("no-scopes")))
	if l.Open && !root.Get("scheduling").Has("onHostMaintenance") {
		root = root.With("scheduling.onHostMaintenance", source.Text("${flags}", l.At))
	}
	if a := gcloud.Dicts(p, "accelerator").First(); a != nil {
		l.Keys(a, "--accelerator", "type", "count")
		count := cmp.Or(a.Get("count"), source.Text("1", a.At))
		root = root.With("guestAccelerators.acceleratorType", a.Get("type")).With("guestAccelerators.acceleratorCount", count)
	}
	scriptName := gcloud.Dict(p, "metadata-from-file").Get("startup-script")
	if script := l.Follow(scriptName, "the start-up script", job.MissingInput, source.MaxOtherBytes); script != nil {
		root = root.With("metadata.startup-script", source.Text(script.Text, f.Get("metadata-from-file").At))
	}
	nic := gcloud.Dicts(p, "network-interface").First()
	root = root.With("networkInterfaces", empty.With("subnetwork", cmp.Or(f.Get("subnet"), nic.Get("subnet"))))
	if !f.Has("no-address") && !nic.Has("no-address") {
		root = root.With("networkInterfaces.accessConfigs", empty)
	}
	return root
}

func machineType(l *command.Launch, f *source.Node) *source.Node {
	cpus, memory := f.Get("custom-cpu"), field.Get(l.Reader, f, "custom-memory", unit.GiB)
	switch {
	case cpus == nil:
		return f.Get("machine-type")
	case !memory.Known():
		return source.Text("${machine}", cpus.At)
	}
	family, size := cmp.Or(f.Get("custom-vm-type").String(), "n1"), cpus.Text
	if base, shared, ok := strings.Cut(family, "-"); ok {
		family, size = base, shared
	}
	name := family + "-custom-" + size + "-" + prose.Number(memory.V*1024)
	if f.Has("custom-extensions") {
		name += "-ext"
	}
	return source.Text(name, cpus.At)
}

func attachedDisks(l *command.Launch, p command.Parsed) *source.Node {
	disk := func(from *source.Node, prefix string) *source.Node {
		return command.Overlay(source.NewMap(l.At), from, "initializeParams.diskType="+prefix+"type initializeParams.diskSizeGb="+prefix+"size "+
			"initializeParams.sourceImage=image-family initializeParams.sourceImage=image imageProject=image-project")
	}
	disks := []*source.Node{disk(p.Flags, "boot-disk-")}
	for _, d := range gcloud.Dicts(p, "create-disk").List() {
		created := disk(d, "")
		if d.Get("boot").String() == "yes" {
			disks[0] = created
		} else {
			disks = append(disks, created)
		}
	}
	for _, d := range gcloud.Dicts(p, "local-ssd").List() {
		size := cmp.Or(d.Get("size"), source.Text("375", d.At))
		disks = append(disks, disk(source.NewMap(d.At).With("type", source.Text(catalog.LocalSSD, d.At)).With("size", size), ""))
	}
	return source.NewList(disks...)
}
