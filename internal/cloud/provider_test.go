package cloud_test

import (
	"context"
	"errors"
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud"
)

func TestOnlyProposedRequestsAreFiledAndNoneAfterAFailure(t *testing.T) {
	answer := func(state cloud.IncreaseState, err error) func(context.Context, string, string) (cloud.IncreaseState, string, error) {
		return func(context.Context, string, string) (cloud.IncreaseState, string, error) { return state, "", err }
	}
	down := errors.New("down")
	all := cloud.Increases{Requests: []cloud.Increase{
		{State: cloud.Ineligible},
		{State: cloud.Proposed, File: answer(cloud.Pending, nil)},
		{State: cloud.Proposed, File: answer(cloud.Proposed, down)},
		{State: cloud.Proposed, File: answer(cloud.Granted, nil)},
	}}
	if err := all.File(t.Context(), "a@example.com", ""); !errors.Is(err, down) || !all.Has(cloud.Pending) || all.Has(cloud.Granted) {
		t.Errorf("got %+v and %v, want the second pending, the third's error, and the fourth not sent", all.Requests, err)
	}
}
