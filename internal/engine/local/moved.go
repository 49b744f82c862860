package local

import (
	"context"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/task"
)

// These stand in until app and cli take them from package task.

const (
	RunnerCommand    = task.Command
	SuperviseCommand = task.SuperviseCommand
	Supported        = task.Supported
)

func New(root string, grace time.Duration) *Engine {
	return Open(root, grace, gcpapi.NewClient().Blobs())
}
func RunTask(args []string) int                          { return task.Main(args, gcpapi.NewClient().Blobs()) }
func Host() account.Host                                 { return task.Host() }
func WorkingRuntime(ctx context.Context) (string, error) { return task.WorkingRuntime(ctx) }
func NewSession() *syscall.SysProcAttr                   { return task.NewSession() }
func Wake(pid int)                                       { task.Wake(pid) }
