package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

func (p *Pass) NotChecked(area, format string, args ...any) {
	if u := (Unchecked{area, fmt.Sprintf(format, args...)}); !slices.Contains(p.unchecked, u) {
		p.unchecked = append(p.unchecked, u)
	}
}

// listUnchecked says what no rule could judge, so that silence never passes for approval.
func (p *Pass) listUnchecked() {
	for _, remark := range p.Group.Remarks {
		if remark.Kind == job.Placeholder {
			p.NotChecked("spec", "the values left as placeholders; check the file again once they are filled in")
		}
	}
	for _, pool := range p.pools {
		for _, a := range pool.alternatives {
			p.uncheckedHardware(a)
		}
	}
	if slices.ContainsFunc(p.pools, (*pool).mayUseGoogleCloud) && p.Group.Format != job.KubernetesFormat {
		p.uncheckedQuota()
		p.uncheckedAccess()
	}
	for _, j := range p.Group.Jobs {
		p.uncheckedWork(j)
	}
}

func (p *Pass) uncheckedHardware(a *alternative) {
	switch {
	case a.Elsewhere.Given():
		p.NotChecked("shape", "the machine, which %s defines", a.Elsewhere.V)
	case a.Cloud != job.GoogleCloud && a.Cloud != job.AnyCloud:
		p.NotChecked("shape", "the request to %s, beyond what the catalog has of its instance types; try `sky launch --dryrun`", a.Cloud)
	case a.Cloud == job.AnyCloud:
		p.NotChecked("shape", "clouds other than Google's, as the task names none; `infra: gcp` makes the verdict certain")
	case a.Job.Engine == job.Kubernetes:
	case !a.Complete() || !a.Resolved() && a.works():
		p.NotChecked("shape", "the hardware that is left open, is a placeholder or is not in the catalog")
	}
	sentByHand := p.Group.Format != job.GonogoFormat && p.Group.Format != job.SkyPilotFormat
	switch {
	case !a.OnGoogleCloud():
	case len(a.Named) == 0 && sentByHand:
		p.NotChecked("location", "the region, as the file names none; pass --region")
	case len(a.Named) > 0 && (a.Anywhere() || len(a.Places) == 0 && a.works()):
		p.NotChecked("location", "the region, which is left as a placeholder or is not in the catalog")
	case a.Job.Engine == job.Vertex && a.Model == nil && len(a.Named) > 0:
		p.NotChecked("location", "which regions Vertex AI has its CPU machines in; Compute Engine's list stood in for that")
	}
}

func (p *Pass) uncheckedQuota() {
	if p.Ignores(quotaLimitRule) {
		p.NotChecked("quota", "all of it, as %s is ignored", quotaLimitRule)
		return
	}
	if !p.Account.HasQuotas() {
		p.NotChecked("quota", "no quotas are known; run `gonogo account pull`, or pass --account with the output of `%s`", p.quotaCommand())
		return
	}
	var regions []string
	unknown := map[string][]string{}
	for _, line := range p.graded(quota.Unknown) {
		if line.Metric.Name == "" {
			p.NotChecked("quota", "that for %ss on %s, which has no name in the catalog", line.Uses[0].Resource, line.Uses[0].Offer.Machine.Name)
			continue
		}
		region := line.Uses[0].Offer.Region.Name
		if unknown[region] == nil {
			regions = append(regions, region)
		}
		unknown[region] = append(unknown[region], strings.TrimPrefix(line.Metric.String(), catalog.VertexMetricPrefix))
	}
	for _, region := range regions {
		p.NotChecked("quota", "%s for %s, which the account does not hold; add the output of `%s`", prose.And(unknown[region]), region, p.quotaCommand())
	}
	for _, pool := range p.pools {
		if _, isPlaced := p.choiceFor(pool.alternatives[0].Pool); pool.mayUseGoogleCloud() && !isPlaced {
			p.NotChecked("quota", "that of %s, whose machine is not settled", pool.job().Name)
		}
	}
}

func (p *Pass) quotaCommand() string {
	apis := entryTo(p.pools[0].job()).apis
	return "gcloud beta quotas info list --service=" + apis[len(apis)-1] + " --format=json"
}

func (p *Pass) uncheckedAccess() {
	var missing []string
	for key, known := range map[string]bool{"apis": p.Account.APIs.Known(), "billing": p.Account.Billing.Known(), "permissions": p.Account.Permissions.Known()} {
		if !known {
			missing = append(missing, key)
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		p.NotChecked("access", "the project's %s; `gonogo account pull` reads them", prose.And(missing))
	}
}

func (p *Pass) uncheckedWork(j *job.Job) {
	host, exists := p.host(j)
	res := j.Pools[0].Options[0]
	switch {
	case !exists && j.Engine.IsCluster():
		p.uncheckedCluster(j)
	case exists && host.AcceleratorUnsure && res.Accelerator.Given():
		p.NotChecked("fit", "the GPUs of this machine, which could not be counted; see `nvidia-smi`")
	case exists && host.MemoryGiB == 0 && res.Memory.Given():
		p.NotChecked("fit", "the memory of this machine, which could not be read")
	}
	if p.Live != nil && j.Engine != job.Local {
		return
	}
	if j.Image.Known() && !p.NoContainer && (j.Engine != job.Local || !p.Launching) {
		p.NotChecked("image", "that the image exists; `gonogo check --live` asks its registry")
	}
	if p.Live != nil {
		return
	}
	if slices.ContainsFunc(j.Inputs, func(v job.Variable) bool { return strings.HasPrefix(v.Value, "gs://") }) {
		p.NotChecked("input", "that the inputs in buckets exist; `gonogo check --live` looks")
	} else if _, url := FirstPath(j, job.IsURL); url != "" || p.Group.Format != job.GonogoFormat && p.Group.Format != job.SlurmFormat && j.Engine != job.Local {
		p.NotChecked("input", "the files and buckets that the job uses; `gonogo check --live` looks for those that the file names")
	}
}
