package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// naming is the form that some names must have.
type naming struct {
	where   paths
	what    string
	form    func() *regexp.Regexp
	longest int
	wanted  string
	filler  string // stands in for a character that is refused; "" if no repair is safe
}

var (
	dnsLabel    = lazyregexp.New(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	googleName  = lazyregexp.New(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	hyphenated  = "lower-case letters, digits and inner hyphens"
	letterFirst = hyphenated + ", with a letter first"
)

var namings = []naming{
	{paths{job.BatchFormat: "jobId allocationPolicy.tags", job.InstanceFormat: "name tags.items"}, "name", googleName, 63, letterFirst, "-"},
	{paths{job.DataflowFormat: "job_name"}, "job name", googleName, 1024, letterFirst, "-"},
	{paths{job.VertexFormat: "displayName"}, "display name", lazyregexp.New(`(?s).*`), 128, "", "-"},
	{paths{job.MLEngineFormat: "jobId"}, "job id", lazyregexp.New(`^[A-Za-z]\w*$`), 128, "letters, digits and underscores, with a letter first", "_"},
	{paths{job.SkyPilotFormat: "cluster"}, "cluster name", lazyregexp.New(`^[A-Za-z]([-\w.]*[A-Za-z0-9])?$`), 1024, "letters, digits and inner - _ or ., with a letter first", "-"},
	// A Job's name goes into a label of its pods, and so is bounded like one.
	{paths{job.KubernetesFormat: "metadata.name"}, "Job's name", lazyregexp.New(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`), 63, hyphenated + " or dots", "-"},
	{paths{job.KubernetesFormat: podContainer + ".name " + podSpec + ".initContainers.name"}, "container's name", dnsLabel, 63, hyphenated, "-"},
	{paths{job.KubernetesFormat: "metadata.namespace " + podSpec + ".volumes.name " + podSpec + ".subdomain"}, "name", dnsLabel, 63, hyphenated, ""},
	{paths{job.VertexFormat: vertexPool + ".containerSpec.env.name " + vertexPool + ".pythonPackageSpec.env.name"}, "variable's name", lazyregexp.New(`^[A-Za-z_]\w*$`), 1024, "letters, digits and underscores", ""},
}

func names(p *Pass, j *job.Job) {
	for _, rule := range namings {
		for _, n := range p.find(j, rule.where) {
			if n == j.Native.Get("metadata", "name") {
				p.judgeName(j, n, jobNaming(j, rule))
			} else if n.Text != "" {
				p.judgeName(j, n, rule)
			}
		}
	}
}

// jobNaming leaves room for what Kubernetes adds: a task's index, or a CronJob's time.
func jobNaming(j *job.Job, rule naming) naming {
	if j.Native.Get("kind").String() == "CronJob" {
		rule.longest = 52
	} else if j.Native.Get("spec", "completionMode").String() == "Indexed" {
		rule.form, rule.wanted, rule.longest = dnsLabel, hyphenated, rule.longest-len(fmt.Sprint("-", j.TaskCount()-1))
	}
	return rule
}

func (p *Pass) judgeName(j *job.Job, n *source.Node, rule naming) {
	var f *Finding
	switch length := utf8.RuneCountInString(n.Text); {
	case !rule.form().MatchString(n.Text):
		f = p.Fail(n.At, "%s refuses the %s %s, which may have only %s", p.taker(j), rule.what, n.Describe(), rule.wanted)
	case length > rule.longest:
		f = p.Fail(n.At, "the %s has %d characters, and %s takes at most %d", rule.what, length, p.taker(j), rule.longest)
	default:
		return
	}
	if f.WithRemedy("rename it, wherever it is used"); rule.filler != "" {
		repaired := strings.Trim(repair(n.Text, "", rule.filler, rule.longest), rule.filler)
		if !rule.form().MatchString(repaired) {
			repaired = strings.Trim(repair("job-"+repaired, "", rule.filler, rule.longest), rule.filler)
		}
		f.WithRemedy("use %s", repaired)
		f.Rename(n, repaired)
	}
}

// repair lowers the case, replaces what is no letter, digit or one of keep, and cuts the name to length.
func repair(name, keep, filler string, longest int) string {
	var repaired strings.Builder
	for _, r := range strings.ToLower(name) {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune(keep, r) {
			repaired.WriteRune(r)
		} else {
			repaired.WriteString(filler)
		}
	}
	return repaired.String()[:min(repaired.Len(), longest)]
}

var (
	googleLabelKey   = lazyregexp.New(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	googleLabelValue = lazyregexp.New(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
	podLabelKey      = lazyregexp.New(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`)
	podLabelValue    = lazyregexp.New(`^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$`)
)

func labels(p *Pass, j *job.Job) {
	const rule = "lower-case letters, digits, _ and -"
	key, value := naming{what: "label key", form: googleLabelKey, longest: 63, wanted: rule + ", with a letter first", filler: "-"}, naming{what: "label value", form: googleLabelValue, longest: 63, wanted: rule, filler: "-"}
	switch _, must := p.UsesCloud(j, j.Supports.Cloud); {
	case p.Group.Format == job.KubernetesFormat || j.Engine == job.Kubernetes:
		key.form, key.longest, key.wanted = podLabelKey, 317, "a domain and a slash, then up to 63 letters, digits and inner - _ or ."
		value.form, value.wanted = podLabelValue, "letters, digits and inner - _ or ."
	case !must:
		return
	case j.Service == catalog.Vertex:
		key.longest, value.longest = 64, 64
	}
	for _, n := range p.find(j, paths{
		job.BatchFormat: "labels allocationPolicy.labels " + batchRunnable + ".labels", job.SkyPilotFormat: "resources.labels",
		job.KubernetesFormat: "metadata.labels spec.template.metadata.labels",
		job.VertexFormat:     "labels", job.MLEngineFormat: "labels", job.DataflowFormat: "labels", job.InstanceFormat: "labels", job.GonogoFormat: "labels",
	}) {
		for _, label := range n.Fields {
			if !field.IsPlaceholder(label.Key) {
				p.judgeName(j, label.Key, key)
			}
			if label.Value.Kind == source.Scalar && !field.IsPlaceholder(label.Value) {
				p.judgeName(j, label.Value, value)
			}
			if j.Service == catalog.Batch && slices.Contains([]string{"batch-job-id", "batch-job-uid", "batch-node"}, label.Key.Text) && n == j.Native.Get("allocationPolicy", "labels") {
				p.Fail(label.Key.At, "Batch sets %s itself, and refuses a job that does", label.Key.Text).WithRemedy("choose another key")
			}
		}
	}
}
