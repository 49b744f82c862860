package launcher

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// RowsPerFile is what bucket.sh divides a task's index by.
const RowsPerFile = 1000

// BucketTransport is the transport for machines that have buckets mounted. Under the job's folder, where ATTEMPT is an AttemptName:
//
//	units/UNIT/N.sh, inputs/        rows and local inputs, from the supervisor
//	lease, stop/ATTEMPT, stop/UNIT  its orders; an empty one cancels
//	state/TIME.ATTEMPT.WORDS        marks, whose words are end.STATUS.WHY.UNIT.INDEX, or the number of earlier tries after one of
//	                                start, stopping, unpublished and replaced
//	logs/ATTEMPT/END-START          the output, in pieces
//	outputs/ATTEMPT/                what is published to local folders
//	unpublished/, replaced/         what is kept, under ATTEMPT.TRIES
//	checkpoints/, tries/            for the next try
type BucketTransport struct {
	// Mounts is the folder in which each bucket appears.
	Mounts string
	// Folder and Shared are the URLs of the job's folder and of the run's shared one. Snapshot names the workdir's archive in the first.
	Folder, Shared, Snapshot string
	// DataDir and LogFolder, a URL, are set for a job that has a data folder.
	DataDir, LogFolder string
	// Alone means that the service may see the task fail, as that fails no other and is not retried.
	Alone bool
	// Once means that a task which the service starts again only says that it was lost.
	Once bool
	// ReadSecrets is shell that exports the task's secrets, where the service does not.
	ReadSecrets string
}

// InputURL returns where a task finds an input. A local one is mirrored, by its whole path, in the job's folder.
func (b BucketTransport) InputURL(path string) string {
	if job.IsURL(path) {
		return path
	}
	return b.Folder + "/inputs/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}

// OutputURL returns where an attempt publishes to. Each has its own stand-in for a local folder.
func (b BucketTransport) OutputURL(key engine.Key, folder string) string {
	if job.IsURL(folder) {
		return folder
	}
	return b.Folder + "/outputs/" + AttemptName(key) + "/" + strings.TrimPrefix(folder, "/")
}

func (b BucketTransport) script() string {
	settings := []string{
		"_mounts=" + b.Mounts,
		fmt.Sprintf("_job=%s _shared=%s _alone=%s _once=%s", mounted(b.Folder), mounted(b.Shared), flag(b.Alone), flag(b.Once)),
		"read_secrets() { :\n" + b.ReadSecrets + "}",
	}
	if b.Snapshot != "" {
		settings = append(settings, `_code="$_job"/`+shell.Quote(b.Snapshot))
	}
	if b.DataDir != "" {
		settings = append(settings, "export "+engine.DataDirVariable+"="+b.DataDir+" "+engine.LogDirVariable+"="+mounted(b.LogFolder))
	}
	return strings.Join(settings, "\n") + "\n" + Compact(source("bucket.sh"))
}

func (b BucketTransport) input(path string) string {
	return strings.TrimSuffix(withoutScheme(b.InputURL(path)), "/")
}

func (b BucketTransport) row(j *engine.TaskSpec, a engine.Attempt) string {
	calls := []string{":"}
	for i, f := range OutputFolders(j, a) {
		calls = append(calls, fmt.Sprintf(`"$1" %d %s %s`, i, shell.Quote(f.Variable), mounted(b.OutputURL(a.Key, f.Destination))))
	}
	return "drafts() { " + strings.Join(calls, " && ") + "; }\n"
}

// mounted is the shell's word for where a URL appears.
func mounted(url string) string { return `"$_mounts"/` + shell.Quote(withoutScheme(url)) }

func withoutScheme(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	return rest
}

// Where a pod has its volumes.
const (
	WorkMount = "/gonogo/work"
	// FilesMount has the parts of an archive: rows.sh, the LogKey's words as key and, unless they come apart, the task's files.
	FilesMount = "/gonogo/files"
	// OrdersMount has the scripts, and the orders lease, stop and stop.INDEX. AnnotationsMount has the first two again, and sooner.
	OrdersMount      = "/gonogo/orders"
	AnnotationsMount = "/gonogo/told"
	// TransferScript is transfer.sh, under the name that the first release's pods have it by.
	TransferScript = OrdersMount + "/ferry.sh"
)

const (
	// FinalStatus is a pod's exit status for a task that no retry can help.
	FinalStatus = 125
	// Patience is how long a pod waits for the supervisor to bring or take files without which its work is lost.
	Patience = 6 * time.Hour
	// copyBytes is the most that a pod keeps of its own log.
	copyBytes = 128 << 20
)

// PodTransport is the transport for Kubernetes. A pod calls the supervisor by becoming unready, which then runs the TransferScript in it.
// Its termination message is "gonogo STATUS WHY RETURN REASON", where RETURN is how its files went back:
// none, exec, claim, unpublished (on the claim) or log. The last is for small ones, which so need neither a supervisor nor exec.
type PodTransport struct {
	// Claim and JobOnClaim are the paths of the run's folder and the job's, if there is a claim.
	Claim, JobOnClaim string
	// LogMarker is the first line of the pod's log. FilesMarker starts the last, where that holds its files.
	LogMarker, FilesMarker string
	// Apart means that the task's files do not come with the Job.
	Apart, MayExec bool
	// Restarts is how often the task may lose its pod.
	Restarts int
	// Brief is how long a pod waits for the supervisor where it can do without.
	Brief time.Duration
}

// PodScripts returns those that a pod's launcher calls, by their names in OrdersMount.
func PodScripts() map[string]string {
	return map[string]string{
		path.Base(TransferScript): fmt.Sprintf("_copy_bytes=%d\n%s", copyBytes, source("transfer.sh")),
		"encrypt.sh":              source("encrypt.sh"),
	}
}

// PodInput returns where an input is, under a pod's folder for them: at its whole path or URL.
func PodInput(input string) string {
	if scheme, object, isURL := strings.Cut(input, "://"); isURL {
		return path.Join(scheme, path.Join("/", object))
	}
	return path.Join("file", strings.Replace(filepath.ToSlash(input), ":", "", len(filepath.VolumeName(input))/2))
}

func (p PodTransport) script() string {
	return strings.Join([]string{
		fmt.Sprintf("_work=%s _files=%s _orders=%s _told=%s _transfer=%s", WorkMount, FilesMount, OrdersMount, AnnotationsMount, TransferScript),
		fmt.Sprintf("_claim=%s _job=%s", shell.Quote(p.Claim), shell.Quote(p.JobOnClaim)),
		fmt.Sprintf("_log_marker=%s _files_marker=%s _copy_bytes=%d", p.LogMarker, p.FilesMarker, copyBytes),
		fmt.Sprintf("_apart=%s _may_exec=%s _restarts=%d _final_status=%d", flag(p.Apart), flag(p.MayExec), p.Restarts, FinalStatus),
		fmt.Sprintf("_brief=%d _patience=%d", seconds(p.Brief), seconds(Patience)),
		Compact(source("pod.sh")),
	}, "\n")
}

func (PodTransport) input(path string) string                    { return PodInput(path) }
func (PodTransport) row(*engine.TaskSpec, engine.Attempt) string { return "" }
