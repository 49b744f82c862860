package task

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
)

// Host describes this machine. It reads files and runs nothing.
func Host() account.Host {
	host := account.Host{Name: "this machine", Arch: runtime.GOARCH, CPUs: float64(runtime.NumCPU()), MemoryGiB: memoryBytes() / (1 << 30)}
	countGPUs(&host, os.DirFS("/"))
	if visible, narrowed := visibleDevices(); narrowed {
		host.Count = float64(len(visible))
		host.AcceleratorUnsure = len(visible) > 0 && host.Accelerator == ""
	}
	host.AcceleratorUnsure = host.AcceleratorUnsure || !Supported
	host.HasContainers = len(runtimes()) > 0
	return host
}

const devicesVariable = "CUDA_VISIBLE_DEVICES"

// visibleDevices returns the GPUs that this process was given, if it was given a list.
func visibleDevices() (names []string, narrowed bool) {
	list, narrowed := os.LookupEnv(devicesVariable)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" || name[0] == '-' || name == "NoDevFiles" {
			break // as CUDA reads it
		}
		names = append(names, name)
	}
	return names, narrowed
}

// Devices returns the names of this machine's GPUs that tasks may be given.
func Devices(host account.Host) []string {
	names, narrowed := visibleDevices()
	for i := 0; !narrowed && i < int(host.Count); i++ {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

// oomKills returns how many processes the kernel has killed for lack of memory, in any cgroup, or 0 where it does not say.
func oomKills() int64 {
	text, _ := os.ReadFile("/proc/vmstat")
	_, rest, _ := strings.Cut(string(text), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(count, 10, 64)
	return n
}

// oomCounter remembers the last count.
type oomCounter struct {
	sync.Mutex
	at    time.Time
	count int64
}

// recent may be a moment old, as the kernel takes longer to count than a short task takes to start.
func (last *oomCounter) recent(now time.Time) int64 {
	last.Lock()
	defer last.Unlock()
	if now.Sub(last.at) > 50*time.Millisecond {
		last.at, last.count = now, oomKills()
	}
	return last.count
}

func countGPUs(host *account.Host, root fs.FS) {
	cards, _ := fs.Glob(root, "proc/driver/nvidia/gpus/*/information")
	for _, card := range cards {
		text, _ := fs.ReadFile(root, card)
		_, model, _ := strings.Cut(string(text), "Model:")
		model, _, _ = strings.Cut(model, "\n")
		host.Accelerator = strings.TrimSpace(model)
		host.Count++
	}
	// These show accelerators that NVIDIA's list does not: in a container, under WSL, AMD's, and TPUs.
	signs := []string{"dev/nvidiactl", "dev/dxg", "dev/kfd", "dev/accel0", "dev/vfio/0"}
	host.AcceleratorUnsure = len(cards) == 0 && slices.ContainsFunc(signs, func(device string) bool {
		_, err := fs.Stat(root, device)
		return err == nil
	})
}
