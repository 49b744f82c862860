package instance

import (
	"cmp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var instanceGrammar = command.Grammar{
	Values: `zone machine-type custom-cpu custom-memory custom-vm-type boot-disk-size boot-disk-type boot-disk-device-name image image-family image-project
		labels tags maintenance-policy on-host-maintenance provisioning-model instance-termination-action max-run-duration network subnet address
		service-account scopes metadata metadata-from-file min-cpu-platform reservation reservation-affinity source-instance-template
		source-machine-image source-snapshot container-image description hostname` + gcloud.Values,
	Switches: `preemptible custom-extensions no-address no-scopes no-service-account boot-disk-auto-delete can-ip-forward deletion-protection restart-on-failure
		shielded-secure-boot shielded-vtpm shielded-integrity-monitoring enable-display-device enable-nested-virtualization confidential-compute` + gcloud.Switches,
	Repeated: "accelerator local-ssd create-disk disk network-interface",
}

// readCommand reads the command as the Instance resource that it inserts.
func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(instanceGrammar)
	f, empty := p.Flags, source.NewMap(l.At)
	if len(p.Positional) == 0 && !l.Open {
		l.Fail(job.MissingField, l.At, "the command is refused without the VM's name", "add one")
	}
	if region, _ := l.In.Catalog.Locate(f.Get("zone").String()); region != nil && region.Name == f.Get("zone").Text {
		l.Fail(job.BadValue, f.Get("zone").At, region.Name+" is a region, and a VM needs a zone", "use "+prose.Or(region.ZoneNames(region.Usual)))
	}
	if family := f.Get("image-family"); catalog.In(l.In.Catalog).BootImage(family.String()).Prefix != "" && !f.Has("image-project") && !l.Open {
		l.Doubt(job.MissingField, family.At, "without --image-project, the family is looked for in your own project", "add the project that publishes it, such as debian-cloud")
	}
	l.Exclusive(f, "machine-type", "custom-cpu")
	l.Exclusive(f, "image", "image-family")
	l.Exclusive(f, "scopes", "no-scopes")
	if f.Has("custom-cpu", "custom-memory") {
		l.Require(f, "custom-cpu", "custom-memory")
	}
	root := empty.With("name", command.Nodes(p.Positional)).With("zone", f.Get("zone")).With("machineType", instanceMachine(l, f)).
		With("labels", command.Pairs(gcloud.List(p.Words["labels"]...))).With("tags.items", command.Nodes(gcloud.List(p.Words["tags"]...))).
		With("scheduling.preemptible", f.Get("preemptible")).With("scheduling.provisioningModel", f.Get("provisioning-model")).
		With("scheduling.onHostMaintenance", cmp.Or(f.Get("maintenance-policy"), f.Get("on-host-maintenance"))).
		With("reservationAffinity.values", f.Get("reservation")).
		With("sourceInstanceTemplate", cmp.Or(f.Get("source-instance-template"), f.Get("source-machine-image"))).
		With("serviceAccounts.email", f.Get("service-account")).With("serviceAccounts.scopes", cmp.Or(command.Nodes(gcloud.List(p.Words["scopes"]...)), f.Get("no-scopes"))).
		With("metadata", command.Pairs(gcloud.List(p.Words["metadata"]...))).With("containerImage", f.Get("container-image")).With("disks", instanceDisks(l, p))
	if l.Open && !root.Get("scheduling").Has("onHostMaintenance") {
		root = root.With("scheduling.onHostMaintenance", source.Text("${flags}", l.At))
	}
	if a := gcloud.Dicts(p.Words["accelerator"]).First(); a != nil {
		l.Keys(a, "--accelerator", "type", "count")
		root = root.With("guestAccelerators.acceleratorType", a.Get("type")).With("guestAccelerators.acceleratorCount", cmp.Or(a.Get("count"), source.Text("1", a.At)))
	}
	if script := l.Follow(command.Pairs(gcloud.List(p.Words["metadata-from-file"]...)).Get("startup-script"), "the start-up script", job.MissingInput, source.MaxOtherBytes); script != nil {
		root = root.With("metadata.startup-script", source.Text(script.Text, f.Get("metadata-from-file").At))
	}
	nic := gcloud.Dicts(p.Words["network-interface"]).First()
	root = root.With("networkInterfaces", empty.With("subnetwork", cmp.Or(f.Get("subnet"), nic.Get("subnet"))))
	if !f.Has("no-address") && !nic.Has("no-address") {
		root = root.With("networkInterfaces.accessConfigs", empty)
	}

	g := Read(l.Reader, l.Request(root))
	if machine := &g.Jobs[0].Pools[0].Options[0].Machine; !machine.Given() && !root.Has("sourceInstanceTemplate") {
		*machine = job.Value[string]{V: "n1-standard-1", At: l.At, Origin: job.Implied, Because: "gcloud's default", Flag: "--machine-type"}
	}
	l.ForgetDefaultMachine(g)
	return gcloud.Sends(l, g, f, "region")
}

func instanceMachine(l *command.Launch, f *source.Node) *source.Node {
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

func instanceDisks(l *command.Launch, p command.Parsed) *source.Node {
	f := p.Flags
	disk := func(kind, size, image *source.Node) *source.Node {
		return source.NewMap(l.At).With("initializeParams.diskType", kind).With("initializeParams.diskSizeGb", size).With("initializeParams.sourceImage", image)
	}
	disks := []*source.Node{disk(f.Get("boot-disk-type"), f.Get("boot-disk-size"), cmp.Or(f.Get("image"), f.Get("image-family"))).With("imageProject", f.Get("image-project"))}
	for _, d := range gcloud.Dicts(p.Words["create-disk"]).List() {
		created := disk(d.Get("type"), d.Get("size"), cmp.Or(d.Get("image"), d.Get("image-family"))).With("imageProject", d.Get("image-project"))
		if d.Get("boot").String() == "yes" {
			disks[0] = created
		} else {
			disks = append(disks, created)
		}
	}
	for _, d := range gcloud.Dicts(p.Words["local-ssd"]).List() {
		disks = append(disks, disk(source.Text(catalog.LocalSSD, d.At), cmp.Or(d.Get("size"), source.Text("375", d.At)), nil))
	}
	return source.NewList(disks...)
}
