package staged

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// piece is a part of an attempt's output. Its name is END-START, so a listing from an offset finds those that reach past it.
type piece struct {
	url        string
	start, end int64
}

// Logs implements engine.Engine. Where the launcher has written nothing and the service failed the task, the service's own log stands in.
func (e *Engine) Logs(ctx context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	p := parse(handle)
	if p.folder == "" {
		return e.serviceLog(ctx, p, offset)
	}
	r := &pieces{ctx: ctx, storage: e.storage, at: offset}
	size := offset
	err := e.storage.ListFrom(ctx, p.folder+"/logs/"+p.attempt+"/", fmt.Sprintf("%012d", offset+1), func(o blob.Object) error {
		next := piece{url: o.URL}
		_, err := fmt.Sscanf(path.Base(o.URL), "%12d-%12d", &next.end, &next.start)
		// A piece that is still being written is shorter than its name says.
		if err == nil && o.Size == next.end-next.start && next.start <= size {
			r.left = append(r.left, next)
			size = next.end
		}
		return nil
	})
	if size == 0 && err == nil && p.count == 1 && e.neverLaunched(ctx, p) {
		if log, err := e.serviceLog(ctx, p, offset); err == nil {
			return log, nil
		}
	}
	return engine.Log{ReadCloser: r, Size: size}, err
}

func (e *Engine) neverLaunched(ctx context.Context, p place) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state(p.resource).State == "" && e.look(ctx, []place{p}) != nil {
		return false
	}
	return e.units[p.resource].State == engine.Failed && e.progress(p) == nil
}

func (e *Engine) serviceLog(ctx context.Context, p place, offset int64) (log engine.Log, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state(p.resource).State == "" {
		if err := e.look(ctx, []place{p}); err != nil {
			return log, err
		}
	}
	return e.platform.Log(ctx, p.resource, e.units[p.resource].Status, offset)
}

// pieces reads each in turn, and passes over what two have in common.
type pieces struct {
	ctx     context.Context
	storage *blob.Client
	left    []piece
	at      int64
	open    io.ReadCloser
}

func (r *pieces) Read(buffer []byte) (n int, err error) {
	for n == 0 && err == nil {
		if r.open == nil {
			if len(r.left) == 0 {
				return 0, io.EOF
			}
			next := r.left[0]
			r.left = r.left[1:]
			if next.end <= r.at {
				continue
			}
			if r.open, err = r.storage.Open(r.ctx, next.url, r.at-next.start); err != nil {
				return 0, err
			}
		}
		if n, err = r.open.Read(buffer); errors.Is(err, io.EOF) {
			err = r.Close()
		}
		r.at += int64(n)
	}
	return n, err
}

func (r *pieces) Close() (err error) {
	if r.open != nil {
		r.open, err = nil, r.open.Close()
	}
	return err
}
