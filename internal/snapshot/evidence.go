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
	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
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
	// Accounts are what the account files say.
	Accounts     *account.Inventory
	adapters     *adapter.Set
	accountFiles map[string][]*source.File // by cloud
	// accountID completes the name of an account.
	accountID func(provider cloud.Provider, named string) (string, error)
	// confined keeps out every snapshot, and the kubeconfig.
	confined bool

	// These are nil unless the check is live.
	live   context.Context
	dryRun func(check.Evaluation) []error

	mu       sync.Mutex
	accounts map[accountKey]Known
	clusters map[site]Known
	looked   map[string]*account.Live
}

// accountKey names one account of one cloud.
type accountKey struct{ cloud, id string }

// NewEvidence reads some account files. This machine's snapshots stand in for what they leave out.
func NewEvidence(cfg *config.Config, accounts []string) (*Evidence, error) {
	e := &Evidence{
		Accounts: cfg.Adapters.NewAccounts(), adapters: cfg.Adapters,
		accountFiles: map[string][]*source.File{}, accountID: cfg.AccountID,
	}
	for _, path := range accounts {
		file, err := cfg.Read(path)
		if err != nil {
			return nil, err
		}
		clouds, err := e.Accounts.Add(file)
		if err != nil {
			return nil, err
		}
		for _, name := range clouds {
			e.accountFiles[name] = append(e.accountFiles[name], file)
		}
	}
	return e.anew(), nil
}

// anew returns evidence from the same files that has read nothing yet.
func (e *Evidence) anew() *Evidence {
	return &Evidence{
		Accounts: e.Accounts, adapters: e.adapters, accountFiles: e.accountFiles, accountID: e.accountID, confined: e.confined,
		accounts: map[accountKey]Known{}, clusters: map[site]Known{}, looked: map[string]*account.Live{},
	}
}

// Confined reads what is known of one account in each cloud, the default one for "". The result has no other account, and no cluster.
func (e *Evidence) Confined(named string) *Evidence {
	only := e.anew()
	ids, errs := map[string]string{}, map[string]error{}
	for _, provider := range e.connected() {
		id, err := e.accountID(provider, cmp.Or(named, e.Accounts.ID(provider.Name)))
		ids[provider.Name], errs[provider.Name] = id, err
		if err != nil {
			continue
		}
		known := e.readAccount(provider, id)
		only.accounts[accountKey{provider.Name, id}] = known
		if known.account != nil {
			only.Accounts = only.Accounts.With(provider.Name, known.account)
		}
	}
	only.confined = true
	only.accountID = func(provider cloud.Provider, named string) (string, error) {
		if named == "" {
			return ids[provider.Name], errs[provider.Name]
		}
		return provider.API.AccountID(named, ids[provider.Name], func() []string { return nil })
	}
	return only
}

// connected returns the clouds that can be asked.
func (e *Evidence) connected() []cloud.Provider {
	return slices.DeleteFunc(slices.Clone(e.adapters.Clouds), func(provider cloud.Provider) bool { return provider.API == nil })
}

// Known is what was learnt for one group, and what could not be.
type Known struct {
	account account.Account
	Used    *AccountUsed
	// LiveErr is why it could not be read just now, and storedErr why its snapshot could not.
	LiveErr, storedErr error

	cluster    cluster.Cluster
	fresh      bool
	clusterErr error
}

// Live returns evidence that reads each project and cluster anew, and looks up what a file names.
func (e *Evidence) Live(ctx context.Context, dryRun func(check.Evaluation) []error) *Evidence {
	fresh := e.anew()
	fresh.live, fresh.dryRun = ctx, dryRun
	return fresh
}

// ProjectOf returns the account that a group goes to, in the cloud of its engine.
func (e *Evidence) ProjectOf(g *job.Group) (string, error) {
	provider, err := e.adapters.CloudAPI(g.Jobs[0].Supports.Cloud)
	if err != nil {
		return "", err
	}
	return e.accountOf(provider, g)
}

func (e *Evidence) accountOf(provider cloud.Provider, g *job.Group) (string, error) {
	if g.Project.Origin == job.Unknown {
		return "", errors.New("the project is a placeholder; pass --project")
	}
	return e.accountID(provider, cmp.Or(g.Project.V, e.Accounts.ID(provider.Name)))
}

