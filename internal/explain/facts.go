package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Facts are what a message names, as it spells them.
type Facts struct {
	Metric       string      `json:"metric,omitempty"`
	Scope        string      `json:"scope,omitempty"` // of a quota: global, regional or zonal
	OtherMetrics []string    `json:"other_metrics,omitempty"`
	Limit        json.Number `json:"limit,omitempty"`
	Requested    json.Number `json:"requested,omitempty"`
	Region       string      `json:"region,omitempty"`
	Zone         string      `json:"zone,omitempty"`
	Machine      string      `json:"machine,omitempty"`
	Accelerator  string      `json:"accelerator,omitempty"`
	Permission   string      `json:"permission,omitempty"`
	Principal    string      `json:"principal,omitempty"`
	API          string      `json:"api,omitempty"`
	Project      string      `json:"project,omitempty"`
	ExitCode     json.Number `json:"exit_code,omitempty"`
	// Subject is the package, path, image or field that the failure is about.
	Subject string `json:"subject,omitempty"`
}

// named returns a fact by its JSON name, or nil.
func (f *Facts) named(name string) *string {
	return map[string]*string{
		"metric": &f.Metric, "limit": (*string)(&f.Limit), "requested": (*string)(&f.Requested), "region": &f.Region, "zone": &f.Zone,
		"machine": &f.Machine, "accelerator": &f.Accelerator, "permission": &f.Permission, "principal": &f.Principal, "api": &f.API,
		"project": &f.Project, "exit_code": (*string)(&f.ExitCode), "subject": &f.Subject,
	}[name]
}

const (
	regionPattern = `(?:us|europe|asia|australia|northamerica|southamerica|me|africa)-(?:north|south|)(?:east|west|central|)\d+`
	// commonReads are tried after a signature's own.
	commonReads = `\b(?P<zone>` + regionPattern + `-[a-z])\b
\b(?P<region>` + regionPattern + `)\b
\b(?P<machine>(?:[a-z]{1,3}\d[a-z]{0,3}-(?:standard|high[a-z]+|ultra[a-z]+|mega[a-z]+|edgegpu|custom|micro|small|medium)|` +
		`custom-\d+)(?:-(?:\d+[gt]?|lssd|ext|metal))*)\b
(?i)\b(?P<accelerator>nvidia[-_](?:tesla[-_])?(?:[a-z]{1,2}\d{1,3}|rtx[-_]pro[-_]6000)(?:[-_](?:mega|\d+gb))*)(?:[^a-z\d]|$)
(?i)\bprojects?[ /=:]+['"\[]?(?P<project>[a-z][a-z\d]*-[a-z\d-]*[a-z\d]|\d{6,})\b
(?:\bprojects/|[?&]project=|--project[= ]|(?:in|on|for) project ['"\[]?)(?P<project>[a-z][a-z\d]{4,})(?:[/'"\]]| before|\.? *$)
(?i)\bexit(?:ed)?(?: with)?(?: an?)?(?: non-zero| error)?(?: exit)?[ _]?(?:code|status)(?: code| of)?(?:["']?[:=] ?| \(?|: \()` +
		`(?P<exit_code>-?\d+)(?:$|[^\d ]| (?:$|[^\w]|(?:while|was|in|after|and|for|from|at|on)\b))
\((?P<exit_code>5000\d)\)`
	accessReads = `(?:^|[^\w@.-])(?P<permission>(?:storage|compute|iam|batch|aiplatform|ml|dataflow|container|tpu|bigquery|logging|` +
		`pubsub|serviceusage|resourcemanager|artifactregistry|secretmanager|cloudkms|lifesciences|monitoring)` +
		`\.[a-z][A-Za-z]+\.(?:[abd-z][A-Za-z]+|c[a-np-z][A-Za-z]+))\b
(?P<principal>[\w.+-]+@[\w.-]+\.[a-z]{2,})['"\]]? (?:does not|doesn't|lacks|is not|is missing)
(?P<principal>[\w.+-]+@[\w.-]+\.gserviceaccount\.com)
(?i)(?:user|caller|account|principal)\W{1,4}(?P<principal>[\w.+-]+@[\w.-]+\.[a-z]{2,})`
)

var compiled sync.Map

// compile compiles a pattern on its first use. It is for those that are data, as a signature's are.
func compile(pattern string) *regexp.Regexp {
	r, ok := compiled.Load(pattern)
	if !ok {
		r = regexp.MustCompile(pattern)
		compiled.Store(pattern, r)
	}
	return r.(*regexp.Regexp)
}

// readFacts takes each fact from the nearest part of the message that has it.
func readFacts(s *signature, message []string, c offering.Catalog) Facts {
	var f Facts
	f.read(s.Read, message)
	switch s.cause {
	case Benign:
		return f
	case Access:
		f.read(accessReads, message)
	case Quota:
		f.read(quotaReads, message)
	default:
	}
	f.read(commonReads, message)
	if region, _ := c.Locate(f.Zone); region != nil && f.Region == "" {
		f.Region = region.Name
	}
	for _, n := range []*json.Number{&f.Limit, &f.Requested, &f.ExitCode} {
		value, err := strconv.ParseFloat(strings.TrimRight(strings.ReplaceAll(string(*n), ",", ""), "."), 64)
		*n = ""
		if err == nil {
			*n = Number(value)
		}
	}
	return f
}

