package gcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/api/aiplatform/v1"
)

const (
	vertexRetries, spotRestarts = 3, 6

	// The codes of google.rpc.
	cancelledCode, invalidCode, deadlineCode, exhaustedCode = 1, 3, 4, 8
)

var (
	// retriedStatuses are those of a crash, after which the service starts the whole job again.
	retriedStatuses = []int{6, 11, 134, 139}
	reference       = regexp.MustCompile(`\$\$|\$\([^)]*\)`)
	errPrimaryEnded = errors.New("the primary replica has ended well")
)

type replicaExit struct {
	replica
	status int
}

func (e replicaExit) Error() string {
	return fmt.Sprintf("The replica %s exited with a non-zero status of %d.", e.replica, e.status)
}

func (j *vertexJob) logSource(task string) logSource {
	return logSource{
		log: task, resource: "ml_job", resourceLabels: map[string]string{"job_id": j.id, "task_name": task},
		structured: task != "service",
	}
}

func (g *Google) runVertexJob(j *vertexJob) {
	var dry bool
	g.locked(func() { dry = g.stockOut[j.Region] })
	//nolint:revive,staticcheck // the service's words
	noStock := fmt.Errorf("Resources are insufficient in region: %s. Please try a different region.", j.Region)
	var err error
	for try := 0; dry && try <= vertexRetries; try++ {
		g.locked(func() { g.log(j.logSource("service"), "ERROR", noStock.Error()) })
		pause(j.ctx, 5*tick)
		err = noStock
	}
	for trial := 0; trial < j.trials && err == nil; trial++ {
		err = g.runTrial(j)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	j.Live, j.ended, j.State = false, now(), "JOB_STATE_FAILED"
	switch {
	case j.ctx.Err() != nil:
		j.State, j.failure = "JOB_STATE_CANCELLED", &aiplatform.GoogleRpcStatus{Code: cancelledCode, Message: "CANCELED"}
	case err == nil:
		j.State = "JOB_STATE_SUCCEEDED"
	case errors.Is(err, errTimedOut):
		// Google documents neither the state nor the words for this.
		j.State, j.failure = "JOB_STATE_CANCELLED", &aiplatform.GoogleRpcStatus{
			Code: deadlineCode, Message: "The job has run longer than its timeout.",
		}
	case dry || errors.Is(err, errPreempted):
		j.failure = &aiplatform.GoogleRpcStatus{Code: exhaustedCode, Message: noStock.Error()}
	default:
		j.failure = &aiplatform.GoogleRpcStatus{Code: invalidCode, Message: err.Error()}
	}
}

func (g *Google) runTrial(j *vertexJob) error {
	scheduling := orZero(j.spec.Scheduling)
	ctx, cancel := within(j.ctx, duration(scheduling.Timeout))
	defer cancel()
	g.locked(func() {
		if j.ctx.Err() == nil {
			j.State, j.started = "JOB_STATE_RUNNING", cmp.Or(j.started, now())
		}
	})
	for crashes, losses := 0, 0; ; {
		err := g.runReplicas(ctx, j)
		exit, _ := errors.AsType[replicaExit](err)
		switch {
		case errors.Is(err, errPrimaryEnded):
			return nil
		case errors.Is(err, errPreempted) && losses < spotRestarts:
			losses++
			g.locked(func() { g.log(j.logSource("service"), "WARNING", "The job is restarting: STOCKOUT") })
		case slices.Contains(retriedStatuses, exit.status) && crashes < vertexRetries && !scheduling.DisableRetries:
			crashes++
		default:
			return err
		}
	}
}

// runReplicas stops them all when one fails or the primary ends, and returns which it was.
func (g *Google) runReplicas(ctx context.Context, j *vertexJob) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var all sync.WaitGroup
	for _, r := range replicas(j.spec) {
		all.Go(func() {
			m := g.boot(ctx, j.record, orZero(j.spec.Scheduling).Strategy == "SPOT")
			m.mounts, m.logs = mounts{"/gcs": g.bucketsDir()}, new(j.logSource(r.String()))
			command, env := j.command(r)
			status := m.run(m.ctx, command, env)
			switch cause := m.halt(); {
			case cause != nil:
				end(cause)
			case status != 0:
				end(replicaExit{r, status})
			case r == replica{}:
				end(errPrimaryEnded)
			}
		})
	}
	all.Wait()
	return context.Cause(ctx)
}

// command returns what a replica runs. A Python package is not fetched, so its arguments are only printed.
func (j *vertexJob) command(r replica) (command []string, env map[string]string) {
	env = map[string]string{
		"CLOUD_ML_PROJECT_ID": ProjectNumber, "CLOUD_ML_JOB_ID": j.id, "CLOUD_ML_REGION": j.Region,
		"CLUSTER_SPEC": j.clusterSpec(r),
	}
	if base := strings.TrimSuffix(orZero(j.spec.BaseOutputDirectory).OutputUriPrefix, "/"); base != "" {
		maps.Copy(env, map[string]string{
			"AIP_MODEL_DIR": base + "/model/", "AIP_CHECKPOINT_DIR": base + "/checkpoints/",
			"AIP_TENSORBOARD_LOG_DIR": base + "/logs/",
		})
	}
	pool := j.spec.WorkerPoolSpecs[r.pool]
	if pool.ContainerSpec == nil {
		return append([]string{"echo", pool.PythonPackageSpec.PythonModule}, pool.PythonPackageSpec.Args...), env
	}
	for _, variable := range pool.ContainerSpec.Env {
		env[variable.Name] = expand(variable.Value, env)
	}
	for _, word := range container(pool.ContainerSpec.Command, pool.ContainerSpec.Args) {
		command = append(command, expand(word, env))
	}
	return command, env
}

// expand follows Kubernetes, on which the service runs: $$ is one dollar, and $(NAME) is a variable if there is one.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// clusterSpec gives each replica a loopback address of its own.
func (j *vertexJob) clusterSpec(own replica) string {
	cluster := map[string][]string{}
	for i, r := range replicas(j.spec) {
		pool := fmt.Sprint("workerpool", r.pool)
		cluster[pool] = append(cluster[pool], fmt.Sprintf("127.0.0.%d:2222", 1+i%254))
	}
	text, _ := json.Marshal(map[string]any{
		"cluster": cluster, "environment": "cloud", "task": map[string]any{"type": fmt.Sprint("workerpool", own.pool), "index": own.index},
	})
	return string(text)
}
