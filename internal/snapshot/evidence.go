package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// AccountUsed is the pulled account that a verdict rests on.
type AccountUsed struct {
	Project string `json:"project"`
	// Engine and Cluster are set instead for a cluster.
	Engine     job.Engine `json:"engine,omitempty"`
	Cluster    string     `json:"cluster,omitempty"`
	Date       time.Time  `json:"date"`
	AgeSeconds float64    `json:"age_seconds"`
}

// Evidence is what checks may learn of projects and clusters. It reads each once, and is safe for concurrent use.
type Evidence struct {
	// Account is what the account files say.
	Account      *account.Account
	accountFiles []*source.File // those about a project
	// project completes the name of one.
	project func(named string) (string, error)
	// confined keeps out every snapshot, and the kubeconfig.
	confined bool

	// These are nil unless the check is live.
	pull        func(project string) (Snapshot, error)
	lookUp      func(account.Named) *account.Live
	pullCluster func(site) (*account.Cluster, error)
	try         Try

	mu       sync.Mutex
	projects map[string]Known
	clusters map[site]Known
	looked   map[string]*account.Live
}

// Try has a cluster try a group's jobs, and create nothing.
type Try func(*job.Group, func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial

// NewEvidence reads some account files. This machine's snapshots stand in for what they leave out.
func NewEvidence(cfg *config.Config, accounts []string) (*Evidence, error) {
	e := (&Evidence{Account: &account.Account{}, project: cfg.Project}).anew()
	for _, path := range accounts {
		file, err := cfg.Read(path)
		if err != nil {
			return nil, err
		}
		clusters := len(e.Account.Clusters)
		if err := e.Account.Add(file); err != nil {
			return nil, err
		}
		if len(e.Account.Clusters) == clusters {
			e.accountFiles = append(e.accountFiles, file)
		}
	}
	return e, nil
}

// anew returns evidence from the same files that has read nothing yet.
func (e *Evidence) anew() *Evidence {
	return &Evidence{
		Account: e.Account, accountFiles: e.accountFiles, project: e.project, confined: e.confined,
		projects: map[string]Known{}, clusters: map[site]Known{}, looked: map[string]*account.Live{},
	}
}

// Confined reads what is known of one project, the default one for "". The result has no other project, and no cluster.
func (e *Evidence) Confined(named string) *Evidence {
	only := e.anew()
	project, err := e.project(cmp.Or(named, e.Account.Project.V))
	if err == nil {
		known := e.readProject(project)
		only.projects[project] = known
		only.Account = cmp.Or(known.account, e.Account)
	}
	only.confined = true
	only.project = func(named string) (string, error) { return config.ValidProject(cmp.Or(named, project)) }
	return only
}

type Known struct {
	account *account.Account
	Used    *AccountUsed
	// LiveErr is why it could not be read just now, and storedErr why its snapshot could not.
	LiveErr, storedErr error

	cluster    *account.Cluster
	fresh      bool
	clusterErr error
}

// Live returns evidence that reads each project and cluster anew, and looks up what a file names.
func (e *Evidence) Live(ctx context.Context, cfg *config.Config, try Try) *Evidence {
	live := e.anew()
	live.pull = func(project string) (Snapshot, error) {
		s, err := readProject(ctx, cfg, project)
		if err == nil {
			_ = s.save() // the check has what it needs without
		}
		return s, err
	}
	live.pullCluster = func(s site) (*account.Cluster, error) {
		cluster, err := s.read(ctx)
		if err == nil {
			_, _ = s.save(cluster) // likewise
		}
		return cluster, err
	}
	live.try = func(g *job.Group, seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial {
		if j := g.Jobs[0]; j.Cluster.Allocation != nil {
			return map[*job.Job]account.Trial{j: tryScript(ctx, j.Cluster.Allocation)}
		}
		return try(g, seat)
	}
	live.lookUp = func(n account.Named) *account.Live {
		buckets := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(n.Buckets))...)))
		live := cfg.Google().LookUp(ctx, n.Inputs, slices.Compact(buckets), n.Images)
		live.Named = n
		return live
	}
	return live
}

