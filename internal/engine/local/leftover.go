package local

import (
	"context"
	"os"
	"slices"
	"sync"
)

// leftover is a container or a folder that must not outlast its attempt.
type leftover struct{ runtime, container, folder string }

func (r *runner) leave(l leftover) {
	switch {
	case slices.Contains(r.leftovers, l):
		return
	case l.folder != "":
		r.note("folder %q", l.folder)
	default:
		r.note("container %s %s", l.runtime, l.container)
	}
	r.leftovers = append(r.leftovers, l)
}

// removeContainers may be repeated, and takes an error to mean that one is gone already.
func removeContainers(ctx context.Context, leftovers []leftover) {
	var all sync.WaitGroup
	for _, l := range leftovers {
		if l.container != "" {
			all.Go(func() {
				_, _ = askRuntime(ctx, l.runtime, "kill", l.container)
				_, _ = askRuntime(ctx, l.runtime, "rm", "--force", l.container)
			})
		}
	}
	all.Wait()
}

func removeFolders(leftovers []leftover) {
	for _, l := range leftovers {
		if l.folder != "" {
			_ = os.RemoveAll(l.folder)
		}
	}
}
