// Package tasks gives the tasks of a dsub job, on any engine, the folders and the logs that dsub's scripts expect.
package tasks

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
	"github.com/gonogo-run/gonogo/internal/unit"
)

//go:embed dsub.sh
var wrapper string

// User returns a user as ids and dstat show them. "" is the one who runs this.
func User(name string) string {
	if current, err := user.Current(); err == nil {
		name = cmp.Or(name, current.Username)
	}
	return dsub.AsLabel(cmp.Or(name, os.Getenv("USER"), "nobody"))
}

// Spec puts the command's script under dsub.sh, and keeps the picked rows of its table.
func Spec(spec *engine.JobSpec, g *job.Group, j *job.Job, _ format.LaunchHost) error {
	if g.File.Name != dsub.Line {
		return errors.New("a script that calls dsub runs as it is, once `gonogo links` has put gonogo's dsub on the PATH")
	}
	d, err := readJob(g.Flags, j)
	if err != nil {
		return err
	}
	e := &spec.Job
	e.Script = wrap(d, g.Flags.Has("command"), j, nil)
	e.Env, e.Files = carry(d, d.Parameters)
	// A task sees nothing of the submitter's folder. Slurm only looks for the image there.
	e.Workdir = map[dsub.ProviderName]string{dsub.Local: "/", dsub.TestFails: "/", dsub.Slurm: d.Dir}[d.Provider]
	if d.Provider.IsLocal() && e.Image != "" && g.Flags.Has("block-external-network") {
		e.Options = []string{"--network", "none"}
	}
	if j.Table != nil {
		spec.TablePath, spec.TrimsCells = "", false
		spec.TableText = dsub.Numbered(j.Table)
	}
	if e.Cloud != nil {
		toCloud(e, g, j)
	}
	store(spec, d)
	return nil
}

// SetUp tells a job of its run's folder, which is named for its id.
func SetUp(spec *engine.JobSpec, runDir string) error {
	e, d := &spec.Job, JobOf(spec)
	e.Run = filepath.Base(runDir)
	if e.Cloud == nil && !kubernetes.HasClaim(e) {
		d.Checkpoints = task.Root(filepath.Dir(runDir)).CheckpointsDir(e)
	}
	if d.Provider == dsub.Local {
		// The task folders stay where other users cannot read them, and a link shows them where dsub has them.
		d.TaskFolders = filepath.Join(runDir, "dsub-local")
		if err := os.Mkdir(d.TaskFolders, 0o700); err != nil {
			return err
		}
		links := filepath.Join(os.TempDir(), "dsub-local")
		if os.MkdirAll(links, 0o777) == nil {
			_ = os.Symlink(d.TaskFolders, filepath.Join(links, e.Run)) // the job does not need it, and that folder may be another user's
		}
	}
	store(spec, d)
	return nil
}

func readJob(f *source.Node, j *job.Job) (d *dsub.JobOptions, err error) {
	text := func(name string) string { return f.Get(name).String() }
	d = &dsub.JobOptions{
		Provider: dsub.ProviderNamed(text("provider")), User: User(text("user")),
		Location: cmp.Or(text("location"), dsub.DefaultLocation), UserProject: text("user-project"),
		Script: j.Script.V, Logging: text("logging"), Numbered: j.Retries.V > 0,
	}
	d.Name, d.ScriptName = dsub.Names(text("name"), text("script"), text("command"))
	if f.Has("command") {
		d.Script = "#!/usr/bin/env bash\n" + d.Script
	} else {
		d.Script = strings.ReplaceAll(d.Script, "\r\n", "\n") // dsub reads the file as text
	}
	d.Parameters, _ = dsub.Parameters(func(kind dsub.ParameterKind) []string { return listed(f.Get(string(kind))) })
	d.LogEvery, _ = dsub.Duration(cmp.Or(text("log-interval"), "60s")) // the reader has checked it
	d.Home, _ = os.UserHomeDir()                                       // without one, ~ is the root
	d.Dir, err = os.Getwd()
	return d, err
}

func listed(n *source.Node) (values []string) {
	for _, item := range n.List() {
		values = append(values, item.Text)
	}
	return values
}

