package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

const noCommandRule = "spec/no-command"

func specRules() []Rule {
	return []Rule{{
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
		job:    missingFields,
	}, {
		ID: string(job.Contradiction), Summary: "two fields exclude each other",
		Detail: "For example SkyPilot's infra beside cloud, or any_of beside ordered.",
		job:    contradictions,
	}, {
		ID: string(job.Placeholder), Summary: "a value is left for something else to fill in",
		Detail: "${VAR}, <ZONE> and {{ x }} leave their field unchecked.",
	}, {
		ID: noCommandRule, Summary: "the job has nothing to run",
		Detail: "A job needs run, or an image whose entry point does the work.",
		job:    noCommand,
	}, {
		ID: "spec/not-honoured", Summary: "the engine cannot honour a field",
		Detail: "It is an error where the job would then do something else than it says, a warning where a safeguard is lost, and a note where the field has no meaning.",
		job:    notHonouredLocally,
	}, {
		ID: string(job.MissingInput), Summary: "a file or folder that the job names does not exist",
		Detail: "Local inputs, task tables and working folders are looked for. An input that an earlier job writes need not exist yet.",
	}}
}

func noCommand(p *pass, j *job.Job) {
	hasEntryPoint := j.Image.Given() && (j.Engine != job.Local || !p.NoContainer)
	if p.group.Format == job.GonogoFormat && strings.TrimSpace(j.Script.V) == "" && !hasEntryPoint {
		p.fail(j.At, "%s has no command, so there is nothing to run", j.Name).remedy(`add "run:" with the command`)
	}
}

func notHonouredLocally(p *pass, j *job.Job) {
	if j.Engine != job.Local || p.group.Via == job.ViaDsub && !p.Launching {
		return
	}
	if p.group.Format != job.GonogoFormat {
		p.fail(j.At, "the local engine runs gonogo job files, and this is a %s file", p.group.Format).remedy("put its command in a job file; `gonogo init` writes one")
		return
	}
	if j.Image.Given() && !p.NoContainer {
		p.report(errorIf(p.Launching), j.Image.At, "the local engine runs commands on this machine, not in an image").
			remedy("pass --no-container to run the command with the programs installed here")
	}
	if nodes := j.Pools[0].Nodes; nodes.V > 1 {
		p.fail(nodes.At, "a task needs %d nodes, and the local engine has one", nodes.V).remedy("remove nodes, or choose another engine")
	}
	if at, url := firstURL(j); url != "" {
		p.fail(at, "the local engine does not copy from or to %s", url).remedy("name a local path, and copy it in the job's command")
	}
	if j.Tasks.Origin == job.Unknown && p.Launching && !HasError(p.findings) {
		p.fail(j.Tasks.At, "the number of tasks is not known, so none can be started").remedy("write a count, or the path of a local table")
	}
	for _, secret := range j.Secrets {
		if !strings.HasPrefix(secret.Value, job.SecretFromEnv) {
			p.fail(secret.At, "the local engine reads secrets only from its environment").remedy("write %s: env:%s", secret.Name, secret.Name)
		}
	}
	if j.Stall.Given() {
		p.warn(j.Stall.At, "the local engine does not watch for stalls").remedy("bound each attempt with timeout")
	}
	if j == p.group.Jobs[0] && p.group.Notify.Given() {
		p.warn(p.group.Notify.At, "the local engine sends no notifications").remedy("act on the exit status of `gonogo run`")
	}
	p.cloudOnly(j)
}

// cloudOnly notes the fields that describe a machine which the local engine does not create.
func (p *pass) cloudOnly(j *job.Job) {
	var names []string
	var at source.Span
	add := func(name string, written source.Span) {
		if !written.IsZero() {
			names, at = append(names, name), at.Or(written)
		}
	}
	g, res := p.group, j.Pools[0].Options[0]
	add("machine", res.Machine.At)
	add("the purchase mode", res.Mode.At)
	if len(res.Disks) > 0 {
		add("disk", res.Disks[0].GiB.At.Or(res.Disks[0].Type.At))
	}
	if j == g.Jobs[0] {
		if len(res.Locations) > 0 {
			add("regions", res.Locations[0].At)
		}
		add("staging", g.Staging.At)
		add("service_account", g.ServiceAccount.At)
		add("the network", g.Network.At.Or(g.Subnetwork.At, g.PublicIP.At))
	}
	if len(names) > 0 {
		p.report(Note, at, "the job runs on this machine, where %s can have no effect", prose.And(names)).remedy("choose a cloud with engine or --engine")
	}
}

// firstURL returns an input or output that is not on this machine, if there is one.
func firstURL(j *job.Job) (source.Span, string) {
	for _, v := range slices.Concat(j.Inputs, j.Outputs) {
		if job.IsURL(v.Value) {
			return v.At, v.Value
		}
	}
	if t := j.Table; t != nil {
		for i, cell := range t.Cells {
			if kind := t.Columns[i%len(t.Columns)].Kind; (kind == job.InputColumn || kind == job.OutputColumn) && job.IsURL(cell) {
				return t.File.At(t.Lines[i/len(t.Columns)], 1), cell
			}
		}
	}
	return source.Span{}, ""
}
