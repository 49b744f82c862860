package beam

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// maxRequestBytes is the limit on a create request, as Beam's Java runner codes it.
const maxRequestBytes = 10 << 20

func checkSize(r *field.Reader, root *source.Node) {
	size := root.Size()
	if size <= maxRequestBytes {
		return
	}
	bytes, steps := map[string]int{}, map[string]int{}
	for _, step := range root.Get("steps").List() {
		name, _, _ := strings.Cut(cmp.Or(step.Get("properties", "user_name").String(), step.Get("name").String()), "/")
		bytes[name], steps[name] = bytes[name]+step.Size(), steps[name]+1
	}
	names := slices.SortedFunc(maps.Keys(bytes), func(a, b string) int { return cmp.Or(bytes[b]-bytes[a], cmp.Compare(a, b)) })
	var largest []string
	for _, name := range names[:min(len(names), 3)] {
		largest = append(largest, fmt.Sprintf("%s (%s, %s)", name, prose.Count(steps[name], "step"), mib(bytes[name])))
	}
	message := fmt.Sprintf("the job is %s, and Dataflow refuses more than %s", mib(size), mib(maxRequestBytes))
	if size > 2*maxRequestBytes {
		message += " with a bare HTTP 413"
	}
	if len(largest) > 0 {
		message += "; the room goes to " + prose.And(largest)
	}
	r.Fail(job.RequestSize, root.Field("steps").Key.Span().Or(root.At), message, sizeRemedy(root.Get("environment", "userAgent")))
}

func mib(bytes int) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func sizeRemedy(sdk *source.Node) string {
	const flag = "launch with --experiments=upload_graph"
	name, version := sdk.Get("name").String(), sdkMinor(sdk)
	switch {
	case strings.Contains(name, "Java") && version < 52:
		return flag + ", or move to Beam 2.52 or later, which does that by itself"
	case strings.Contains(name, "Python") && version < 50:
		return flag + ", or move to Beam 2.50 or later, which sends no steps"
	case version == 0:
		return flag + ", or build fewer and smaller steps"
	}
	return "this SDK keeps its steps out of the request already, so upload_graph will not help: pass large data as files, not as options"
}

// sdkMinor returns the 60 of a user agent's version 2.60.0, or 0.
func sdkMinor(sdk *source.Node) int {
	minor, _ := strconv.Atoi(append(strings.Split(sdk.Get("version").String(), "."), "", "")[1])
	return minor
}
