package adapter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/instance"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// readAuditLog reads the requests in Cloud Audit Log entries, as the console or gcloud exports them.
func readAuditLog(in field.Input) []*job.Group {
	var groups []*job.Group
	for _, doc := range in.Docs {
		for _, payload := range slices.Concat(doc.Find("protoPayload"), doc.Find("entries.protoPayload")) {
			request := payload.Get("request").Without("@type")
			in.Docs, in.Root = []*source.Node{request.With("parent", cmp.Or(request.Get("parent"), payload.Get("resourceName")))}, request
			found := reader{format: job.InstanceFormat, read: instance.Read}
			if !strings.HasSuffix(payload.Get("methodName").String(), "compute.instances.insert") || !request.Has("machineType") {
				var ok bool
				if found, ok = marked(&in, hasMark); !ok {
					continue
				}
				in.Root = in.Root.Without("parent")
			}
			g, err := apply(found, &in)
			if err == nil {
				groups = append(groups, g)
			}
		}
	}
	return groups
}