// wrap returns dsub.sh with its settings. secrets are the variables whose values it keeps out of the logs that it writes.
func wrap(d *dsub.JobOptions, isCommand bool, j *job.Job, secrets []string) string {
	flag := map[bool]string{true: "1"}
	var text strings.Builder
	fmt.Fprintf(&text, "_file_name=%s _script=%s\n", shell.Quote(d.ScriptName), shell.Quote(d.Script))
	fmt.Fprintf(&text, "_is_command=%s _is_local=%s _in_image=%s _every=%.0f\n",
		flag[isCommand], flag[d.Provider.IsLocal()], flag[d.Provider == dsub.Kubernetes], math.Ceil(d.LogEvery.Seconds()))
	fmt.Fprintf(&text, "_on_slurm=%s _on_host=%s\n", flag[d.Provider == dsub.Slurm], shell.Quote(strings.Join(hostVariables(d, j), " ")))
	fmt.Fprintf(&text, "_secrets=%s\n", shell.Quote(strings.Join(secrets, " ")))
	if len(secrets) > 0 {
		text.WriteString(launcher.Mask())
	}
	return text.String() + launcher.Compact(wrapper)
}

// hostVariables returns all that a task without a container gets, and nil for one that has a container.
func hostVariables(d *dsub.JobOptions, j *job.Job) []string {
	if j.Image.Given() {
		return nil
	}
	// The engine finds a task's processes by the last.
	names := strings.Fields("PATH HOME USER LOGNAME TMPDIR DATA_ROOT CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GONOGO_ATTEMPT_KEY")
	names = append(names, job.TaskVariables()...)
	for _, p := range d.Parameters {
		if p.Kind != dsub.Label {
			names = append(names, p.Name)
		}
	}
	return append(names, j.Table.Variables()...)
}

// toCloud adds what only dsub's flags ask of a machine. The staging folder is in the bucket of the logs, which the job can write to.
func toCloud(e *engine.TaskSpec, g *job.Group, j *job.Job) {
	c, f := e.Cloud, g.Flags
	disk := j.Pools[0].Options[0].Disks[1]
	if !g.Staging.Known() {
		c.Staging, c.OwnBucket = blob.BucketURL(f.Get("logging").String())+"/.gonogo", false
	}
	c.Network, c.Subnetwork = f.Get("network").String(), f.Get("subnetwork").String()
	drivers, _ := unit.Bool(f.Get("install-gpu-drivers").String())
	gcpbatch.VMSettings.Set(e, gcpbatch.VMOptions{
		DataDiskType: disk.Type.V, DataDiskGiB: disk.GiB.V,
		BootImage: f.Get("boot-disk-image").String(), CPUPlatform: f.Get("cpu-platform").String(),
		Scopes: listed(f.Get("scopes")), NoDrivers: f.Has("install-gpu-drivers") && !drivers,
		Monitored: f.Has("enable-stackdriver-monitoring"), Offline: f.Has("block-external-network"),
	})
	e.Needs.MemoryGiB, _ = unit.Number(f.Get("min-ram").String()) // without it, the task has its machine's
}

// RemoveToken implements engine.TokenRemover. It still sends the token to Batch as dsub does, so that a script needs no further service.
func (o *owner) RemoveToken(t engine.Token, spec *engine.JobSpec, g *job.Group, j *job.Job) {
	e, d := &spec.Job, o.JobOptions
	if e.Cloud != nil {
		e.Cloud.SecretsInRequest = true
	}
	t.RemoveFromVariables(e, e.Env)
	for i, p := range d.Parameters {
		if p.Kind == dsub.Env {
			d.Parameters[i].Value = strings.ReplaceAll(p.Value, t.Value, mask.Mark)
		}
	}
	if g.Flags.Has("command") && t.RemoveFromScript(e, &d.Script) {
		own := dsub.Parameter{Kind: dsub.Env, Name: t.Variable, Value: mask.Mark}
		if !slices.ContainsFunc(d.Parameters, own.Clashes) {
			d.Parameters = append(d.Parameters, own)
		}
	}
	e.Script = wrap(d, g.Flags.Has("command"), j, slices.Sorted(maps.Keys(e.Secrets)))
	store(spec, d)
}

