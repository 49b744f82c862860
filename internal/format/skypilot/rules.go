package skypilot

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

var clusterName = lazyregexp.New(`^[A-Za-z]([-\w.]*[A-Za-z0-9])?$`)

func rules() []check.Rule {
	return []check.Rule{
		check.Ranges(check.Range{Path: "resources.priority", Min: -1000, Max: 1000}),
		check.Names(check.NameForm{
			Path: "cluster", What: "cluster name", Longest: 1024, Filler: "-",
			Form: clusterName, Wanted: "letters, digits and inner - _ or ., with a letter first",
		}),
		{ID: check.NotHonouredRule, Job: notHonoured},
		{ID: check.ShellSyntaxRule, Job: shellSyntax},
	}
}

// What only SkyPilot sets up: without the first the task fails, and the second is lost.
const (
	needed   = " service pool volumes volume_mounts managed_secrets workdir.url resources.volumes "
	optional = " resources.ports resources.autostop resources.job_recovery event_callback "
)

// notHonoured finds what is lost where gonogo, and not SkyPilot, launches the task.
func notHonoured(p *check.Pass, j *job.Job) {
	switch {
	case j.Supports.OnHost():
		p.NotMounted(j, "file_mounts volumes volume_mounts workdir.url")
	case p.Launching && j.Supports.OnCloud():
		onBatch(p, j)
	case p.Launching && j.Supports.OnCluster():
		onCluster(p, j)
	}
}

func onCluster(p *check.Pass, j *job.Job) {
	for _, n := range check.Find(j, "file_mounts"+needed) {
		if n.Size() > len("{}") {
			p.Fail(n.At, "gonogo does not set this up on a cluster, so the task would not find it").
				WithRemedy("launch the task with sky, or name the files under inputs in a job file")
		}
	}
	for _, n := range check.Find(j, optional+"config.kubernetes.pod_config.spec.containers config.kubernetes.pod_config.spec.volumes") {
		p.Warn(n.At, "this has no effect when gonogo runs the task on a cluster").WithRemedy("launch the task with sky if it matters")
	}
}

func onBatch(p *check.Pass, j *job.Job) {
	for _, n := range check.Find(j, needed) {
		p.Fail(n.At, "this needs SkyPilot's own server, and Batch has nothing like it").WithRemedy("launch the task with sky, or take this out")
	}
	for _, n := range check.Find(j, optional+"resources.disk_tier resources.network_tier config") {
		p.Warn(n.At, "this has no effect on Batch, which opens no ports, ends its machines with the task and starts a pre-empted one again").
			WithRemedy("launch the task with sky if it matters")
	}
	for _, n := range check.Find(j, "resources.image_id") {
		if !j.Image.Given() {
			p.Fail(n.At, "Batch boots its own image, so the task would not find what this one has").WithRemedy("name a container, as docker:IMAGE")
		}
	}
	for _, n := range check.Find(j, mountPaths) {
		store := strings.ToLower(n.Get("store").String())
		isElsewhere := job.IsURL(n.String()) && !strings.HasPrefix(n.Text, "gs://") || store != "" && store != "gcs"
		if n.Is(source.List) || isElsewhere {
			p.Fail(n.At, "only a local path or a Cloud Storage bucket can be mounted on Batch").WithRemedy("copy the data to a bucket, or in setup")
		}
	}
}

func shellSyntax(p *check.Pass, j *job.Job) {
	p.ShellSyntax(j.Native.Get("setup"), false)
	p.ShellSyntax(j.Native.Get("run"), len(p.Group.Jobs) == 1)
}
