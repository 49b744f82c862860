package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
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

// evidence is what a checker has read of projects, once for each however often it judges.
type evidence struct {
	// These are nil unless the check is live.
	pull        func(project string) (Snapshot, error)
	lookUp      func(check.Named) *account.Live
	pullCluster func(site) (*account.Cluster, error)
	try         func(*job.Group, func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial
	// cloudOnly leaves a job for this machine to its engine.
	cloudOnly bool

	mu       sync.Mutex
	projects map[string]knownProject
	clusters map[site]knownProject
	looked   map[string]*account.Live
}

type knownProject struct {
	account *account.Account
	used    *AccountUsed
	// liveErr is why it could not be read just now, and storedErr why its snapshot could not.
	liveErr, storedErr error

	cluster    *account.Cluster
	fresh      bool
	clusterErr error
}

// GoLive makes each later check read its project anew, and look up what its file names.
func (c *Checker) GoLive(ctx context.Context) {
	c.evidence.pull = func(project string) (Snapshot, error) {
		s, err := c.app.pull(ctx, project)
		if err == nil {
			_ = s.save() // the check has what it needs without
		}
		return s, err
	}
	c.evidence.pullCluster = func(s site) (*account.Cluster, error) {
		cluster, err := s.read(ctx)
		if err == nil {
			_, _ = s.save(cluster) // likewise
		}
		return cluster, err
	}
	c.evidence.try = func(g *job.Group, seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial {
		if j := g.Jobs[0]; j.Cluster.Allocation != nil {
			return map[*job.Job]account.Trial{j: tryScript(ctx, j.Cluster.Allocation)}
		}
		return c.trials(ctx, g, seat)
	}
	c.evidence.lookUp = func(n check.Named) *account.Live { return c.app.Google().LookUp(ctx, n.Inputs, n.Buckets, n.Images) }
}

func onGoogleCloud(g *job.Group) bool {
	return slices.ContainsFunc(g.Jobs, func(j *job.Job) bool {
		return j.Service != "" && j.Engine != job.Kubernetes && slices.ContainsFunc(j.Pools[0].Options, (*job.Resources).AllowsGoogleCloud)
	})
}

// projectOf returns the project that a group goes to.
func (c *Checker) projectOf(g *job.Group) (string, error) {
	if g.Project.Origin == job.Unknown {
		return "", errors.New("the project is a placeholder; pass --project")
	}
	return c.app.Project(cmp.Or(g.Project.V, c.facts.Account.Project.V))
}

// factsFor adds to the facts what is known of a group's project, and in a live check of what it names.
func (c *Checker) factsFor(g *job.Group) (check.Facts, knownProject) {
	facts, e, known := c.facts, &c.evidence, knownProject{}
	cloud := onGoogleCloud(g) && facts.On == nil
	e.mu.Lock()
	defer e.mu.Unlock()
	if cloud && (e.pull != nil || len(c.accountFiles) == 0) {
		known = c.know(g)
		facts.Account = cmp.Or(known.account, facts.Account)
	}
	if j := g.Jobs[0]; j.Engine.IsCluster() && facts.On == nil && !cloud {
		known = c.knowCluster(j)
		if facts.Cluster = known.cluster; known.fresh {
			facts.Try = func(seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial { return e.try(g, seat) }
		}
	}
	if e.lookUp != nil && (cloud || !e.cloudOnly) {
		named := check.Names(g)
		key := fmt.Sprintf("%q", named)
		if e.looked[key] == nil {
			e.looked[key] = e.lookUp(named)
		}
		facts.Live = e.looked[key]
	}
	return facts, known
}

func (c *Checker) know(g *job.Group) knownProject {
	e := &c.evidence
	project, err := c.projectOf(g)
	if err != nil && e.pull == nil {
		return knownProject{}
	} else if err != nil {
		return knownProject{liveErr: err}
	}
	known, seen := e.projects[project]
	if !seen {
		known = c.readProject(project)
		e.projects[project] = known
	}
	return known
}

// readProject lets what is fresh replace what the account files say, and takes the snapshot only where there is neither.
func (c *Checker) readProject(project string) (known knownProject) {
	var files []*source.File
	if pull := c.evidence.pull; pull != nil {
		var s Snapshot
		if s, known.liveErr = pull(project); known.liveErr == nil {
			files = append(files, &source.File{Name: "project " + project, Text: s.text()})
		}
	}
	switch held := c.facts.Account.Project; {
	case len(files) > 0 && held.Or(project) == project:
		files = slices.Concat(c.accountFiles, files)
	case len(files) > 0:
	case len(c.accountFiles) > 0:
		return known
	default:
		path, _ := snapshotPath(project)
		file, err := c.app.read(path)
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
	known.account, known.used = read, &AccountUsed{Project: project, Date: date, AgeSeconds: time.Since(date).Round(time.Second).Seconds()}
	return known
}

// gaps says what a verdict lacks because the project could not be read.
func (k knownProject) gaps() (all []check.Unchecked) {
	if k.liveErr != nil {
		all = append(all, check.Unchecked{Area: "access", Reason: "the project as it is now: " + k.liveErr.Error()})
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
