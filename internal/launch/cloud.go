package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// VertexPremium is what Vertex AI is reported to charge over Compute Engine's prices. A budget errs on the safe side.
const VertexPremium = 1.15

func toCloud(spec *engine.JobSpec, g *job.Group, j *job.Job, project string) (err error) {
	c := &engine.Cloud{
		Project: project, Staging: g.Staging.V, ServiceAccount: g.ServiceAccount.V, Network: g.Network.V, Subnetwork: g.Subnetwork.V,
		PrivateIP: !g.PublicIP.Or(true), Labels: byName(g.Labels),
	}
	spec.Job.Cloud, spec.Slots = c, j.Width()
	if c.Staging == "" && !j.Template.Given() {
		// A project of a domain is written example.com:name, and a bucket's name may not start with goog.
		c.Staging, c.OwnBucket = "gs://gonogo-"+strings.NewReplacer(":", "-", ".", "-", "google", "g").Replace(project), true
	}
	switch {
	case j.Engine == job.Dataflow:
		return toDataflow(spec, g, j)
	case g.Via == job.ViaDsub:
		tasks.ToCloud(spec, g, j)
		return nil
	case g.Format == job.SkyPilotFormat:
		return skyPilotToCloud(&spec.Job, j.Native, g.File)
	case (g.Format == job.BatchFormat || g.Format == job.VertexFormat) && string(g.Format) != string(j.Engine):
		return fmt.Errorf("a %s request cannot be sent to %s as it is; `gonogo convert` turns it into a job file", g.Format, j.Engine)
	case g.Format == job.BatchFormat:
		c.Native, err = apischema.Encode(j.Native.Without("jobId", "name", "uid", "status", "createTime", "updateTime"), "batch", "Job")
	case g.Format == job.VertexFormat:
		c.Native, err = vertexRequest(j.Native.Without("name", "state", "error", "createTime", "startTime", "endTime", "updateTime"))
	case g.Format != job.GonogoFormat:
		return errors.New("a " + string(g.Format) + " request cannot be sent as it is; `gonogo convert` turns it into a job file")
	default:
		return nil
	}
	// The service runs its own request, with its retries and its time limits.
	turns := (j.TaskCount() + j.Width() - 1) / j.Width() * (1 + j.Retries.V)
	var own time.Duration
	for _, n := range slices.Concat(j.Native.Find("taskGroups.taskSpec.maxRunDuration"), j.Native.Find("jobSpec.scheduling.timeout")) {
		own, _ = time.ParseDuration(n.Text) // the service refuses one that is malformed
	}
	*spec = engine.JobSpec{Job: engine.TaskSpec{Name: j.Name, Tasks: 1, Cloud: c}, Slots: 1, Stall: spec.Stall, Turns: turns, OwnTimeout: own}
	return err
}

func vertexRequest(n *source.Node) ([]byte, error) {
	if n.Has("studySpec") {
		return apischema.Encode(n.Without("jobSpec", "trials").With("trialJobSpec", n.Get("jobSpec")), "vertex", "HyperparameterTuningJob")
	}
	return apischema.Encode(n, "vertex", "CustomJob")
}

// placement returns one job's part of a group's placement. whole is for a request that counts as one task.
func placement(c *catalog.Catalog, placed plan.Placement, j *job.Job, whole bool) engine.Placement {
	var p engine.Placement
	for _, choice := range placed.Choices {
		if choice.Request.Job != j {
			continue
		}
		if p.Region == "" {
			p = describe(c, choice)
		}
		machines := choice.Machines
		share := float64(machines)
		if !whole {
			share /= float64(j.Width())
		}
		if j.Engine == job.Vertex {
			share *= VertexPremium
		}
		onDemand, _ := c.Price(choice.Shape, choice.Region, job.OnDemand)
		p.Rate, p.OnDemandRate = p.Rate+choice.Price.Hourly*share, p.OnDemandRate+max(onDemand.Hourly, choice.Price.Hourly)*share
	}
	// A rate that was written for a rehearsal must not stretch the budget here.
	p.Rate, p.OnDemandRate = max(p.Rate, j.Rate.V), max(p.OnDemandRate, j.Rate.V)
	return p
}

func describe(c *catalog.Catalog, choice plan.Choice) engine.Placement {
	r, m, disk := choice.Request, choice.Machine, offer.Disks(choice.Offering)[0]
	p := engine.Placement{
		Region: choice.Region.Name, Machine: m.Name, VCPUs: float64(m.VCPUs), MemoryGiB: m.MemoryGiB, Mode: r.Purchase(), DiskType: disk.Type.V, DiskGiB: disk.GiB.V,
		Nodes: r.Pool.NodeCount(), TasksPerMachine: offer.NewQuery(r).TasksPerMachine(m), Parallelism: r.Job.Width(),
	}
	if len(r.Disks) > 0 && r.Disks[0].Type.V == catalog.LocalSSD {
		p.DiskType, p.DiskGiB = catalog.LocalSSD, r.Disks[0].GiB.V // no machine boots from it, which is for the service to say
	}
	if choice.Zones != choice.Region.Usual {
		p.Zones = choice.Region.ZoneNames(choice.Zones)
	}
	a := choice.Accelerator
	if a == nil {
		return p
	}
	p.Accelerator, p.Count, p.Attached = a.Names[catalog.ComputeName], choice.Count, a.Attachable
	if r.Job.Engine != job.Vertex {
		return p
	}
	if p.Accelerator = a.Names[catalog.VertexName]; m == catalog.CloudTPU {
		p.Count *= c.CoresPerChip(a)
	}
	for _, slice := range c.SlicesOf(a, int(r.Number)) {
		if a.TPU && slice.Machine == m.Name && m != catalog.CloudTPU {
			p.Topology = slice.Topology
		}
	}
	return p
}
