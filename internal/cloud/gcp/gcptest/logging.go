package gcptest

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"google.golang.org/api/logging/v2"
)

var logFields = regexp.MustCompile(`^(logName|severity|timestamp|textPayload|resource\.type|(resource\.labels|labels|jsonPayload)\.\w+)$`)

type entry struct {
	*logging.LogEntry
	fields map[string]string
}

// logSource is where entries come from. A structured one has its text under jsonPayload.message.
type logSource struct {
	log, resource          string
	resourceLabels, labels map[string]string
	structured             bool
}

func (g *Google) log(from logSource, severity, text string) {
	e := &logging.LogEntry{
		InsertId: strconv.Itoa(len(g.entries)), Timestamp: now(), Severity: severity, TextPayload: text, Labels: from.labels,
		LogName: "projects/" + Project + "/logs/" + url.PathEscape(from.log), Resource: &logging.MonitoredResource{
			Type: from.resource, Labels: from.resourceLabels,
		},
	}
	if from.structured {
		e.TextPayload = ""
		e.JsonPayload, _ = json.Marshal(map[string]string{"message": text})
	}
	fields := map[string]string{
		"logName": e.LogName, "severity": severity, "timestamp": e.Timestamp, textField: text,
		"resource.type": from.resource,
	}
	addFields(fields, "resource.labels.", from.resourceLabels)
	addFields(fields, "labels.", from.labels)
	g.entries = append(g.entries, entry{e, fields})
}

func (g *Google) serveLogging() {
	g.route("POST /logging/v2/entries:list", "logging.logEntries.list", func(r request) (any, *apiError) {
		var asked logging.ListLogEntriesRequest
		if err := decode(r.body, &asked); err != nil {
			return nil, err
		}
		matches, err := parseFilter(asked.Filter, logFields)
		if err := cmp.Or(err,
			require(slices.Equal(asked.ResourceNames, []string{"projects/" + Project}), "resource_names must name the project"),
			require(slices.Contains([]string{"", "timestamp asc", "timestamp desc"}, asked.OrderBy), "invalid order_by %q", asked.OrderBy),
			require(asked.PageSize <= 1000, "page_size must be at most 1000"),
		); err != nil {
			return nil, err
		}
		var found []*logging.LogEntry
		for _, e := range g.entries {
			if matches(e.fields) {
				found = append(found, e.LogEntry)
			}
		}
		if asked.OrderBy == "timestamp desc" {
			slices.Reverse(found)
		}
		// The service may answer with no entries and a token, which means that it has not finished searching.
		reply := &logging.ListLogEntriesResponse{NextPageToken: "from-0"}
		if asked.PageToken != "" || len(found) == 0 {
			reply.Entries, reply.NextPageToken = page(found, asked.PageToken, 50)
		}
		return reply, nil
	})
}
