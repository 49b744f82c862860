// Package auditlog reads the requests in Cloud Audit Log entries, as the console or gcloud exports them.
package auditlog

import (
	"cmp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/beam"
	"github.com/gonogo-run/gonogo/internal/format/instance"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name. Its groups are in the formats of their requests.
const Name job.Format = "audit-log"

// Format returns the entries of an audit log.
func Format() format.Format { return format.Format{Name: Name, Detect: detect, Read: read} }

func payloads(docs []*source.Node) (all []*source.Node) {
	for _, doc := range docs {
		all = append(all, doc.Find("protoPayload")...)
		all = append(all, doc.Find("entries.protoPayload")...)
	}
	return all
}

func detect(in *field.Input) format.Match {
	if len(payloads(in.Docs)) > 0 {
		return format.Partial
	}
	return format.No
}

func read(in *field.Input) (groups []*job.Group, _ error) {
	formats := []format.Format{batch.Format(), vertex.Format(), mlengine.Format(), beam.Format()}
	for _, payload := range payloads(in.Docs) {
		if g := readRequest(*in, payload, formats); g != nil {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

// readRequest returns nil for a call that starts no job.
func readRequest(in field.Input, payload *source.Node, formats []format.Format) *job.Group {
	request := payload.Get("request").Without("@type")
	parent := cmp.Or(request.Get("parent"), payload.Get("resourceName"))
	in.Docs, in.Root = []*source.Node{request.With("parent", parent)}, request.Without("parent")
	if strings.HasSuffix(payload.Get("methodName").String(), "compute.instances.insert") && request.Has("machineType") {
		g := format.ReadFunc(instance.Read).Group(&in)
		g.Format = instance.Name
		return g
	}
	for _, f := range formats {
		if f.Detect(&in) != format.Certain {
			continue
		}
		if groups, err := f.Read(&in); err == nil {
			groups[0].Format = f.Name
			return groups[0]
		}
	}
	return nil
}
