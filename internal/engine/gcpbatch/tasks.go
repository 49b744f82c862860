package gcpbatch

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
)

const tasksPerPage = 500

// Tasks implements staged.Platform.
func (p Platform) Tasks(ctx context.Context, resource string, onlyFailed bool) (map[int]staged.Task, error) {
	call := p.jobs.TaskGroups.Tasks.List(resource + "/taskGroups/group0").PageSize(tasksPerPage)
	if onlyFailed {
		call.Filter("State=FAILED")
	}
	tasks := map[int]staged.Task{}
	err := call.Pages(ctx, func(page *api.ListTasksResponse) error {
		for _, task := range page.Tasks {
			if index, err := strconv.Atoi(path.Base(task.Name)); err == nil && task.Status != nil {
				tasks[index] = readTask(task.Status)
			}
		}
		return nil
	})
	return tasks, err
}

// readTask counts a try from the event that makes the task RUNNING to the next that gives it another state.
func readTask(status *api.TaskStatus) staged.Task {
	task := staged.Task{Ended: status.State == "SUCCEEDED" || status.State == "FAILED"}
	running := false
	for _, event := range status.StatusEvents {
		if event.TaskState == "" || running == (event.TaskState == "RUNNING") {
			continue
		}
		running = !running
		if running {
			task.Tries = append(task.Tries, engine.Span{From: google.Time(event.EventTime)})
		} else {
			task.Tries[len(task.Tries)-1].To = google.Time(event.EventTime)
		}
	}
	if status.State == "FAILED" {
		task.Failure = failure(status.StatusEvents)
	}
	return task
}

func failure(events []*api.StatusEvent) string {
	if len(events) == 0 || events[len(events)-1].Description == "" {
		return "Batch failed the task"
	}
	last := events[len(events)-1]
	if last.TaskExecution != nil && !strings.Contains(last.Description, "exit code") {
		return fmt.Sprintf("%s (exit code %d)", last.Description, last.TaskExecution.ExitCode)
	}
	return last.Description
}
