package account

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var (
	fileKeys   = []string{"project", "date", "billing", "apis", "permissions", "service_accounts", "policies", "subnets", "quotas", "unknown"}
	familyKeys = []string{"family", "vm_family", "gpu_family", "tpu_family"}
	quotaKeys  = append([]string{"metric", "region", "limit", "usage", "dimensions"}, familyKeys...)
)

type reader struct {
	*field.Reader
	*Account
}

// Add reads one more file into the account: an account file, or what gcloud prints.
func (a *Account) Add(file *source.File) error {
	docs, err := source.Parse(file)
	if err != nil {
		return err
	}
	if len(docs) == 0 {
		return source.Errorf(file.Span(0, 0), "the account file is empty")
	}
	r := reader{&field.Reader{Own: true}, a}
	for _, doc := range docs {
		for _, n := range doc.List() {
			if n.Has("engine") {
				r.cluster(n)
			} else if !r.gcloud(r.AsMap(n, "an account file")) {
				r.accountFile(n)
			}
		}
	}
	// Nothing fills in an account file later, and a quota that is dropped would pass for unknown.
	for _, remark := range r.Remarks() {
		if !remark.Certain {
			r.Fail(job.BadValue, remark.At, "an account file cannot hold a placeholder", "write the value, or leave the entry out")
		}
	}
	return r.Err()
}

func (r reader) accountFile(n *source.Node) {
	r.Keys(n, "an account file", fileKeys...)
	r.project(r.Name(n, "project"))
	r.Date = r.Name(n, "date").Else(r.Date)
	r.Billing = field.Get(r.Reader, n, "billing", unit.Bool).Else(r.Billing)
	r.APIs = r.list(n, "apis").Else(r.APIs)
	r.Permissions = r.list(n, "permissions").Else(r.Permissions)
	r.surroundings(n)
	for _, entry := range n.Get("quotas").List() {
		if r.AsMap(entry, "a quota") == nil {
			continue
		}
		faults := len(r.Remarks())
		r.Keys(entry, "a quota", quotaKeys...)
		if len(r.Remarks()) == faults && (entry.Get("metric") == nil || entry.Get("limit") == nil) {
			r.Fail(job.MissingField, entry.At, "a quota needs a metric and a limit", "leave out a quota that is not known")
		}
		dimensions := r.Map(entry, "dimensions")
		region := r.Name(entry, "region").Else(r.Name(dimensions, "region"))
		r.quota(entry, cmp.Or(family(entry), family(dimensions)), region.V)
	}
}

func (r reader) list(n *source.Node, key string) job.Value[[]string] {
	if n.Get(key) == nil {
		return job.Value[[]string]{}
	}
	var names []string
	for _, name := range r.Names(n, key) {
		names = append(names, name.V)
	}
	return job.Write(names, n.Field(key).Key.At)
}

// project refuses to mix two projects. A number could be either's.
func (r reader) project(name job.Value[string]) {
	if _, err := strconv.Atoi(name.V); err == nil || !name.Known() {
		return
	}
	if r.Project.Known() && r.Project.V != name.V {
		r.Fail(job.Contradiction, name.At, fmt.Sprintf("this is about project %s, but %s is about %s", name.V, r.Project.At.Position().File, r.Project.V),
			"give account files of one project")
	}
	r.Project = name
}

// quota reads a metric, a limit and a usage. Google leaves out a limit of zero.
func (r reader) quota(entry *source.Node, family, region string) {
	limit := field.Get(r.Reader, entry, "limit", parseLimit)
	if limit.Origin != job.Unknown {
		r.set(newKey(strings.TrimSpace(r.Text(entry, "metric").V), family, region), limit.V, field.Get(r.Reader, entry, "usage", parseLimit))
	}
}

func family(dimensions *source.Node) string {
	for _, key := range familyKeys {
		if n := dimensions.Get(key); n != nil {
			return n.Text
		}
	}
	return ""
}

func parseLimit(text string) (float64, error) {

	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case strings.EqualFold(text, "unlimited") || n == -1:
		return math.Inf(1), nil
	case err != nil || n < 0 || math.IsNaN(n):
		return 0, errors.New("a number from 0, or -1 for unlimited")
	}
	return n, nil
}
