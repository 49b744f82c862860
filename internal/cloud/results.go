package cloud

import (
	"context"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
)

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
