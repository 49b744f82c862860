package advice

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// The scopes of a quota.
const (
	global   = "global"
	regional = "regional"
	zonal    = "zonal"
)

// dataflowMetrics are the quotas in Dataflow's summary, by the words that it has for them.
var dataflowMetrics = map[string]string{
	"instances": "INSTANCES", "CPUs": "CPUS", "disk GB": "DISKS_TOTAL_GB", "SSD disk GB": "SSD_TOTAL_GB",
	"instance groups": "INSTANCE_GROUPS", "managed instance groups": "INSTANCE_GROUP_MANAGERS",
	"instance templates": "INSTANCE_TEMPLATES", "in-use IP addresses": "IN_USE_ADDRESSES",
}

// Complete implements explain.Adviser. It works out a quota's exact metric, its scope, and the accelerator that it counts.
func (Adviser) Complete(d *explain.Diagnosis, message string) {
	if d.Cause != explain.Quota {
		return
	}
	f := &d.Facts
	for _, item := range regexp.MustCompile(`(\d+)/(\d+) ([A-Za-z][A-Za-z\d -]*)`).FindAllStringSubmatch(message, -1) {
		required, _ := strconv.ParseFloat(item[1], 64)
		available, _ := strconv.ParseFloat(item[2], 64)
		if metric := dataflowMetrics[item[3]]; metric != "" && required > available && f.Metric == "" {
			f.Metric, f.Requested = metric, explain.Number(required)
		}
	}
	family := regexp.MustCompile(`\b(?:gpu|vm|tpu)_family\W+([A-Z]\w*|tpu\w+)`).FindStringSubmatch(message)
	if family != nil {
		f.Subject = family[1]
	}
	if name, ok := strings.CutPrefix(f.Metric, "compute.googleapis.com/"); ok {
		f.Metric = strings.ToUpper(name)
	}
	for _, other := range regexp.MustCompile(`[a-z]+\.googleapis\.com/[a-z\d]+(?:_[a-z\d]+)+`).FindAllString(message, -1) {
		if strings.HasPrefix(f.Metric, catalog.VertexMetricPrefix) && other != f.Metric && !slices.Contains(f.OtherMetrics, other) {
			f.OtherMetrics = append(f.OtherMetrics, other)
		}
	}
	switch lower := strings.ToLower(message); {
	case f.Metric == "":
	case strings.HasSuffix(f.Metric, "_ALL_REGIONS") || strings.Contains(lower, "globally") || f.Metric == "INSTANCE_TEMPLATES":
		f.Scope = global
	case strings.Contains(f.Metric, "PerZone") || strings.Contains(lower, " in zone ") && !strings.Contains(lower, " in region "):
		f.Scope = zonal
	case strings.Contains(lower, "in region") || strings.Contains(lower, "regional") ||
		strings.HasPrefix(f.Metric, catalog.VertexMetricPrefix) ||
		regexp.MustCompile(`(CPUS|GPUS|_GB|ADDRESSES|FAMILY|PerRegion.*)$`).MatchString(f.Metric):
		f.Scope = regional
	}
}

// adviseQuota gives the request for more, and what the account says of this region and others.
func (k knowledge) adviseQuota(d *explain.Diagnosis) {
	f := d.Facts
	if d.Transient || f.Metric == "" {
		return
	}
	service, name, qualified := strings.Cut(f.Metric, "/")
	metric := offering.Metric{Name: f.Metric, Family: f.Subject, Global: f.Scope == global}
	var id string
	switch {
	case regexp.MustCompile(`^[A-Z][A-Z\d_]+$`).MatchString(f.Metric):
		service, id = "compute.googleapis.com", catalog.QuotaID(metric)
		if f.Scope == zonal {
			id = strings.TrimSuffix(id, "-region") + "-zone"
		}
	case strings.HasSuffix(f.Metric, "ForTPUAPI"):
		service, id = "tpu.googleapis.com", f.Metric
	case qualified && regexp.MustCompile(`^[a-z]+\.googleapis\.com$`).MatchString(service) && regexp.MustCompile(`^\w+$`).MatchString(name):
		// The id cannot be derived from the metric, so the command looks it up.
		id = f.Fill(`"$(gcloud beta quotas info list --project={project} --service=` + service +
			` --filter=metric={metric} --format='value(quotaId)' --limit=1)"`)
	default:
		return
	}
	place := map[string]string{regional: "region", zonal: "zone"}[f.Scope]
	switch f.Scope {
	case global:
		d.Action = explain.GiveUp
		d.Also("this quota is global, so another region does not help")
	case regional, zonal:
		d.Also("this quota is %s, so another %s has its own", f.Scope, place)
	}
	if f.Scope == regional && strings.Contains(f.Metric, "GPUS") {
		d.Also("a GPU also needs GPUS_ALL_REGIONS")
	}
	if len(f.OtherMetrics) > 0 {
		d.Also("ask for %s in the same way, or the job is refused again", prose.And(f.OtherMetrics))
	}
	wanted := k.adviseFromAccount(d, metric)
	d.Also("new projects are often refused an increase, and free trials always")
	d.Command = f.Fill("gcloud beta quotas preferences create --project={project} --service=" + service + " --quota-id=" + id +
		" --preferred-value=" + wanted + dimensions(f, place) + " --email=YOUR_EMAIL --justification='WHAT IT IS FOR'")
}

func dimensions(f explain.Facts, place string) string {
	var pairs []string
	if place != "" {
		pairs = append(pairs, place+"={"+place+"}")
	}
	if _, kind, ok := strings.Cut(f.Metric, "_PER_"); ok && strings.HasSuffix(kind, "_FAMILY") {
		pairs = append(pairs, strings.ToLower(kind)+"="+cmp.Or(f.Subject, "FAMILY"))
	}
	if len(pairs) == 0 {
		return ""
	}
	return " --dimensions=" + strings.Join(pairs, ",")
}

// adviseFromAccount returns the limit to ask for: what is in use and what was wanted, or else twice the present one.
func (k knowledge) adviseFromAccount(d *explain.Diagnosis, metric offering.Metric) string {
	f := d.Facts
	limit, limitErr := f.Limit.Float64()
	requested, requestedErr := f.Requested.Float64()
	wanted := max(limit+requested, 1)
	if requestedErr != nil {
		wanted = max(2*limit, 1)
	}
	if k.project.Is(f.Project) {
		if now, ok := k.project.Limit(metric, f.Region); ok && !math.IsInf(now.Max, 1) {
			d.Also("the account file has a limit of %s with %s in use", prose.Number(now.Max), prose.Number(now.Used))
			wanted, limitErr = max(wanted, now.Used+max(requested, 1)), nil
		}
		var roomy []string
		for _, region := range k.catalog.Regions() {
			other, ok := k.project.Limit(metric, region.Name)
			if ok && !metric.Global && region.Name != f.Region && other.Free() >= max(requested, 1) {
				roomy = append(roomy, region.Name)
			}
		}
		if len(roomy) > 0 {
			d.Also("the account has room in %s", prose.Some(roomy, 5))
		}
	}
	if limitErr != nil {
		return "NEW_LIMIT"
	}
	return string(explain.Number(math.Ceil(wanted)))
}
