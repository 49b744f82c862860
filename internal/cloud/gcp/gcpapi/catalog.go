package gcpapi

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/cloudbilling/v1"
	"google.golang.org/api/compute/v1"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog/refresh"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// computeSKUs is Compute Engine's name in Cloud Billing.
const computeSKUs = "services/6F81-5844-456A"

// Listing reads the machine types and accelerators that a project sees, and Compute Engine's price list. It fails if any page does.
func (c *Client) Listing(ctx context.Context, project string) (refresh.Listing, error) {
	var machines, accelerators, prices refresh.Listing
	calls, ctx := errgroup.WithContext(ctx)
	for what, call := range map[string]func() error{
		"the machine types of " + project: func() error { return c.listMachines(ctx, project, &machines) },
		"the accelerators of " + project:  func() error { return c.listAccelerators(ctx, project, &accelerators) },
		"Cloud Billing's prices":          func() error { return c.listSKUs(ctx, &prices) },
	} {
		calls.Go(func() error {
			if err := call(); err != nil {
				return fmt.Errorf("%s cannot be read: %w", what, plain(err))
			}
			return nil
		})
	}
	err := calls.Wait()
	partial := prose.Names(slices.Concat(machines.Partial, accelerators.Partial), path.Base)
	return refresh.Listing{Machines: machines.Machines, Accelerators: accelerators.Accelerators, SKUs: prices.SKUs, Partial: partial}, err
}

// emptyPage is the warning for a zone that has nothing on this page, which says nothing of the other pages.
const emptyPage = "NO_RESULTS_ON_PAGE"

func withdrawn(status *compute.DeprecationStatus) bool {
	return status != nil && (status.State == "OBSOLETE" || status.State == "DELETED")
}

func (c *Client) listMachines(ctx context.Context, project string, into *refresh.Listing) error {
	return c.compute().MachineTypes.AggregatedList(project).Pages(ctx, func(page *compute.MachineTypeAggregatedList) error {
		into.Partial = append(into.Partial, page.Unreachables...)
		for scope, list := range page.Items {
			if list.Warning != nil && list.Warning.Code != emptyPage {
				into.Partial = append(into.Partial, scope)
			}
			for _, t := range list.MachineTypes {
				if t != nil {
					into.Machines = append(into.Machines, machineType(t, path.Base(scope)))
				}
			}
		}
		return nil
	})
}

func machineType(t *compute.MachineType, zone string) refresh.MachineType {
	m := refresh.MachineType{
		Name: t.Name, Zone: zone, Arch: map[string]string{"X86_64": offering.AMD64, "ARM64": offering.ARM64}[t.Architecture],
		VCPUs: int(t.GuestCpus), MemoryMiB: int(t.MemoryMb), SharedCore: t.IsSharedCpu,
		Deprecated: t.Deprecated != nil && t.Deprecated.State == "DEPRECATED", Withdrawn: withdrawn(t.Deprecated),
	}
	if len(t.Accelerators) > 0 && t.Accelerators[0] != nil {
		m.Accelerator, m.Count = t.Accelerators[0].GuestAcceleratorType, int(t.Accelerators[0].GuestAcceleratorCount)
	}
	if t.BundledLocalSsds != nil {
		m.LocalSSDs = int(t.BundledLocalSsds.PartitionCount)
	}
	return m
}

func (c *Client) listAccelerators(ctx context.Context, project string, into *refresh.Listing) error {
	return c.compute().AcceleratorTypes.AggregatedList(project).Pages(ctx, func(page *compute.AcceleratorTypeAggregatedList) error {
		into.Partial = append(into.Partial, page.Unreachables...)
		for scope, list := range page.Items {
			if list.Warning != nil && list.Warning.Code != emptyPage {
				into.Partial = append(into.Partial, scope)
			}
			for _, t := range list.AcceleratorTypes {
				if t != nil && !withdrawn(t.Deprecated) {
					into.Accelerators = append(into.Accelerators, refresh.AcceleratorType{Name: t.Name, Zone: path.Base(scope)})
				}
			}
		}
		return nil
	})
}

func (c *Client) listSKUs(ctx context.Context, into *refresh.Listing) error {
	list := Open(c, cloudbilling.NewService, "cloudbilling", "").Services.Skus.List(computeSKUs).CurrencyCode("USD")
	return list.Pages(ctx, func(page *cloudbilling.ListSkusResponse) error {
		for _, sku := range page.Skus {
			// With no time range asked for, the one entry of pricingInfo is the present price.
			if sku == nil || sku.Category == nil || len(sku.PricingInfo) != 1 || sku.PricingInfo[0] == nil ||
				sku.PricingInfo[0].PricingExpression == nil {
				continue
			}
			price := sku.PricingInfo[0].PricingExpression
			read := refresh.SKU{Description: sku.Description, UsageType: sku.Category.UsageType, Unit: price.UsageUnit, Regions: sku.ServiceRegions}
			for _, tier := range price.TieredRates {
				if tier != nil && tier.UnitPrice != nil && tier.UnitPrice.CurrencyCode == "USD" {
					read.USD = append(read.USD, float64(tier.UnitPrice.Units*1e9+tier.UnitPrice.Nanos)/1e9)
				}
			}
			into.SKUs = append(into.SKUs, read)
		}
		return nil
	})
}
