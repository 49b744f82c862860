package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	notifyTries   = 3
	notifyTimeout = 10 * time.Second
)

// notice is what notify is sent. Text suits the webhooks of Slack and Google Chat.
type notice struct {
	Text    string           `json:"text"`
	Kind    ledger.EventKind `json:"kind"`
	Message string           `json:"message"`
	Time    time.Time        `json:"time"`
	Run     string           `json:"run"`
	State   ledger.State     `json:"state"`
	Reason  string           `json:"reason"`
	CostUSD float64          `json:"cost_usd"`
}

// notifyUntilDone passes on a run's warnings, stops and end beside its supervisor, which a slow receiver must not hold up.
// The function that it returns sends the last ones, and waits for that.
func (r *Runs) notifyUntilDone(ctx context.Context, d *Definition) (finish func()) {
	done, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		for last := false; !last && ctx.Err() == nil; {
			select {
			case <-done:
				last = true
			case <-time.After(4 * Poll):
			}
			_ = r.notify(ctx, *d) // an error of the ledger's is also the supervisor's, which reports it
		}
	}()
	return func() {
		close(done)
		<-finished
	}
}

// notify records each notice after it was sent, so a crash may repeat one but never loses one.
func (r *Runs) notify(ctx context.Context, d Definition) error {
	run, err := r.ledger.Find(ctx, d.Run.ID)
	if err != nil {
		return err
	}
	events, err := r.ledger.Events(ctx, run.ID, run.Notified, -1)
	if err == nil {
		d.Run, err = r.ledger.Find(ctx, run.ID) // the state is now no older than the events
	}
	for i := 0; i < len(events) && err == nil; i++ {
		e := events[i]
		if !slices.Contains([]ledger.EventKind{ledger.WarningEvent, ledger.StopEvent, ledger.EndEvent}, e.Kind) {
			continue
		}
		var notes []ledger.Event
		if err := d.send(ctx, e); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			notes = append(notes, ledger.Event{Time: time.Now(), Kind: ledger.NoteEvent, Message: "notify failed: " + err.Error()})
		}
		err = r.ledger.SetNotified(ctx, run.ID, e.ID, notes...)
	}
	return err
}

// notifyOfInterruption goes past the ledger, which may be what has failed.
func (d *Definition) notifyOfInterruption(ctx context.Context, what string, cause error) {
	if d.Run.Notify == "" {
		return
	}
	now := *d
	now.Run.State, now.Run.Reason = ledger.Interrupted, cause.Error()
	warning := ledger.Event{Time: time.Now(), Kind: ledger.WarningEvent, Message: fmt.Sprintf("run %s %s: %v", d.Run.ID, what, cause)}
	_ = now.send(ctx, warning) // the cause is the error to report
}

func (d *Definition) send(ctx context.Context, e ledger.Event) error {
	run := d.Run
	target := strings.TrimSpace(run.Notify)
	if variable, ok := strings.CutPrefix(target, job.SecretFromEnv); ok {
		if target = os.Getenv(variable); target == "" {
			return fmt.Errorf("$%s is not set", variable)
		}
	}
	body, err := json.Marshal(notice{
		Text: fmt.Sprintf("gonogo %s: %s", run.Name, e.Message), Kind: e.Kind, Message: e.Message, Time: e.Time,
		Run: run.ID, State: run.State, Reason: run.Reason, CostUSD: run.CostUSD,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	if strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://") {
		for try := 1; ; try++ {
			if err = post(ctx, target, body); err == nil || try == notifyTries {
				return err
			}
			time.Sleep(time.Duration(try) * 4 * Poll)
		}
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", target)
	cmd.Dir = filepath.Dir(run.File)
	cmd.Stdin = bytes.NewReader(append(body, '\n'))
	cmd.WaitDelay = time.Second
	cmd.Env = append(engine.Without(os.Environ(), engine.SecretVariables(d.Specs)),
		"GONOGO_RUN="+run.ID, "GONOGO_EVENT="+string(e.Kind), "GONOGO_MESSAGE="+e.Message, "GONOGO_STATE="+string(run.State))
	return cmd.Run()
}

// post keeps the address out of its errors, as it is often the webhook's password.
func post(ctx context.Context, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's address is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("the webhook answered " + response.Status)
	}
	return nil
}
