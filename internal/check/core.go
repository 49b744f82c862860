package check

import (
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
)

// The ids of the rules that other packages name, most of them to add their own tests.
const (
	Unreadable      = "spec/unreadable"
	NoCommandRule   = "spec/no-command"
	NotHonouredRule = "spec/not-honoured"
	ShellSyntaxRule = "spec/shell-syntax"
	RangeRule       = "limit/range"
	ItemsRule       = "limit/items"
	DurationRule    = "limit/duration"
	NameRule        = "limit/name"
	LabelRule       = "limit/label"
	ImageRule       = "image/reference"
	GPUDriverRule   = "deps/gpu-driver"
	FarFromDataRule = "location/data"
	QuotaLimitRule  = "quota/limit" // where it is ignored, quota does not hold the placement back either
)

// CoreRules returns the rules that hold for every format, engine and cloud.
func CoreRules() Rules {
	return Rules{{
		ID: Unreadable, Summary: "the file cannot be read as a job",
		Detail: "Its syntax is broken, its format is unknown or it is past a limit. Any fault in the keys and values of gonogo's own job file counts too. The exit status is 2.",
	}, {
		ID: string(job.UnknownKey), Summary: "the format has no such key",
		Detail: "A plain typing error is an error, with a suggestion. Any other key may be from a newer or older version, and is a warning.",
	}, {
		ID: string(job.RepeatedKey), Summary: "a key is set twice",
		Detail: "One of the two values is lost. camelCase and snake_case are the same key.",
	}, {
		ID: string(job.BadValue), Summary: "a value is not what its key takes",
		Detail: "Numbers may be written as strings, and a lone item stands for a list of one.",
	}, {
		ID: string(job.MissingField), Summary: "a required field is missing, or has a rival",
		Detail: "It is a warning where the launch command could supply the field.",
	}, {
		ID: string(job.Contradiction), Summary: "two fields exclude each other",
		Detail: "For example SkyPilot's infra beside cloud, or any_of beside ordered.",
	}, {
		ID: string(job.Placeholder), Summary: "a value is left for something else to fill in",
		Detail: "${VAR}, <ZONE> and {{ x }} leave their field unchecked.",
	}, {
		ID: ShellSyntaxRule, Summary: "a task's script is not valid shell",
		Detail: "An unclosed quote, bracket or if is an error. Anything else that does not parse is a warning, as a shell may take it. " +
			"So is a stray character after the last command of a lone SkyPilot task, which has done its work by then.",
	}, {
		ID: NoCommandRule, Summary: "the job has nothing to run",
		Detail: "A job needs run, or an image whose entry point does the work.",
	}, {
		ID: NotHonouredRule, Summary: "the engine cannot honour a field",
		Detail: "It is an error where the job would then do something else than it says, a warning where a safeguard is lost, and a note where the field has no meaning.",
		Job:    notSupported,
	}, {
		ID: string(job.BadPath), Summary: "a path cannot be used as it is written",
		Detail: "For dsub on Batch every path is a gs:// URL, with at most a * in its last part, and a folder needs the -recursive flag. " +
			"A job file's output cannot start with ~/.",
	}, {
		ID: string(job.MissingInput), Summary: "a file or folder that the job names does not exist",
		Detail: "Local inputs, task tables and working folders are looked for. An input that an earlier job writes need not exist yet. " +
			"A SkyPilot workdir outside the task's folder may be another machine's, so it is an error only in a run.",
	}, {
		ID: "fit/host", Summary: "a task does not fit the machine that exists",
		Detail: "That is this machine for the local engine, or the one given with --on. Only the fit counts there, and a share of a GPU is fine.",
		Job:    hostFit,
	}, {
		ID: "location/no-common-region", Summary: "no one region has the hardware of every job",
		Detail: "The jobs of a group share files, so they are placed in one region. A SkyPilot pipeline's tasks are placed one by one.",
		Group:  noCommonRegion,
	}, {
		ID: "cost/old-catalog", Summary: "the catalog is more than 90 days old",
		Detail: "Prices and zones change. `gonogo catalog refresh` reads them anew.",
		Group:  oldCatalog,
	}, {
		ID: QuotaLimitRule, Summary: "what must run at once is more than a quota's limit",
		Detail: "Jobs that start together are added up: GPUs, vCPUs by family, disks, VMs and addresses, in the region and globally. " +
			"Vertex AI has quotas of its own. It is an error only if no allowed region, machine or alternative has room; a quota that the account does not hold is unknown, not zero.",
		Group: overLimit,
	}, {
		ID: "quota/in-use", Summary: "the job has to wait for quota that is in use",
		Detail: "The limit is high enough, but other work holds the quota now, or another job of the group may still hold it.",
		Group:  inUse,
	}, {
		ID: "quota/parallelism", Summary: "quota allows fewer machines than the parallelism asks for",
		Detail: "The job runs, but narrower and for longer.",
		Group:  narrow,
	}, {
		ID: "quota/unlisted-region", Summary: "the only regions that may have room are those that the account does not list",
		Detail: "Every region for which the quota is known is short, so the job depends on one that nobody has looked at.",
		Group:  unlistedRegion,
	}, {
		ID: "access/secret", Summary: "a secret's variable is not in the environment",
		Detail: "It is a warning in a check, which may run in another shell, and an error at launch.",
		Job:    missingSecret,
	}, {
		ID: RangeRule, Summary: "a number is outside what the service takes",
		Detail: "Tasks, parallelism, retries, priorities and workers each have a published range.",
	}, {
		ID: ItemsRule, Summary: "a list is longer than the service takes",
		Detail: "Batch takes one task group and one lifecycle policy, Vertex AI four pools and 100 variables, Kubernetes 20 failure rules.",
	}, {
		ID: DurationRule, Summary: "a duration is malformed, or longer than the service allows",
		Detail: "Google's APIs take only seconds, such as 3600s. Batch ends a job after 14 days, and Flex-start after 7.",
	}, {
		ID: string(job.RequestSize), Summary: "the request is larger than the service takes",
		Detail: "Dataflow takes 10 MiB, Kubernetes 3 MiB, Batch about 1 MB, and Vertex AI 100,000 characters of arguments.",
	}, {
		ID: NameRule, Summary: "a name has characters or a length that the service refuses",
		Detail: "Most names are lower-case letters, digits and hyphens, up to 63 of them.",
	}, {
		ID: LabelRule, Summary: "a label breaks the service's rules",
		Detail: "Google's labels are lower-case letters, digits, _ and -, and a key starts with a letter. Kubernetes also allows capitals and dots.",
	}, {
		ID: ImageRule, Summary: "the container image's name is malformed",
		Detail: "A repository is lower-case and has no scheme, and one in Artifact Registry has a project, a repository and an image.",
		Job:    imageReference,
	}, {
		ID: GPUDriverRule, Summary: "the machine has a GPU and no driver",
		Detail: "Batch and Dataflow install one only if asked. It is an error where the job's commands plainly use the GPU.",
	}, {
		ID: cluster.NameRule, Summary: "the cluster has no such namespace, queue, claim, partition, account, QOS or feature",
		Detail: "It is a warning where a submit plugin may give the name a meaning, or where a manifest's claim may be created with it.",
	}, {
		ID: cluster.FitRule, Summary: "no node of the cluster can hold a task",
		Detail: "GPUs, labels, features, sizes and taints all count. " +
			"It is a warning where an autoscaler may add such a node, or the nodes are only down or full for now.",
	}, {
		ID: cluster.LimitRule, Summary: "a task is outside a limit of its namespace, partition, QOS or account",
		Detail: "Slurm may take such a job, which then stays pending for ever. " +
			"An array must also be within MaxArraySize, and the number of jobs that may be queued.",
	}, {
		ID: cluster.QuotaRule, Summary: "a job needs more than a ResourceQuota, a QOS or an account allows at once",
		Detail: "One task with all its nodes, and with the companions, must fit. " +
			"Less than the parallelism, or a quota that is in use for now, is a warning.",
	}, {
		ID: cluster.AccessRule, Summary: "the user may not do this on the cluster",
		Detail: "That is a verb that Kubernetes denies, or a partition that is closed to the user's groups, account or QOS.",
	}, {
		ID: string(job.TableRow), Summary: "a row of a task table is not the task that it seems",
		Detail: "A stray quote joins rows, and a comment, a second header, units or a total would run as a task. " +
			"What only looks like one of those is a warning, as all but the quote are in a table for dsub.",
	}, {
		ID: "input/table-header", Summary: "a task table has no header",
		Detail: "Its first row would name the variables, and not run. Where that row could be either, check warns and run does not start. " +
			"A header with --env is never taken for values.",
		Job: missingHeader,
	}, {
		ID: "input/variable-name", Summary: "the script spells a variable otherwise than the job does",
		Detail: "It is an error where a column differs only in its case, and nothing else can give the script that variable. " +
			"Where something might, and nothing is seen to read the column, check warns and run does not start.",
		Job: misspeltVariables,
	}, {
		ID: "input/shell-variable", Summary: "the shell replaces a variable's value with its own",
		Detail: "bash sets PWD, RANDOM, IFS and some others as it starts.",
		Job:    overriddenVariables,
	}, {
		ID: "input/same-output", Summary: "two tasks have one output file",
		Detail: "Only one result would stay. Tasks may share a folder, and a job may replace the output of one that it waits for. " +
			"It is a warning where only one of the tasks may write the file.",
		Group: sameOutputs,
	}, {
		ID: "input/append", Summary: "a script appends to an output that exists, or that tasks share",
		Detail: "On a cloud, on Kubernetes and under dsub, a task starts with an empty file that then replaces the output, " +
			"so >> and tee -a lose what it held. The local engine and Slurm add to the file, and there it is a warning.",
		Group: appendedOutputs,
	}, {
		ID: "input/stale-files", Summary: "a script removes an output folder's old files, which will stay",
		Detail: "A task writes to an empty draft, whose files are then added to the folder. Only the local engine and Slurm " +
			"carry out its rm there, and only in a local folder. Elsewhere, old and new shards would be mixed.",
		Group: staleOutputs,
	}}
}
