// Package reader reads a dsub command: in a script for a check, or as gonogo's own dsub was given it.
package reader

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const retiredProvider job.RemarkKind = "retired/provider"

// Format returns dsub's command line. Its groups are in the format of their provider's request.
func Format() format.Format {
	return format.Format{
		Name:     dsub.Name,
		Traits:   job.FormatTraits{Title: dsub.Name},
		Words:    []string{"dsub "},
		Commands: []command.Program{{Names: []string{dsub.Name}, Read: read, IsWrapped: isWrapped}},
		Convert:  convert.FormatPart{Structural: []string{"provider", "min-cores", "min-ram"}},
		Work:     tasks.Spec,
		Restore:  tasks.Restore,
		Rules: []check.Rule{
			{
				ID: string(retiredProvider), Summary: "the dsub provider's service has closed",
				Detail: "google, google-v2 and google-cls-v2 needed the Pipelines or Life Sciences API. google-batch takes the same flags.",
			},
			{ID: "network/private", Revise: refusePublicImage},
			{ID: "cost/spot-without-retries", Revise: suggestRetries},
			{ID: "spec/not-honoured", Revise: reviseForLocalProvider},
		},
	}
}

func refusePublicImage(p *check.Pass, f *check.Finding) bool {
	f.Severity = check.Error
	f.Message = "with --use-private-address, dsub refuses an image from " + check.Registry(p.Group.Jobs[0].Image.V)
	if p.Group.File.Name == dsub.Line { // scripts search for dsub's own words
		f.Message = "--use-private-address must specify a --image with a gcr.io or pkg.dev host"
	}
	return true
}

func suggestRetries(_ *check.Pass, f *check.Finding) bool {
	f.Remedy = "add --retries and --wait"
	return true
}

// reviseForLocalProvider does not hold a script to this machine, as it may be for another, and for Google's dsub.
func reviseForLocalProvider(p *check.Pass, f *check.Finding) bool {
	f.Remedy = strings.Replace(f.Remedy, "pass --no-container", "leave out --image", 1)
	return p.Launching || !dsub.ProviderNamed(p.Group.Flags.Get("provider").String()).IsLocal()
}

// Grammar returns dsub's flags.
func Grammar() command.Grammar {
	return command.Grammar{
		Values: `provider command script name image logging user user-project poll-interval retries preemptible min-cores min-ram
			machine-type disk-size disk-type boot-disk-size boot-disk-image accelerator-type accelerator-count install-gpu-drivers
			nvidia-driver-version project location network subnetwork service-account timeout log-interval credentials-file cpu-platform`,
		Switches: `unique-job-id dry-run wait summary skip use-private-address ssh enable-stackdriver-monitoring block-external-network
			version help`,
		Repeated: "env label input input-recursive output output-recursive mount",
		Lists:    "tasks after regions zones scopes",
		Added:    "budget rate ignore staging parallelism context namespace queue partition slurm-account qos",
		Short:    map[string]string{"u": "user", "v": "version", "h": "help"},
		Argparse: true,
	}
}

// isWrapped tells the program from a folder, a package or a flag's value of that name.
func isWrapped(wrapper, args []shell.Word) bool {
	isLogging := func(w shell.Word) bool { return strings.HasPrefix(w.Text, "--logging") }
	return !command.IsFlag(wrapper[len(wrapper)-1]) && slices.ContainsFunc(args, isLogging)
}

// launch is one dsub command.
type launch struct {
	*command.Launch
	command.Parsed
	provider dsub.ProviderName
	// literal means that the words are those that gonogo's own dsub was started with, in which nothing is left to expand.
	literal bool
}

