package check

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/dsub"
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
		ID: "input/mount", Summary: "a Batch volume cannot be mounted",
		Detail: "Its mountPath is absolute, a bucket is named without gs://, and a deviceName is that of one of the machine's disks.",
		Job:    mounts,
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
	}, {
		ID: "access/scopes", Summary: "the VM's scopes do not let it write to a bucket",
		Detail: "A VM's default scopes make Cloud Storage read-only, whatever roles its account has.",
		Job:    scopes,
	}, {
		ID: "cost/spot-without-retries", Summary: "a Spot task is not retried",
		Detail: "Batch does not retry by default, so one pre-emption fails the job after it has been paid for.",
		Job:    spotWithoutRetries,
	}, {
		ID: "cost/idle-gpu", Summary: "a pod selects a GPU node and asks for no GPU",
		Detail: "It gets none, and does not tolerate the node's taint.",
		Job:    idleGPU,
	}}
}

var bucketName = lazyregexp.New(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

func buckets(p *Pass, j *job.Job) {
	mustBeURL := p.find(j, paths{
		job.VertexFormat:   "jobSpec.baseOutputDirectory.outputUriPrefix " + vertexPool + ".pythonPackageSpec.packageUris",
		job.DataflowFormat: "temp_location staging_location", job.MLEngineFormat: "trainingInput.jobDir", job.GonogoFormat: "staging",
	})
	for _, n := range mustBeURL {
		if !strings.HasPrefix(n.Text, "gs://") && !strings.HasPrefix(n.Text, "/gcs/") && j.Engine != job.Local && !j.Engine.IsCluster() && n.Text != "" {
			// Beam falls back on its other location, or on a bucket of its own.
			p.Report(ErrorIf(j.Engine != job.Dataflow), n.At, "%s takes only a gs:// path here, not %s", p.taker(j), n.Describe()).WithRemedy("write gs://BUCKET/PATH")
		}
	}
	urls := slices.Concat(j.Inputs, j.Outputs)
	for _, n := range append(mustBeURL, p.find(j, paths{job.SkyPilotFormat: "file_mounts.* file_mounts.*.source", job.DataflowFormat: "input output template_location"})...) {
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

func mounts(p *Pass, j *job.Job) {
	disks := slices.Concat(j.Native.Find(batchPolicy+".disks.deviceName"), j.Native.Find("allocationPolicy.instanceFlexibilityPolicy.instanceSelections.*.disks.deviceName"))
	for _, volume := range p.in(j, job.BatchFormat, batchTask+".volumes") {
		if remote := volume.Get("gcs", "remotePath"); strings.HasPrefix(remote.String(), "gs://") {
			f := p.Fail(remote.At, "remotePath is a bucket's name without gs://, so the mount fails")
			f.WithRemedy("remove gs://")
			f.AddFix("remove gs://", remote.At.Replace("gs://", ""))
		}
		if mount := volume.Get("mountPath"); mount.String() != "" && mount.Text[0] != '/' && !field.IsPlaceholder(mount) {
			p.Fail(mount.At, "mountPath must be absolute, so the mount fails").WithRemedy("use a path under /mnt/disks")
		}
		device := volume.Get("deviceName")
		matches := func(disk *source.Node) bool { return disk.Text == device.Text || field.IsPlaceholder(disk) }
		if device != nil && !field.IsPlaceholder(device) && !j.Pools[0].Options[0].Elsewhere.Given() && !slices.ContainsFunc(disks, matches) {
			p.Fail(device.At, "no disk of the machine has the deviceName %s, so the job is refused", device.Text).WithRemedy("add it under the policy's disks")
		}
	}
}

func privateMachine(p *Pass, j *job.Job) {
	if p.Group.PublicIP.Or(true) || j.Service == "" {
		return
	}
	for _, image := range p.images(j) {
		if host := registry(image.V); !strings.HasSuffix(host, "gcr.io") && !strings.HasSuffix(host, "pkg.dev") {
			f := p.Warn(image.At, "the machine has no external address, so it cannot pull from %s unless its subnet has NAT", host)
			if f.WithRemedy("copy the image into Artifact Registry"); p.Group.Via == job.ViaDsub {
				f.Severity, f.Message = Error, "with --use-private-address, dsub refuses an image from "+host
			}
			if p.Group.File.Name == dsub.Line { // scripts search for dsub's own words
				f.Message = "--use-private-address must specify a --image with a gcr.io or pkg.dev host"
			}
		}
	}
	for _, n := range p.in(j, job.DataflowFormat, "requirements_file setup_file") {
		p.Warn(n.At, "the workers have no external address, so what is not staged cannot come from PyPI unless their subnet has NAT, and they retry without end").
			WithRemedy("put the dependencies into a custom container")
	}
}

var (
	subnetRegion  = lazyregexp.New(`(?:^|/)regions/([a-z0-9-]+)/subnetworks/`)
	vertexNetwork = lazyregexp.New(`^projects/\d+/global/networks/[^/]+$`)
)

func networkNames(p *Pass, j *job.Job) {
	for _, n := range p.in(j, job.VertexFormat, "jobSpec.network") {
		if n.Text != "" && !vertexNetwork().MatchString(n.Text) {
			p.Fail(n.At, "Vertex AI takes a network only as projects/NUMBER/global/networks/NAME").WithRemedy("use the project's number, not its id")
		}
	}
	for _, n := range p.find(j, paths{
		job.BatchFormat: "allocationPolicy.network.networkInterfaces.subnetwork", job.InstanceFormat: "networkInterfaces.subnetwork",
		job.DataflowFormat: "subnetwork", job.GonogoFormat: "subnetwork",
	}) {
		places := p.Catalog.Resolve(p.Day, p.Group, j, j.Pools[0], j.Pools[0].Options[0]).Places
		switch match := subnetRegion().FindStringSubmatch(n.Text); {
		case j.Service == "" || n.Text == "":
		case match == nil && (p.Group.Format == job.DataflowFormat || p.Group.Format == job.BatchFormat):
			p.Fail(n.At, "%s takes a subnetwork only as a path", p.taker(j)).WithRemedy("write regions/REGION/subnetworks/%s", path.Base(n.Text))
		case match != nil && len(places) > 0 && !slices.ContainsFunc(places, func(place offering.Place) bool { return place.Region.Name == match[1] }):
			p.Fail(n.At, "the subnetwork is in %s and the machines in %s, so they cannot be created", match[1], places[0].Region.Name).WithRemedy("use a subnetwork of their region")
		}
	}
}

func serviceAccount(p *Pass, j *job.Job) {
	account := p.Group.ServiceAccount
	if j == p.Group.Jobs[0] && j.Service != "" && account.Known() && account.V != "" && account.V != "default" &&
		!strings.Contains(account.V, "@") && !field.IsPlaceholder(source.Text(account.V, account.At)) {
		p.Fail(account.At, "%s takes a service account only by its e-mail address", p.taker(j)).WithRemedy("write %s@%s.iam.gserviceaccount.com", account.V, p.Group.Project.Or(p.Account.Project.Or("PROJECT")))
	}
}

var uploads = lazyregexp.New(`(?m)(gsutil|gcloud\s+storage)\s+(-\S+\s+)*(cp|rsync|mv)\s[^;&|\n]*\s["']?gs://\S+\s*($|[;&|])`)

func scopes(p *Pass, j *job.Job) {
	if p.Group.Format != job.InstanceFormat || j.Pools[0].Options[0].Elsewhere.Given() || !uploads().MatchString(j.Script.V) || strings.Contains(j.Script.V, "gcloud auth") {
		return
	}
	granted := j.Native.Find("serviceAccounts.scopes")
	canWrite := slices.ContainsFunc(granted, func(n *source.Node) bool {
		return field.IsPlaceholder(n) || slices.Contains(strings.Fields("cloud-platform storage-rw storage-full devstorage.read_write devstorage.full_control"), path.Base(n.Text))
	})
	if !canWrite {
		f := p.Fail(j.Script.At, "the start-up script writes to a bucket, and the VM's scopes only allow reading, so the write is denied")
		if f.WithRemedy("add --scopes=cloud-platform"); len(granted) == 0 && p.Group.Via == job.ViaGcloud {
			f.AddFix("add --scopes=default,storage-rw", j.At.Append(" --scopes=default,storage-rw"))
		}
	}
}

func spotWithoutRetries(p *Pass, j *job.Job) {
	res := j.Pools[0].Options[0]
	if p.Group.Format != job.BatchFormat || res.Purchase() != job.Spot || j.Retries.Given() {
		return
	}
	f := p.Warn(res.Mode.At, "the tasks run on Spot VMs with no retries, so one pre-emption fails the job")
	if f.WithRemedy("set maxRetryCount"); p.Group.Via == job.ViaDsub {
		f.WithRemedy("add --retries and --wait")
	}
}

func idleGPU(p *Pass, j *job.Job) {
	for _, pod := range p.in(j, job.KubernetesFormat, podSpec) {
		selector := pod.Get("nodeSelector", "cloud.google.com/gke-accelerator")
		asks := slices.ContainsFunc(pod.Find("containers.resources.*"), func(n *source.Node) bool { return n.Has("nvidia.com/gpu") || n.Has("name") })
		if selector != nil && !asks {
			p.Warn(selector.At, "no container asks for a GPU, so the pod gets none, and may never be scheduled on such a node").WithRemedy("add nvidia.com/gpu under resources.limits")
		}
	}
}