// FactsFor adds to the facts what is known of a group's project, and in a live check of what it names.
func (e *Evidence) FactsFor(g *job.Group, facts check.Facts) (_ check.Facts, known Known) {
	onCluster := g.Jobs[0].Supports.OnCluster()
	if e.confined && onCluster {
		return facts, known
	}
	providers := e.adapters.CloudsOf(g)
	onCloud := len(providers) > 0 && facts.On == nil
	e.mu.Lock()
	defer e.mu.Unlock()
	if onCloud {
		facts.Accounts, known = e.accountsFor(g, providers)
	} else if onCluster && facts.On == nil {
		known = e.knowCluster(g.Jobs[0])
		facts.Cluster = known.cluster
	}
	if known.fresh {
		facts.DryRun = e.dryRun
	}
	// A launch leaves what a job for this machine names to its engine.
	if e.live != nil && (onCloud || !facts.Launching) {
		facts.Live = e.lookUpNames(g)
	}
	return facts, known
}

// accountsFor returns the accounts with what is known of those that a group may use. The first of them is the one reported.
func (e *Evidence) accountsFor(g *job.Group, providers []cloud.Provider) (accounts *account.Inventory, all Known) {
	accounts = e.Accounts
	for _, provider := range providers {
		known := e.know(provider, g)
		if known.account != nil {
			accounts = accounts.With(provider.Name, known.account)
		}
		all.Used = cmp.Or(all.Used, known.Used)
		all.LiveErr = cmp.Or(all.LiveErr, known.LiveErr)
		all.storedErr = cmp.Or(all.storedErr, known.storedErr)
	}
	return accounts, all
}

// lookUpNames asks each cloud about what a group names in it.
func (e *Evidence) lookUpNames(g *job.Group) *account.Live {
	all := &account.Live{
		BucketsOf: map[string][]string{}, Inputs: map[string]account.Lookup[bool]{},
		Buckets: map[string]account.Lookup[account.BucketInfo]{}, Images: map[string]account.Lookup[account.Image]{},
	}
	for _, provider := range e.connected() {
		named := provider.API.Names(g)
		key := fmt.Sprintf("%s %q", provider.Name, named)
		if e.looked[key] == nil {
			e.looked[key] = provider.API.LookUp(e.live, named)
		}
		for name, buckets := range named.Buckets {
			all.BucketsOf[name] = append(all.BucketsOf[name], buckets...)
		}
		maps.Copy(all.Inputs, e.looked[key].Inputs)
		maps.Copy(all.Buckets, e.looked[key].Buckets)
		maps.Copy(all.Images, e.looked[key].Images)
	}
	return all
}

func (e *Evidence) know(provider cloud.Provider, g *job.Group) Known {
	isLive := e.live != nil
	if !isLive && len(e.accountFiles[provider.Name]) > 0 {
		return Known{}
	}
	id, err := e.accountOf(provider, g)
	if err != nil && !isLive {
		return Known{}
	} else if err != nil {
		return Known{LiveErr: err}
	}
	key := accountKey{provider.Name, id}
	known, seen := e.accounts[key]
	if !seen && (!e.confined || isLive) {
		known = e.readAccount(provider, id)
		e.accounts[key] = known
	}
	return known
}

// readAccount lets what is fresh replace what the account files say, and takes the snapshot only where there is neither.
func (e *Evidence) readAccount(provider cloud.Provider, id string) (known Known) {
	given := e.accountFiles[provider.Name]
	var liveErr error
	if e.live != nil {
		var s Snapshot
		// A check has what it needs even if the account could not be kept.
		if s, liveErr = pull(e.live, provider, id); s.File != nil {
			if cmp.Or(e.Accounts.ID(provider.Name), id) != id {
				given = nil
			}
			return e.parse(provider, id, append(slices.Clip(given), &source.File{Name: "project " + id, Text: s.text()})...)
		}
	}
	if len(given) == 0 && !e.confined {
		path, _ := config.SnapshotPath(provider, id)
		if file, err := config.ReadFile(config.LocalFiles{}, nil, path); err == nil {
			known = e.parse(provider, id, file)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			known.storedErr = err
		}
	}
	known.LiveErr = liveErr
	return known
}

func (e *Evidence) parse(provider cloud.Provider, id string, files ...*source.File) Known {
	read := e.adapters.NewAccounts()
	for _, file := range files {
		if _, err := read.Add(file); err != nil {
			return Known{storedErr: err}
		}
	}
	_, written := read.Of(provider.Name).Identity()
	date, _ := time.Parse(time.RFC3339, written)
	return Known{account: read.Of(provider.Name), Used: &AccountUsed{Project: id, Date: date, AgeSeconds: age(date)}}
}

func age(date time.Time) (seconds float64) { return time.Since(date).Round(time.Second).Seconds() }

// Gaps says what a verdict lacks because the project or the cluster could not be read.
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
