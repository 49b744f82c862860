package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

// explainPatience bounds the reading of a log that was sent compressed.
const explainPatience = 20 * time.Second

func (c *call) check(request api.CheckQuery) (preflight.Report, error) {
	defer c.compute()()
	request.Text = c.text
	result, err := c.sandbox.Check(request.Sent, request.Fix, request.UnsafeFixes)
	if result.Verdict == preflight.Unreadable && !result.WhollySkipped() && c.mayHaveLostItsLines() {
		result.Findings[0].Remedy = "it came as one line; `curl -d` drops a file's line ends, and `--data-binary` keeps them"
	}
	return preflight.ReportOf(result), err
}

func (c *call) plan(request api.PlanQuery) (preflight.Plan, error) {
	defer c.compute()()
	top := *cmp.Or(request.Top, new(100))
	request.Text = c.text
	if top < 0 {
		return preflight.Plan{}, errors.New("top must be 0 or more")
	}
	return c.sandbox.Plan(request.Sent, top)
}

func (c *call) explain(request api.ExplainQuery) (preflight.Explanation, error) {
	defer c.compute()()
	ctx, cancel := context.WithTimeout(c.ctx, explainPatience)
	defer cancel()
	return c.sandbox.Explain(ctx, request.Name, bytes.NewReader(c.text))
}

func (c *call) gpus(request api.GPUQuery) (lookup.GPUs, error) {
	defer c.compute()()
	return c.sandbox.GPUs(lookup.Filter{
		Name: request.Name, Region: request.Region, Engine: request.Engine, AsOf: request.AsOf,
		MemoryGiB: request.MemoryGiB, MaxPrice: request.MaxPrice, Spot: request.Spot, All: request.All,
	})
}