const (
	// Settings are what a run keeps of its dsub command.
	Settings engine.Settings[*dsub.JobOptions] = dsub.Name
	// taskVariable holds the shell by which dsub.sh learns of a task's files and logs.
	taskVariable = "GONOGO_DSUB_TASK"
	// defaultScopes are those that dsub gives a service account.
	defaultScopes = "bigquery compute devstorage.full_control genomics logging.write monitoring.write"
)

// owner is an engine.Owner and a supervise.Observer.
type owner struct {
	*dsub.JobOptions
	storage  *blob.Client
	loggedAt time.Time
}

// JobOf returns a spec's job as dsub knows it, or nil if it is not dsub's.
func JobOf(spec *engine.JobSpec) *dsub.JobOptions {
	if o, ok := spec.Owner.(*owner); ok {
		return o.JobOptions
	}
	return nil
}

// store puts a job in its spec.
func store(spec *engine.JobSpec, d *dsub.JobOptions) {
	Settings.Set(&spec.Job, d)
	own(spec, d)
}

// Restore completes a spec that comes from the ledger, if it is dsub's. The first release stored nothing of what follows from the job.
func Restore(spec *engine.JobSpec) {
	if d := Settings.Get(&spec.Job); d != nil {
		own(spec, d)
	}
}

// own says in general terms what a job asks of the engine and the supervisor.
func own(spec *engine.JobSpec, d *dsub.JobOptions) {
	spec.Owner = &owner{JobOptions: d}
	e := &spec.Job
	e.UserScript = d.Script
	e.Independent, e.CleanEnv = true, true
	e.BillingProject = d.UserProject
	e.Data = &engine.DataFolder{At: dsub.DataRoot}
	for _, p := range d.Parameters {
		if p.Kind == dsub.Mount && isStaged(d, p) {
			e.Data.Mounts = append(e.Data.Mounts, engine.Mount{Source: d.Locate(p.Value), Inside: p.Inside()})
		}
	}
	if c := e.Cloud; c != nil {
		e.LogFolder = d.LogFolder()
		labels := map[string]string{}
		maps.Copy(labels, c.Labels)
		maps.Copy(labels, d.Labels(e.Run))
		c.Labels = labels
		if vm := gcpbatch.VMSettings.Get(e); c.ServiceAccount != "" && vm.Scopes == nil {
			vm.Scopes = strings.Fields(defaultScopes)
			gcpbatch.VMSettings.Set(e, vm)
		}
	}
}

// Attempt implements engine.Owner.
func (o *owner) Attempt(key engine.Key, table *job.Table) engine.Attempt {
	task := dsub.TaskOf(table, key.Task)
	a := engine.Attempt{Key: key}
	a.Env, a.Files = carry(o.JobOptions, task.Parameters)

	var calls strings.Builder
	logName := shell.Quote(o.LogName(key.Run, task))
	calls.WriteString("_log " + strings.ReplaceAll(logName, dsub.AttemptField, `'"$GONOGO_ATTEMPT"'`))
	for _, p := range slices.Concat(o.Parameters, task.Parameters) {
		isRenamed := p.Kind == dsub.Env && p.Carrier() != p.Name
		if !isRenamed && !isStaged(o.JobOptions, p) {
			continue
		}
		inside := ""
		if !isRenamed && p.Value != "" {
			inside = p.Inside()
		}
		fmt.Fprintf(&calls, "; _%s %s %s %s", strings.ReplaceAll(string(p.Kind), "-", "_"), p.Name, p.Carrier(), shell.Quote(inside))
	}
	a.Env[taskVariable] = calls.String()
	return a
}

// carry returns parameters as the variables and files that an engine stages.
func carry(d *dsub.JobOptions, parameters []dsub.Parameter) (env map[string]string, files []engine.TaskFile) {
	env = map[string]string{}
	for _, p := range parameters {
		if p.Kind == dsub.Env {
			env[p.Carrier()] = p.Value
		} else if isStaged(d, p) {
			file := engine.TaskFile{Variable: p.Carrier(), Path: d.Locate(p.Value), Output: p.Kind.IsOutput(), Folder: p.Kind.IsFolder()}
			files = append(files, file)
		}
	}
	return env, files
}

func isStaged(d *dsub.JobOptions, p dsub.Parameter) bool {
	return p.Kind.IsPath() && (p.Kind != dsub.Mount || d.Provider.Mounts(p.Value))
}