func read(c *command.Launch) *job.Group {
	l := &launch{Launch: c, literal: c.In.File.Name == dsub.Line}
	grammar := Grammar()
	grammar.Literal = l.literal
	l.Parsed = l.Parse(grammar)
	f := l.Flags
	if f.Has("version", "help") {
		return nil
	}
	l.Job = l.In.JobName(l.text("name"))
	if l.literal {
		l.Job, _ = dsub.Names(l.text("name"), l.text("script"), l.text("command"))
	}
	l.provider = l.readProvider()
	l.checkUsage()
	l.reportIgnoredFlags()

	var g *job.Group
	if l.provider == dsub.Batch {
		g = l.onBatch()
	} else {
		g = l.onExistingMachines()
	}
	j := g.Jobs[0]
	g.Via, g.Name = dsub.Name, j.Name
	j.At, j.CopiesFiles = l.At, true
	j.Script = l.Text(f, "command")
	j.Retries = l.Count(f, "retries")
	j.Timeout = field.Get(l.Reader, f, "timeout", dsub.Duration)
	script := l.file(f.Get("script"), "the script", source.MaxOtherBytes)
	if script != nil && !f.Has("command") && (l.literal || shell.IsScript(script)) {
		j.Script = job.Write(script.Text, f.Get("script").At)
	}
	if l.provider == dsub.Batch {
		j.SpotAttempts = l.spotAttempts(j.Retries)
	}
	l.readParameters(j)
	l.checkLogging()
	j.Parallelism = field.Get(l.Reader, f, "parallelism", unit.Count).Else(j.Parallelism)
	j.Rate = field.Get(l.Reader, f, "rate", unit.Dollars)
	g.Budget = field.Get(l.Reader, f, "budget", unit.Dollars)
	if l.provider == dsub.Batch || l.provider == dsub.Kubernetes {
		g.Staging = l.Name(f, "staging")
	}
	return g
}

func (l *launch) text(flag string) string { return l.Flags.Get(flag).String() }

// keyAt returns where a flag's name is written.
func (l *launch) keyAt(flag string) source.Span { return l.Flags.Field(flag).Key.At }

// isSet reports whether a flag is given, and not as zero, which to dsub is no flag.
func (l *launch) isSet(flag string) bool {
	n, err := strconv.ParseFloat(l.text(flag), 64)
	return l.Flags.Has(flag) && (err != nil || n != 0)
}

// refuse uses dsub's own words where the command is launched, since scripts search for them there.
func (l *launch) refuse(kind job.RemarkKind, at source.Span, message, dsubSays, remedy string) {
	if l.literal && dsubSays != "" {
		message, remedy = dsubSays, cmp.Or(remedy, message)
	}
	l.Fail(kind, at, message, remedy)
}

func (l *launch) exclusive(flag, dsubSays string, others ...string) {
	if l.literal && l.Flags.Has(flag) && l.Flags.Has(others...) {
		l.Fail(job.Contradiction, l.keyAt(flag), dsubSays, "keep one of them")
		return
	}
	l.Exclusive(l.Flags, flag, others...)
}

func (l *launch) readProvider() dsub.ProviderName {
	flag := l.Flags.Get("provider")
	provider := dsub.ProviderNamed(flag.String())
	switch {
	case provider.Engine() != "":
		return provider
	case provider.Retired():
		message := "the provider " + flag.Text + " needs Cloud Life Sciences or its forerunner, which closed after 2025-07-08"
		l.Fail(retiredProvider, flag.At, message, "use --provider google-batch")
		l.OfferEdit(flag.At.Replace(flag.Text, string(dsub.Batch)))
	default:
		l.Mistyped(flag, "--provider", "google-batch, local, kubernetes or slurm")
	}
	return dsub.Batch
}

func (l *launch) checkUsage() {
	if l.provider != dsub.TestFails {
		l.Require(l.Flags, "logging")
	}
	if l.provider == dsub.Batch {
		l.Require(l.Flags, "project")
		if l.isSet("min-cores") || l.isSet("min-ram") {
			l.exclusive("machine-type", "--machine-type not supported together with --min-cores or --min-ram.", "min-cores", "min-ram")
		}
		l.exclusive("regions", "At most one of --regions and --zones may be specified", "zones")
	}
	switch hasCommand, hasScript := l.text("command") != "", l.text("script") != ""; {
	case !hasCommand && !hasScript && !l.Open:
		l.refuse(job.MissingField, l.At, "the command is refused without --command",
			"One of --command or a script name must be supplied", "add --command or --script")
	case hasCommand && hasScript:
		l.refuse(job.Contradiction, l.keyAt("command"), "--command cannot be used together with --script, so the command is refused",
			"Cannot supply both a --command and --script flag", "keep one of them")
	}
	for _, flag := range []string{"retries", "summary"} {
		if l.isSet(flag) && !l.Flags.Has("wait") && !l.Open {
			l.refuse(job.Contradiction, l.keyAt(flag), "--"+flag+" needs --wait, so the command is refused",
				"Requesting "+flag+" requires requesting wait", "add --wait")
			l.OfferEdit(l.At.Append(" --wait"))
		}
	}
	if len(l.Positional) > 0 && !l.Open {
		l.Fail(job.BadValue, l.Positional[0].At, "dsub takes no argument without a flag, so the command is refused",
			"quote a value that has spaces")
	}
	field.Get(l.Reader, l.Flags, "log-interval", dsub.Duration)
}

