package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
)

// ClusterSnapshot is what was pulled of a cluster, and the account file that keeps it.
type ClusterSnapshot struct {
	*account.Cluster
	Path string `json:"file"`
}

// site says which cluster is meant. On Kubernetes, "" is the kubeconfig's choice.
type site struct {
	engine             job.Engine
	context, namespace string
}

func clusterFolder(engine job.Engine) (string, error) {
	home, err := config.Home()
	return filepath.Join(home, "clusters", string(engine)), err
}

// path reads the kubeconfig or slurm.conf, so that clusters which share a home keep a snapshot each.
func (s site) path() (string, error) {
	folder, err := clusterFolder(s.engine)
	name := "cluster"
	if err == nil && s.engine == job.Kubernetes {
		s.context, s.namespace, err = kubeapi.Locate(s.context, s.namespace)
		name = s.namespace + "@" + s.context
	} else if err == nil {
		name = cmp.Or(slurmcmd.Locate(), name)
	}
	return filepath.Join(folder, url.QueryEscape(name)+config.SnapshotSuffix), err
}

func (s site) read(ctx context.Context) (*account.Cluster, error) {
	if s.engine == job.Slurm {
		return slurmcmd.Pull(ctx)
	}
	client, err := kubeapi.Connect(s.context, s.namespace)
	if err != nil {
		return nil, err
	}
	return client.Pull(ctx)
}

func (s site) save(c *account.Cluster) (string, error) {
	if c.NoNamespace {
		return "", fmt.Errorf("%s has no namespace %q; `kubectl get namespaces` lists them", c.Title(), c.Namespace)
	}
	path, err := s.path()
	if err != nil {
		return "", err
	}
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return "", err
	}
	return path, files.Replace(map[string][]byte{path: append(text, '\n')}, 0o600)
}

func stored(s site) (ClusterSnapshot, error) {
	path, err := s.path()
	if err != nil {
		return ClusterSnapshot{}, err
	}
	if _, err := os.Stat(path); err != nil {
		return ClusterSnapshot{}, fs.ErrNotExist
	}
	var read account.Set
	file, err := config.ReadFile(config.Disk{}, nil, path)
	if err == nil {
		_, err = read.Add(file)
	}
	if err != nil || len(read.Clusters) != 1 {
		return ClusterSnapshot{}, fmt.Errorf("%s is damaged; `gonogo account pull --engine %s` replaces it", path, s.engine)
	}
	return ClusterSnapshot{read.Clusters[0], path}, nil
}

// Subject says which project or cluster is meant, as the flags do.
type Subject struct {
	Config                              *config.Config
	Project, Engine, Context, Namespace string
}

// Cluster returns the engine whose cluster the options are about, or "" for a project of Google Cloud.
// With no engine and no project to be found, that is the cluster that this machine is set up for.
func (c Subject) Cluster() job.Engine {
	switch engine := job.Engine(c.Engine); {
	case c.Config.Adapters.Supports(c.Engine).OnCluster():
		return engine
	case engine != "":
		return ""
	case c.Context != "" || c.Namespace != "":
		return job.Kubernetes
	}
	if _, err := c.Config.Project(c.Project); errors.Is(err, cloud.ErrNoAccount) {
		return cmp.Or(c.ClustersAtHand()...)
	}
	return ""
}

func (c Subject) ClustersAtHand() (engines []job.Engine) {
	if _, err := exec.LookPath("sbatch"); err == nil && (slurmcmd.Locate() != "" || os.Getenv("SLURM_CONF_SERVER") != "") {
		engines = append(engines, job.Slurm)
	}
	if name, _, err := kubeapi.Locate(c.Context, ""); c.Context != "" || err == nil && name != "" {
		engines = append(engines, job.Kubernetes)
	}
	return engines
}

// PullCluster reads a cluster, and keeps it for later checks.
func (c Subject) PullCluster(ctx context.Context, engine job.Engine) (pulled ClusterSnapshot, err error) {
	s := site{engine, c.Context, c.Namespace}
	if pulled.Cluster, err = s.read(ctx); err == nil {
		pulled.Path, err = s.save(pulled.Cluster)
	}
	return pulled, err
}

// PulledCluster returns a cluster's last snapshot.
func (c Subject) PulledCluster(engine job.Engine) (ClusterSnapshot, error) {
	pulled, err := stored(site{engine, c.Context, c.Namespace})
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("this cluster has not been read yet; `gonogo account pull --engine %s` does that", engine)
	}
	return pulled, err
}

// knowCluster prefers what is fresh to the account files, and those to the snapshot.
func (e *Evidence) knowCluster(j *job.Job) Known {
	asked := j.Cluster
	s := site{engine: j.Engine}
	if j.Engine == job.Kubernetes {
		s.context, s.namespace = asked.Context.V, asked.Namespace.V
		if asked.Context.Origin == job.Unknown || asked.Namespace.Origin == job.Unknown {
			return Known{}
		}
	} else if asked.Allocation != nil && asked.Context.Given() {
		return Known{} // it is for another cluster of the site
	}
	known, seen := e.clusters[s]
	if seen {
		return known
	}
	if e.pullCluster != nil {
		known.cluster, known.clusterErr = e.pullCluster(s)
		known.fresh = known.clusterErr == nil
	}
	if !known.fresh {
		known.cluster = given(e.Accounts.Clusters, s)
	}
	// Only someone who has pulled a cluster has their kubeconfig read.
	if folder, _ := clusterFolder(s.engine); known.cluster == nil && exists(folder) {
		pulled, err := stored(s)
		if known.cluster = pulled.Cluster; err != nil && !errors.Is(err, fs.ErrNotExist) {
			known.clusterErr = cmp.Or(known.clusterErr, err)
		}
	}
	if known.cluster != nil {
		if date, err := time.Parse(time.RFC3339, known.cluster.Date); err == nil {
			known.Used = &AccountUsed{Cluster: strings.TrimSuffix(known.cluster.Name+"/"+known.cluster.Namespace, "/"), Engine: s.engine, Date: date, AgeSeconds: time.Since(date).Round(time.Second).Seconds()}
		}
	}
	e.clusters[s] = known
	return known
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// given returns the last account file's cluster that may be the one meant. Of another namespace's, only the nodes hold.
func given(clusters []*account.Cluster, s site) (found *account.Cluster) {
	agrees := func(a, b string) bool { return a == "" || b == "" || a == b }
	for _, c := range slices.Backward(clusters) {
		switch {
		case c.Engine != s.engine || !agrees(c.Name, s.context):
		case agrees(c.Namespace, s.namespace):
			return c
		case found == nil:
			bare := *c
			bare.Kubernetes = account.Kubernetes{Namespace: s.namespace, Autoscaler: c.Autoscaler, NoKueue: c.NoKueue}
			found = &bare
		}
	}
	return found
}

// tryScript gives sbatch the script on its standard input, where --test-only reads the directives and runs nothing.
func tryScript(ctx context.Context, script *job.Allocation) account.Trial {
	if script.Text == "" {
		return account.Trial{Err: errors.New("the submission has parts that are not known")}
	}
	_, err := slurmcmd.Command{Args: append([]string{"sbatch", "--test-only"}, script.Options...), Stdin: script.Text}.Run(ctx)
	if slurmcmd.Refused(err) {
		return account.Trial{Refusal: err.Error()}
	}
	return account.Trial{Err: err}
}