func OnGoogleCloud(g *job.Group) bool {
	return slices.ContainsFunc(g.Jobs, func(j *job.Job) bool {
		return j.Service != "" && j.Engine != job.Kubernetes && slices.ContainsFunc(j.Pools[0].Options, func(res *job.Resources) bool {
			return res.Cloud == job.AnyCloud || j.CloudOf(res) == catalog.Cloud
		})
	})
}

// ProjectOf returns the project that a group goes to.
func (e *Evidence) ProjectOf(g *job.Group) (string, error) {
	if g.Project.Origin == job.Unknown {
		return "", errors.New("the project is a placeholder; pass --project")
	}
	return e.project(cmp.Or(g.Project.V, e.Account.Project.V))
}

// FactsFor adds to the facts what is known of a group's project, and in a live check of what it names.
func (e *Evidence) FactsFor(g *job.Group, facts check.Facts) (check.Facts, Known) {
	var known Known
	if e.confined && g.Jobs[0].Engine.IsCluster() {
		return facts, known
	}
	cloud := OnGoogleCloud(g) && facts.On == nil
	e.mu.Lock()
	defer e.mu.Unlock()
	if cloud && (e.pull != nil || len(e.accountFiles) == 0) {
		known = e.know(g)
		facts.Account = cmp.Or(known.account, facts.Account)
	}
	if j := g.Jobs[0]; j.Engine.IsCluster() && facts.On == nil && !cloud {
		known = e.knowCluster(j)
		if facts.Cluster = known.cluster; known.fresh {
			facts.Try = func(seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial { return e.try(g, seat) }
		}
	}
	// A launch leaves what a job for this machine names to its engine.
	if e.lookUp != nil && (cloud || !facts.Launching) {
		named := rules.Names(g)
		key := fmt.Sprintf("%q", named)
		if e.looked[key] == nil {
			e.looked[key] = e.lookUp(named)
		}
		facts.Live = e.looked[key]
	}
	return facts, known
}

func (e *Evidence) know(g *job.Group) Known {
	project, err := e.ProjectOf(g)
	if err != nil && e.pull == nil {
		return Known{}
	} else if err != nil {
		return Known{LiveErr: err}
	}
	known, seen := e.projects[project]
	if !seen && (!e.confined || e.pull != nil) {
		known = e.readProject(project)
		e.projects[project] = known
	}
	return known
}

// readProject lets what is fresh replace what the account files say, and takes the snapshot only where there is neither.
func (e *Evidence) readProject(project string) (known Known) {
	var files []*source.File
	if pull := e.pull; pull != nil {
		var s Snapshot
		if s, known.LiveErr = pull(project); known.LiveErr == nil {
			files = append(files, &source.File{Name: "project " + project, Text: s.text()})
		}
	}
	switch held := e.Account.Project; {
	case len(files) > 0 && held.Or(project) == project:
		files = slices.Concat(e.accountFiles, files)
	case len(files) > 0:
	case len(e.accountFiles) > 0 || e.confined:
		return known
	default:
		path, _ := config.SnapshotPath(project)
		file, err := config.ReadFile(config.Disk{}, nil, path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				known.storedErr = err
			}
			return known
		}
		files = append(files, file)
	}
	read := &account.Account{}
	for _, file := range files {
		if known.storedErr = read.Add(file); known.storedErr != nil {
			return known
		}
	}
	date, _ := time.Parse(time.RFC3339, read.Date.V)
	known.account, known.Used = read, &AccountUsed{Project: project, Date: date, AgeSeconds: time.Since(date).Round(time.Second).Seconds()}
	return known
}

// Gaps says what a verdict lacks because the project could not be read.
func (k Known) Gaps() (all []check.Unchecked) {
	if k.LiveErr != nil {
		all = append(all, check.Unchecked{Area: "access", Reason: "the project as it is now: " + k.LiveErr.Error()})
	}
	if k.clusterErr != nil {
		all = append(all, check.Unchecked{Area: "access", Reason: "the cluster as it is now: " + k.clusterErr.Error()})
	}
	if k.storedErr != nil {
		first, _, _ := strings.Cut(k.storedErr.Error(), "\n")
		all = append(all, check.Unchecked{Area: "quota", Reason: "the pulled account, which `gonogo account pull` replaces: " + first})
	}
	return all
}