// spotAttempts reads --preemptible N. Without a number, all attempts are on Spot.
func (l *launch) spotAttempts(retries job.Value[int]) job.Value[int] {
	if l.text("preemptible") == "true" {
		return job.Value[int]{}
	}
	n := l.Count(l.Flags, "preemptible")
	if n.V > retries.V && retries.Origin != job.Unknown && !l.Open {
		l.Fail(job.Contradiction, n.At, fmt.Sprintf("--preemptible %d needs --retries of at least %[1]d, so the command is refused", n.V),
			"raise --retries, or leave out the number to have every attempt on Spot")
	}
	return n
}

// reportIgnoredFlags reports those that will have no effect.
func (l *launch) reportIgnoredFlags() {
	const (
		ofCloud = `machine-type preemptible disk-type boot-disk-size boot-disk-image install-gpu-drivers regions zones network subnetwork
			use-private-address scopes cpu-platform enable-stackdriver-monitoring `
		ofSize       = "min-cores min-ram accelerator-type accelerator-count "
		ofKubernetes = "context namespace queue "
		ofSlurm      = "partition slurm-account qos "
	)
	f := l.Flags
	ignored := "ssh nvidia-driver-version "
	message := "the provider " + string(l.provider) + " cannot honour --%s, so it has no effect"
	switch {
	case !l.literal && l.provider == dsub.Batch:
		ignored = "cpu-platform ssh enable-stackdriver-monitoring block-external-network credentials-file"
		message = "dsub accepts --%s and silently drops it on Batch"
	case !l.literal:
		return
	case l.provider == dsub.Batch:
		ignored += ofKubernetes + ofSlurm
	case l.provider == dsub.Kubernetes:
		ignored += ofCloud + ofSlurm + "block-external-network user-project"
	case l.provider == dsub.Slurm:
		ignored += ofCloud + ofKubernetes + "block-external-network disk-size service-account staging"
	case f.Has("image"):
		ignored += ofCloud + ofSize + ofKubernetes + ofSlurm + "disk-size service-account staging"
	default:
		ignored += ofCloud + ofSize + ofKubernetes + ofSlurm + "disk-size service-account staging block-external-network"
	}
	for flag := range strings.FieldsSeq(ignored) {
		if flag == "machine-type" && l.provider != dsub.Local && l.machineWithGPUs() != nil {
			l.Doubt(job.UnknownKey, l.keyAt(flag), "of this machine type, the cluster is asked only for its GPUs",
				"replace it with --accelerator-type, --min-cores and --min-ram")
		} else if f.Has(flag) {
			l.Doubt(job.UnknownKey, l.keyAt(flag), fmt.Sprintf(message, flag), "remove it")
		}
	}
	if l.provider == dsub.Batch && !f.Has("accelerator-type") && l.Count(f, "accelerator-count").V > 0 && !l.Open {
		l.Doubt(job.UnknownKey, l.keyAt("accelerator-count"), "--accelerator-count has no effect without --accelerator-type", "add the type")
	}
	if f.Has("budget") && !f.Has("rate") && l.provider.IsLocal() {
		l.Doubt(job.UnknownKey, l.keyAt("budget"), "this machine has no price, so --budget has no effect",
			"add --rate, in dollars for each hour of a task")
	}
}
