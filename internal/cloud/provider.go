// Package cloud is the seam for who sells machines. Each folder under it owns all that is known of one cloud.
package cloud

import (
	"context"
	"errors"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// Provider is one cloud. One that has no Seller has nothing but Rules.
type Provider struct {
	Name   string
	Seller Lister
	// Rules test the alternatives that go to the Seller, or without one those that go to none.
	Rules []check.Rule
	// Adviser adds what the cloud knows to the diagnosis of a failure. It may be nil.
	Adviser explain.Adviser
	// NewAccount returns an account that knows nothing yet. Without it, account files of this cloud are refused.
	NewAccount func() account.Account

	// API is nil for a cloud that gonogo cannot ask anything. Storage is its buckets.
	API     API
	Storage blob.Scheme
	// AccountsFolder keeps its pulled accounts in the state folder, and CatalogFile its refreshed catalog in the cache.
	AccountsFolder, CatalogFile string
}

// Lister is a seller that can also list and describe what it sells, for `gonogo gpus`, `machines` and `plan`.
type Lister interface {
	offering.Seller
	// Machines returns the predefined types, by family and size.
	Machines() []*offering.Machine
	// Shapes returns each machine that can have a model, with the fewest of it. For a nil model, each has only what is built in.
	// For nil machines, it returns every way of getting the model.
	Shapes(machines []*offering.Machine, model *offering.Accelerator) []offering.Shape
	// Services are those whose part of the catalog can be listed alone. OfferedBy takes one of them, or "" for all of it.
	Services() []job.Service
	OfferedBy(service job.Service, shape offering.Shape, region *offering.Region) offering.Presence
	// AcceleratorQuotas returns those that a model draws on when it is bought on demand.
	AcceleratorQuotas(model string) map[job.Service]offering.Metric
	// PriceNotes say what the prices of a placement mean, and what they leave out: first in general, and last of its disks.
	PriceNotes(placed []*offering.Offering) (first, last []string)
}

// API is what gonogo asks of a cloud, and of the user's settings for it. An id is that of an account.
type API interface {
	// AccountID completes the one that a flag or a file names, from the user's default and the accounts that have been pulled.
	AccountID(named, configured string, pulled func() []string) (string, error)
	// Pull reads an account. A part that may not be read stays unknown.
	Pull(ctx context.Context, id string, current offering.Seller) (account.Pulled, error)
	// NewFile returns what the JSON of a pulled account decodes into.
	NewFile() account.Pulled

	// Names returns what a group names in this cloud, for LookUp to ask about.
	Names(g *job.Group) account.Named
	LookUp(ctx context.Context, named account.Named) *account.Live

	// ProposeIncreases returns a request for each quota that is too low. It files none.
	ProposeIncreases(ctx context.Context, id string, shortfalls []quota.Peak) ([]Increase, error)

	// RefreshCatalog reads what an account sees of the cloud's lists. It writes the cache file, or given a folder the tables in that.
	RefreshCatalog(ctx context.Context, id string, current offering.Seller, cache, folder string) (CatalogRefresh, error)
	// UnpackCatalog reads such a cache file.
	UnpackCatalog(file []byte) (Lister, error)

	// IsReply reports whether an error is the cloud's own answer to a call.
	IsReply(err error) bool
}

// What a SetupError may lack.
var (
	ErrNoAccount     = errors.New("no account is named")
	ErrNoCredentials = errors.New("there are no credentials")
)

// SetupError says in a cloud's own words what this machine lacks for it.
type SetupError struct {
	Lacks   error
	Message string
}

func (e *SetupError) Error() string { return e.Message }
func (e *SetupError) Unwrap() error { return e.Lacks }

// Increases are the requests for quota that a job file calls for.
type Increases struct {
	Project  string     `json:"project"`
	Requests []Increase `json:"requests"`
}

// IncreaseState is how far a request has got.
type IncreaseState string

// The states of a request.
const (
	Proposed   IncreaseState = "proposed"
	Ineligible IncreaseState = "ineligible"
	Pending    IncreaseState = "pending"
	Granted    IncreaseState = "granted"
	Refused    IncreaseState = "refused"
)

// Increase is one quota's new limit.
type Increase struct {
	Metric string        `json:"metric"`
	Region string        `json:"region"`
	Limit  float64       `json:"limit"`
	Wanted float64       `json:"wanted"`
	State  IncreaseState `json:"state"`
	Detail string        `json:"detail,omitempty"`

	// File sends a request that is Proposed, and returns the cloud's answer.
	File func(ctx context.Context, email, reason string) (state IncreaseState, detail string, err error) `json:"-"`
}

// Has reports whether any request is in one of the states.
func (all Increases) Has(states ...IncreaseState) bool {
	return slices.ContainsFunc(all.Requests, func(i Increase) bool { return slices.Contains(states, i.State) })
}

// File sends the proposed requests, and writes the cloud's answer into each.
func (all Increases) File(ctx context.Context, email, reason string) (err error) {
	for n := range all.Requests {
		if i := &all.Requests[n]; i.State == Proposed && err == nil {
			i.State, i.Detail, err = i.File(ctx, email, reason)
		}
	}
	return err
}

// CatalogRefresh is what a refresh read, and where it put that.
type CatalogRefresh struct {
	Project      string `json:"project"`
	Path         string `json:"path"`
	Date         string `json:"date"`
	PreviousDate string `json:"previous_date"`
	Changes
}

// Changes says how a refreshed catalog differs from the one before.
type Changes struct {
	NewMachines        []string    `json:"new_machines"`
	GoneMachines       []string    `json:"gone_machines"` // no longer listed, and so doubtful
	DeprecatedMachines []string    `json:"deprecated_machines"`
	ResizedMachines    []string    `json:"resized_machines"`
	NewZones           []string    `json:"new_zones"`
	Offers             []OfferMove `json:"offers"`
	Prices             []PriceMove `json:"prices"`
	RatesRead          int         `json:"rates_read"`
	RatesKept          int         `json:"rates_kept"`     // with their old date, for want of a sure SKU
	DoubtedPrices      []PriceMove `json:"doubted_prices"` // too far from the old price to be taken
	UnreadZones        []string    `json:"unread_zones"`
	LeftOut            []string    `json:"left_out"` // hardware and zones that the APIs do not describe well enough
}

// OfferMove is a change in where something is offered.
type OfferMove struct {
	Kind     string   `json:"kind"` // family, accelerator or machine
	Name     string   `json:"name"`
	Listed   []string `json:"listed"`
	Doubtful []string `json:"doubtful"`
}

// PriceMove is a change in one rate.
type PriceMove struct {
	Name   string   `json:"name"`
	Per    string   `json:"per"` // vcpu-hour, gib-hour, hour or gib-month
	Region string   `json:"region"`
	Mode   job.Mode `json:"mode"`
	OldUSD float64  `json:"old_usd,omitempty"`
	NewUSD float64  `json:"new_usd"`
}
