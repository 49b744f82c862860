package local

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
)

// Host describes this machine. It reads files and runs nothing.
func Host() account.Host {
	host := account.Host{Name: "this machine", Arch: runtime.GOARCH, CPUs: float64(runtime.NumCPU()), MemoryGiB: memoryBytes() / (1 << 30)}
	countGPUs(&host, os.DirFS("/"))
	host.AcceleratorUnsure = host.AcceleratorUnsure || !Supported
	return host
}

func countGPUs(host *account.Host, root fs.FS) {
	cards, _ := fs.Glob(root, "proc/driver/nvidia/gpus/*/information")
	for _, card := range cards {
		text, _ := fs.ReadFile(root, card)
		_, model, _ := strings.Cut(string(text), "Model:")
		model, _, _ = strings.Cut(model, "\n")
		host.Accelerator, host.Count = strings.TrimSpace(model), host.Count+1
	}
	// These show accelerators that NVIDIA's list does not: in a container, under WSL, AMD's, and TPUs.
	host.AcceleratorUnsure = len(cards) == 0 && slices.ContainsFunc([]string{"dev/nvidiactl", "dev/dxg", "dev/kfd", "dev/accel0", "dev/vfio/0"}, func(device string) bool {
		_, err := fs.Stat(root, device)
		return err == nil
	})
}
