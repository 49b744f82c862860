// Package gcptest is a fake of Google's APIs, which speaks HTTP to the real clients on loopback.
//
// It is written from Google's schemas and guides, and imports nothing of gonogo, so that the two cannot share a mistake.
// Each API is served under its own name: /batch/v1/..., /compute/v1/..., /storage/v1/... and so on.
// Batch and Vertex AI run the commands that they are sent as processes of this machine, and ignore images.
// Dataflow only simulates its workers.
package gcptest

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// The only project.
const (
	Project       = "demo-project"
	ProjectNumber = "123456789012"
)

// tick is how often a job looks at what it waits for.
const tick = 10 * time.Millisecond

// apis are enabled until a test disables one.
var apis = []string{
	"aiplatform", "artifactregistry", "batch", "cloudbilling", "cloudquotas", "cloudresourcemanager", "compute",
	"dataflow", "iam", "logging", "monitoring", "orgpolicy", "secretmanager", "serviceusage", "storage",
}

// T is the part of a test that the fake needs.
type T interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

// Google is one fake, with one project. It is safe for concurrent use.
type Google struct {
	t           T
	dir         string
	server      *httptest.Server
	own, added  *http.ServeMux
	registry    http.Handler
	ctx         context.Context // ends with the test
	simulations sync.WaitGroup

	mu       sync.Mutex
	front    frontState
	project  projectState
	quota    quotaState
	storage  storageState
	dataflow dataflowState
	secrets  map[string]*secret
	entries  []entry
	jobs     []*record
	batch    map[string]*batchJob // by resource
	vertex   []*vertexJob

	stockOut, noQuota map[string]bool // by region
	preemptions       int
	held              bool
}

// Start serves a fresh project until the test ends, and then kills what its tasks have left running.
func Start(t T) *Google {
	t.Helper()
	dir, err := os.MkdirTemp("", "gcptest")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &Google{
		t: t, dir: dir, ctx: ctx, own: http.NewServeMux(), added: http.NewServeMux(), stockOut: map[string]bool{}, noQuota: map[string]bool{},
	}
	for _, serve := range []func(){
		g.serveTokens, g.serveProject, g.serveQuota, g.serveStorage, g.serveRegistry, g.serveSecrets,
		g.serveLogging, g.serveBatch, g.serveVertex, g.serveDataflow,
	} {
		serve()
	}
	g.server = httptest.NewServer(http.HandlerFunc(g.serve))
	t.Cleanup(func() {
		cancel()
		g.server.Close()
		g.simulations.Wait()
		killMarked(machineVariable + "=" + g.dir + string(filepath.Separator))
		_ = os.RemoveAll(dir) // it is among the temporary files
	})
	g.must(g.writeCredentials())
	return g
}

func (g *Google) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *Google) host() string { return strings.TrimPrefix(g.server.URL, "http://") }

// Env returns the variables, as KEY=VALUE, that send a process to this fake and nowhere else.
func (g *Google) Env() []string {
	env := []string{
		credentialsVariable + "=" + g.credentialsFile(), "GCE_METADATA_HOST=" + g.host(), "GONOGO_REGISTRY_MIRROR=" + g.host(),
		"CLOUDSDK_CORE_PROJECT=" + Project, "STORAGE_EMULATOR_HOST=",
	}
	for _, api := range apis {
		url := g.server.URL + "/" + api + "/"
		if api == "compute" || api == "storage" {
			url += "v1/"
		}
		env = append(env, endpointVariable+strings.ToUpper(api)+"="+url)
	}
	return env
}

// Getenv looks a name up in Env.
func (g *Google) Getenv(name string) string {
	for _, variable := range g.Env() {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Handle adds a route, which comes before the fake's own. Tokens, faults and disabled APIs apply to it.
func (g *Google) Handle(pattern string, h http.HandlerFunc) { g.added.HandleFunc(pattern, h) }

func (g *Google) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

// await returns false if the context ends first. holds runs under the lock.
func (g *Google) await(ctx context.Context, holds func() bool) bool {
	for ctx.Err() == nil {
		var done bool
		g.locked(func() { done = holds() })
		if done {
			return true
		}
		pause(ctx, tick)
	}
	return false
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// StockOut leaves a region without machines. Batch waits for ever; Vertex AI and Dataflow fail the job.
func (g *Google) StockOut(region string) { g.locked(func() { g.stockOut[region] = true }) }

// RefuseQuota leaves a region without quota. Batch queues the job, Vertex AI refuses it, and Dataflow fails it.
func (g *Google) RefuseQuota(region string) { g.locked(func() { g.noQuota[region] = true }) }

// Restore undoes StockOut and RefuseQuota.
func (g *Google) Restore(region string) {
	g.locked(func() { g.stockOut[region], g.noQuota[region] = false, false })
}

// Preempt takes the machine from the next so many Spot tasks: just after their first output, or else at their end or after a long silence.
func (g *Google) Preempt(times int) { g.locked(func() { g.preemptions = times }) }

// Hold has Batch accept jobs but start no task.
func (g *Google) Hold(on bool) { g.locked(func() { g.held = on }) }

// Job is one that a service has created.
type Job struct {
	// Service is batch, vertex or dataflow, and State is in its words. Name is Batch's job id, Vertex AI's display name or Dataflow's name.
	Service, Name, Region, State string
	// Resource is its path, from projects/ on. It ends in the service's id.
	Resource string
	Labels   map[string]string
	Request  []byte
	Tasks    int
	Live     bool
	// MachineSeconds is what its tasks or workers have run, on Dataflow by the simulated clock.
	MachineSeconds float64
}

// record is what the three services' jobs have in common.
type record struct {
	Job
	ctx      context.Context
	cancel   context.CancelFunc
	machines int       // that run now
	metered  time.Time // up to which MachineSeconds counts them
}

func (g *Google) newRecord(job Job) *record {
	r := &record{Job: job}
	r.Live = true
	r.ctx, r.cancel = context.WithCancel(g.ctx)
	g.jobs = append(g.jobs, r)
	return r
}

func (r *record) meter(change int) {
	now := time.Now()
	if r.machines > 0 {
		r.MachineSeconds += float64(r.machines) * now.Sub(r.metered).Seconds()
	}
	r.machines, r.metered = r.machines+change, now
}

// Jobs returns all that were ever created, in that order.
func (g *Google) Jobs() (jobs []Job) {
	g.locked(func() {
		for _, r := range g.jobs {
			r.meter(0)
			job := r.Job
			job.Labels, job.Request = maps.Clone(job.Labels), slices.Clone(job.Request)
			jobs = append(jobs, job)
		}
	})
	return jobs
}

// stamp has a fixed width, so that stamps sort as text.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

func now() string { return stamp(time.Now()) }