// Number returns the fact for an amount.
func Number(n float64) json.Number { return json.Number(strconv.FormatFloat(n, 'f', -1, 64)) }

// read fills the facts that are still empty from the named groups of patterns, one to a line.
func (f *Facts) read(patterns string, texts []string) {
	for _, text := range texts {
		for pattern := range strings.Lines(patterns) {
			r := compile(strings.TrimSuffix(pattern, "\n"))
			for i, value := range r.FindStringSubmatch(text) {
				if fact := f.named(r.SubexpNames()[i]); fact != nil && *fact == "" {
					*fact = value
				}
			}
		}
	}
}

var (
	placeholder  = lazyregexp.New(`\{\w+\}`)
	optionalPart = lazyregexp.New(`\[[^\[\]]*\{\w+\}[^\[\]]*\]`)
)

// Fill puts facts in place of {name}. It leaves out a [part in brackets] that names a missing fact; elsewhere that becomes NAME.
func (f *Facts) Fill(template string) string {
	factOf := func(placeholder string) string { return *f.named(strings.Trim(placeholder, "{}")) }
	template = optionalPart().ReplaceAllStringFunc(template, func(part string) string {
		if slices.ContainsFunc(placeholder().FindAllString(part, -1), func(p string) bool { return factOf(p) == "" }) {
			return ""
		}
		return part[1 : len(part)-1]
	})
	return placeholder().ReplaceAllStringFunc(template, func(p string) string {
		return cmp.Or(factOf(p), strings.ToUpper(strings.Trim(p, "{}")))
	})
}

// quotaReads are the ways in which Google's services name a quota and its figures.
const quotaReads = `(?i)quota(?: limit)?:? ['"]?(?P<metric>(?-i:[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|[A-Z]{4,}|\w+PerProject\w*))\b
resource ['"]+(?P<metric>[A-Z][A-Z\d_]+)['"]+: request requires '(?P<requested>[\d.]+)'.*?quota of '(?P<limit>[\d.]+)'
(?P<metric>[a-z]+\.googleapis\.com/[a-z\d]+(?:_[a-z\d]+)+)
metric ?[nN]ame\W+(?P<metric>[a-z]+\.googleapis\.com/[a-z\d_]+)
\b(?P<metric>[A-Z][A-Z\d_]*(?:CPUS|GPUS|_GB|ADDRESSES|ALL_REGIONS))\b
(?i)quota (?:metric|group) '(?P<metric>[^']+)'
(?i)\blimit(?:_value|Value)?["']?(?::| =|=) ?["']?(?P<limit>\d[\d.]*)
wanted: (?P<requested>[\d.]+)`

// Adviser adds what one cloud knows to a diagnosis. It leaves alone those that are not about its cloud.
type Adviser interface {
	// Complete completes the facts that were read from a message, before they are put into words.
	Complete(d *Diagnosis, message string)
	// Advise adds to the signature's own remedy, or replaces it.
	Advise(d *Diagnosis, known check.Facts)
}

// completeFacts completes the facts before they are put into words.
func (e *Explainer) completeFacts(d *Diagnosis, message string, request *Request) {
	for _, adviser := range e.Advisers {
		adviser.Complete(d, message)
	}
	if d.Cause != Quota && d.Cause != Access {
		return
	}
	f := &d.Facts
	if request != nil {
		j := request.Jobs[0]
		f.Project, f.Region = cmp.Or(f.Project, request.project), cmp.Or(f.Region, j.Region)
		if f.Requested == "" && j.Count > 0 && strings.Contains(strings.ToUpper(f.Metric), "GPUS") {
			f.Requested = Number(j.Count * float64(j.Nodes))
		}
	}
	f.Project = cmp.Or(f.Project, e.Project)
	for _, seller := range e.Catalog {
		f.Project = cmp.Or(f.Project, e.Accounts.ID(seller.Name()))
	}
}

// advise adds what the catalogs and the accounts know to a signature's own remedy.
func (e *Explainer) advise(d *Diagnosis) {
	if d.Signature == gpuMemorySignature {
		e.adviseLargerGPU(d)
		return
	}
	for _, adviser := range e.Advisers {
		adviser.Advise(d, e.Facts)
	}
}

// Also adds a clause to the remedy.
func (d *Diagnosis) Also(format string, args ...any) { d.Remedy += "; " + fmt.Sprintf(format, args...) }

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
	describe := func(a *offering.Accelerator) string { return fmt.Sprintf("%s (%s GiB)", a, prose.Number(a.MemoryGiB)) }
	if len(models) > 0 {
		d.Also("or move to %s", prose.Or(prose.Names(models[:min(3, len(models))], describe)))
	}
}
