package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Cloud is where on a cloud a job runs, and as whom. What only one service takes is in that engine's Settings.
type Cloud struct {
	Project string `json:"project"`
	// Staging is the URL of the folder that holds a folder for each run. OwnBucket lets Prepare create its bucket.
	Staging        string            `json:"staging,omitempty"`
	OwnBucket      bool              `json:"own_bucket,omitempty"`
	ServiceAccount string            `json:"service_account,omitempty"`
	Network        string            `json:"network,omitempty"`
	Subnetwork     string            `json:"subnetwork,omitempty"`
	PrivateIP      bool              `json:"private_ip,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	Placement      CloudPlacement    `json:"placement"`

	// Native is the service's own request, which is sent with the placement written in. It counts as one task.
	Native json.RawMessage `json:"native,omitempty"`
	// SecretsInRequest sends the job's secrets as the user's own command would, and not through the cloud's store of secrets.
	// Native holds a SecretMark for each, and any other request has them among its variables.
	SecretsInRequest bool `json:"secrets_in_request,omitempty"`
	// Adopted is the resource of a job that something else started. It is found, and never created.
	Adopted string `json:"adopted,omitempty"`
	// Snapshot names the archive of the workdir, once Prepare has made it.
	Snapshot string `json:"snapshot,omitempty"`
}

// CloudPlacement is the machines of one job.
type CloudPlacement struct {
	Region    string   `json:"region"`
	Zones     []string `json:"zones,omitempty"`
	Machine   string   `json:"machine,omitempty"`
	VCPUs     float64  `json:"vcpus,omitempty"`
	MemoryGiB float64  `json:"memory_gib,omitempty"`
	Mode      job.Mode `json:"mode,omitempty"`
	// Accelerator is in the engine's own spelling. Attached means that the machine type does not imply it.
	Accelerator string  `json:"accelerator,omitempty"`
	Count       float64 `json:"count,omitempty"`
	Attached    bool    `json:"attached,omitempty"`
	Topology    string  `json:"topology,omitempty"`
	DiskType    string  `json:"disk_type,omitempty"`
	DiskGiB     float64 `json:"disk_gib,omitempty"`

	Nodes           int `json:"nodes,omitempty"` // for each task
	TasksPerMachine int `json:"tasks_per_machine,omitempty"`
	Parallelism     int `json:"parallelism,omitempty"`
	// Dollars for each hour of a task, as it is bought and on demand.
	Rate         float64 `json:"rate_usd"`
	OnDemandRate float64 `json:"on_demand_rate_usd"`
}

// The labels that tie a cloud job to its run.
const (
	RunLabel  = "gonogo-run"
	UnitLabel = "gonogo-unit"
)

// UnitID names one of a run's jobs in a service or a cluster, in at most 63 lower-case letters, digits and dashes, with a letter first.
// A run's id ends in its random part, which is kept.
func UnitID(run string, numbers ...int) string {
	const most = 40
	id := notInID().ReplaceAllString(strings.ToLower(run), "-")
	if len(id) > most {
		id = id[:most/2] + id[len(id)-most/2:]
	}
	if id == "" || id[0] < 'a' {
		id = "r" + id
	}
	for _, n := range numbers {
		id += fmt.Sprint("-", n)
	}
	return id
}

var notInID = lazyregexp.New(`[^a-z0-9]`)

// Document is a request as JSON, of which only the fields that are touched are understood. So no other is lost.
type Document map[string]any

// ReadDocument takes a typed request, or one that is JSON already.
func ReadDocument(request any) (d Document, err error) {
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return d, decoder.Decode(&d)
}

// In returns the object at a path, and makes it if it is not there. A key that ends in [] stands for the first item of a list.
func (d Document) In(path string) Document {
	for key := range strings.SplitSeq(path, ".") {
		name, isList := strings.CutSuffix(key, "[]")
		found := d[name]
		if list, _ := found.([]any); isList && len(list) > 0 {
			found = list[0]
		}
		next, ok := found.(map[string]any)
		if !ok {
			next = map[string]any{}
			if isList {
				d[name] = []any{next}
			} else {
				d[name] = next
			}
		}
		d = next
	}
	return d
}

// Default sets a field that is not set.
func (d Document) Default(key string, value any) {
	if _, set := d[key]; !set {
		d[key] = value
	}
}

// Number returns a field that is a number, in quotes or not. One that is not set is 0.
func (d Document) Number(key string) float64 {
	n, _ := strconv.ParseFloat(fmt.Sprint(d[key]), 64)
	return n
}

// Label adds labels.
func (d Document) Label(labels map[string]string) {
	for key, value := range labels {
		d.In("labels")[key] = value
	}
}

// Shorten lowers a field that is a duration to a limit, unless that is zero.
func (d Document) Shorten(key string, limit time.Duration) {
	text, _ := d[key].(string)
	if own, err := time.ParseDuration(text); limit > 0 && (err != nil || own > limit) {
		d[key] = fmt.Sprintf("%.0fs", math.Max(math.Floor(limit.Seconds()), 1))
	}
}

// JSON leaves a script's <, > and & as they are.
func (d Document) JSON() (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(d)
	return text.Bytes(), err
}
