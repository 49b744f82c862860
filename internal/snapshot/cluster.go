package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// ClusterSnapshot is what was pulled of a cluster, and the account file that keeps it.
type ClusterSnapshot struct {
	cluster.Cluster
	Path string
}

// MarshalJSON writes the account file, with its path as one more key.
func (s ClusterSnapshot) MarshalJSON() ([]byte, error) { return marshalWithPath(s.Cluster, s.Path) }

// site says which cluster is meant.
type site struct {
	engine   job.Engine
	clusters engine.Clusters
	engine.Target
}

func (s site) folder() (string, error) {
	home, err := config.Home()
	return filepath.Join(home, "clusters", string(s.engine)), err
}

// path differs for each cluster, so that those which share a home keep a snapshot each.
func (s site) path() (string, error) {
	folder, err := s.folder()
	if err != nil {
		return "", err
	}
	name, err := s.clusters.Locate(s.Target)
	return filepath.Join(folder, url.QueryEscape(name)+config.SnapshotSuffix), err
}

// pull reads the cluster and keeps it. It may return a cluster that could not be kept, with the reason.
func (s site) pull(ctx context.Context) (pulled ClusterSnapshot, err error) {
	if pulled.Cluster, err = s.clusters.Pull(ctx, s.Target); pulled.Cluster == nil {
		return pulled, err
	}
	info := pulled.About()
	info.Engine, info.Date = s.engine, time.Now().UTC().Format(time.RFC3339)
	if err != nil {
		return pulled, err
	}
	if pulled.Path, err = s.path(); err != nil {
		return pulled, err
	}
	text, err := json.MarshalIndent(pulled.Cluster, "", "  ")
	if err != nil {
		return pulled, err
	}
	return pulled, files.Replace(map[string][]byte{pulled.Path: append(text, '\n')}, 0o600)
}

func (s site) stored() (ClusterSnapshot, error) {
	path, err := s.path()
	if err != nil {
		return ClusterSnapshot{}, err
	}
	if !files.Exists(path) {
		return ClusterSnapshot{}, fs.ErrNotExist
	}
	read := account.Inventory{Engines: cluster.Engines{s.engine: s.clusters.Empty}}
	file, err := config.ReadFile(config.LocalFiles{}, nil, path)
	if err == nil {
		_, err = read.Add(file)
	}
	if err != nil || len(read.Clusters) != 1 {
		return ClusterSnapshot{}, fmt.Errorf("%s is damaged; `gonogo account pull --engine %s` replaces it", path, s.engine)
	}
	return ClusterSnapshot{read.Clusters[0], path}, nil
}

// given returns the last account file's cluster that may be the one meant. Of another namespace's, only the nodes hold.
func (s site) given(all []cluster.Cluster) (found cluster.Cluster) {
	agrees := func(a, b string) bool { return a == "" || b == "" || a == b }
	for _, c := range slices.Backward(all) {
		switch info := c.About(); {
		case info.Engine != s.engine || !agrees(info.Name, s.Context):
		case agrees(info.Namespace, s.Namespace):
			return c
		case found == nil:
			found = c.In(s.Namespace)
		}
	}
	return found
}

// Subject says which project or cluster is meant, as the flags do.
type Subject struct {
	Config                              *config.Config
	Project, Engine, Context, Namespace string
}

func (s Subject) site(kind engine.Kind) site {
	flags := job.ClusterOptions{Context: job.Write(s.Context, source.Span{}), Namespace: job.Write(s.Namespace, source.Span{})}
	target, _ := kind.Clusters.Target(flags)
	return site{kind.Name, kind.Clusters, target}
}

// IsSetUp reports whether this machine is set up for a cluster of an engine that has them.
func (s Subject) IsSetUp(kind engine.Kind) bool { return kind.Clusters.IsSetUp(s.site(kind).Target) }

// Cluster returns the engine whose cluster the flags are about, and false for a cloud's project.
// With no engine and no project to be found, that is the cluster that this machine is set up for.
func (s Subject) Cluster() (found engine.Kind, ok bool) {
	kinds := slices.DeleteFunc(slices.Clone(s.Config.Adapters.Engines), func(kind engine.Kind) bool { return kind.Clusters == nil })
	for _, kind := range kinds {
		if s.Engine == string(kind.Name) || s.Engine == "" && s.site(kind).Target != (engine.Target{}) {
			return kind, true
		}
	}
	if _, err := s.Config.Project(s.Project); s.Engine != "" || !errors.Is(err, cloud.ErrNoAccount) {
		return found, false
	}
	for _, kind := range kinds {
		// One that this machine is part of comes before one that it can only reach.
		if s.IsSetUp(kind) && (!ok || kind.Supports.SharesFiles) {
			found, ok = kind, true
		}
	}
	return found, ok
}

// PullCluster reads a cluster, and keeps it for later checks.
func (s Subject) PullCluster(ctx context.Context, kind engine.Kind) (ClusterSnapshot, error) {
	return s.site(kind).pull(ctx)
}

// PulledCluster returns a cluster's last snapshot.
func (s Subject) PulledCluster(kind engine.Kind) (ClusterSnapshot, error) {
	pulled, err := s.site(kind).stored()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("this cluster has not been read yet; `gonogo account pull --engine %s` does that", kind.Name)
	}
	return pulled, err
}

// knowCluster prefers what is fresh to the account files, and those to the snapshot.
func (e *Evidence) knowCluster(j *job.Job) Known {
	kind, _ := e.adapters.Engine(j.Engine)
	target, ok := kind.Clusters.Target(j.Cluster)
	s := site{kind.Name, kind.Clusters, target}
	if !ok {
		return Known{}
	}
	known, seen := e.clusters[s]
	if seen {
		return known
	}
	if e.live != nil {
		// A check has what it needs even if the cluster could not be kept.
		if pulled, err := s.pull(e.live); pulled.Cluster != nil {
			known.cluster, known.fresh = pulled.Cluster, true
		} else {
			known.clusterErr = err
		}
	}
	if !known.fresh {
		known.cluster = s.given(e.Accounts.Clusters)
	}
	// Only someone who has pulled a cluster has this machine's setup for it read.
	if folder, _ := s.folder(); known.cluster == nil && files.Exists(folder) {
		pulled, err := s.stored()
		known.cluster = pulled.Cluster
		if !errors.Is(err, fs.ErrNotExist) {
			known.clusterErr = cmp.Or(known.clusterErr, err)
		}
	}
	if known.cluster != nil {
		known.Used = clusterUsed(known.cluster.About())
	}
	e.clusters[s] = known
	return known
}

func clusterUsed(c *cluster.Info) *AccountUsed {
	date, err := time.Parse(time.RFC3339, c.Date)
	if err != nil {
		return nil
	}
	name := strings.TrimSuffix(c.Name+"/"+c.Namespace, "/")
	return &AccountUsed{Cluster: name, Engine: c.Engine, Date: date, AgeSeconds: age(date)}
}
