package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// dsub reads the command for a check, or for gonogo's own dsub, which is about to launch it.
func (l *launch) dsub() *job.Group {
	grammar := dsubGrammar
	grammar.Literal = l.isLiteral()
	p := l.Parse(grammar)
	f := p.Flags
	if f.Has("version", "help") {
		return nil
	}
	if l.Job = l.In.JobName(f.Get("name").String()); l.isLiteral() {
		l.Job, _ = dsub.Names(f.Get("name").String(), f.Get("script").String(), f.Get("command").String())
	}
	provider := l.dsubProvider(f.Get("provider"))
	l.dsubUsage(p, provider)
	l.dsubUnheeded(f, provider)

	var g *job.Group
	if provider == dsub.Batch {
		g = l.dsubOnBatch(p)
	} else {
		g = l.dsubElsewhere(f, provider.Engine())
	}
	j := g.Jobs[0]
	g.Via, g.Name, j.At = job.ViaDsub, j.Name, l.At
	j.CopiesFiles = true
	j.Script, j.Retries, j.Timeout = l.Text(f, "command"), l.Count(f, "retries"), field.Get(l.Reader, f, "timeout", dsub.Duration)
	if script := l.dsubFile(f.Get("script"), "the script", source.MaxOtherBytes); script != nil && !f.Has("command") && (l.isLiteral() || shell.IsScript(script)) {
		j.Script = job.Write(script.Text, f.Get("script").At)
	}
	if provider == dsub.Batch {
		j.SpotAttempts = l.dsubSpotAttempts(f, j.Retries)
	}
	l.dsubParameters(j, p, provider)
	l.dsubLogging(f.Get("logging"), provider)
	j.Parallelism, j.Rate = field.Get(l.Reader, f, "parallelism", unit.Count).Else(j.Parallelism), field.Get(l.Reader, f, "rate", unit.Dollars)
	if g.Budget = field.Get(l.Reader, f, "budget", unit.Dollars); provider == dsub.Batch || provider == dsub.Kubernetes {
		g.Staging = l.Name(f, "staging")
	}
	return g
}

// isLiteral reports whether the words are those that gonogo's own dsub was started with, in which nothing is left to expand.
func (l *launch) isLiteral() bool { return l.In.File.Name == dsub.Line }

// isSet reports whether a flag is given, and not as zero, which to dsub is no flag.
func isSet(f *source.Node, name string) bool {
	n, err := strconv.ParseFloat(f.Get(name).String(), 64)
	return f.Has(name) && (err != nil || n != 0)
}

func hasMinimum(f *source.Node) bool { return isSet(f, "min-cores") || isSet(f, "min-ram") }

// refuse uses dsub's own words where the command is launched, since scripts search for them there.
func (l *launch) refuse(kind job.RemarkKind, at source.Span, message, dsubSays, remedy string) {
	if l.isLiteral() && dsubSays != "" {
		message, remedy = dsubSays, cmp.Or(remedy, message)
	}
	l.Fail(kind, at, message, remedy)
}

func (l *launch) dsubExclusive(f *source.Node, name, dsubSays string, others ...string) {
	if l.isLiteral() && f.Has(name) && f.Has(others...) {
		l.Fail(job.Contradiction, f.Field(name).Key.At, dsubSays, "keep one of them")
		return
	}
	l.Exclusive(f, name, others...)
}

func (l *launch) dsubProvider(flag *source.Node) dsub.Provider {
	provider := dsub.ProviderNamed(flag.String())
	switch {
	case slices.Contains(dsub.Providers(), provider):
		return provider
	case provider.Retired():
		l.Fail(job.RetiredProvider, flag.At, "the provider "+flag.Text+" needs Cloud Life Sciences or its forerunner, which closed after 2025-07-08", "use --provider google-batch")
		l.Mend(flag.At.Replace(flag.Text, string(dsub.Batch)))
	default:
		l.Mistyped(flag, "--provider", "google-batch, local, kubernetes or slurm")
	}
	return dsub.Batch
}

func (l *launch) dsubUsage(p command.Parsed, provider dsub.Provider) {
	f := p.Flags
	if provider != dsub.TestFails {
		l.Require(f, "logging")
	}
	if provider == dsub.Batch {
		l.Require(f, "project")
		if hasMinimum(f) {
			l.dsubExclusive(f, "machine-type", "--machine-type not supported together with --min-cores or --min-ram.", "min-cores", "min-ram")
		}
		l.dsubExclusive(f, "regions", "At most one of --regions and --zones may be specified", "zones")
	}
	switch command, script := f.Get("command").String(), f.Get("script").String(); {
	case command == "" && script == "" && !l.Open:
		l.refuse(job.MissingField, l.At, "the command is refused without --command", "One of --command or a script name must be supplied", "add --command or --script")
	case command != "" && script != "":
		l.refuse(job.Contradiction, f.Field("command").Key.At, "--command cannot be used together with --script, so the command is refused",
			"Cannot supply both a --command and --script flag", "keep one of them")
	}
	for _, name := range []string{"retries", "summary"} {
		if isSet(f, name) && !f.Has("wait") && !l.Open {
			l.refuse(job.Contradiction, f.Field(name).Key.At, "--"+name+" needs --wait, so the command is refused",
				"Requesting "+name+" requires requesting wait", "add --wait")
			l.Mend(l.At.Append(" --wait"))
		}
	}
	if len(p.Positional) > 0 && !l.Open {
		l.Fail(job.BadValue, p.Positional[0].At, "dsub takes no argument without a flag, so the command is refused", "quote a value that has spaces")
	}
	field.Get(l.Reader, f, "log-interval", dsub.Duration)
}

// dsubSpotAttempts reads --preemptible N. Without a number, all attempts are on Spot.
func (l *launch) dsubSpotAttempts(f *source.Node, retries job.Value[int]) job.Value[int] {
	if f.Get("preemptible").String() == "true" {
		return job.Value[int]{}
	}
	n := l.Count(f, "preemptible")
	if n.V > retries.V && retries.Origin != job.Unknown && !l.Open {
		l.Fail(job.Contradiction, n.At, fmt.Sprintf("--preemptible %d needs --retries of at least %[1]d, so the command is refused", n.V),
			"raise --retries, or leave out the number to have every attempt on Spot")
	}
	return n
}

// dsubUnheeded reports the flags that will have no effect.
func (l *launch) dsubUnheeded(f *source.Node, provider dsub.Provider) {
	const (
		ofCloud = `machine-type preemptible disk-type boot-disk-size boot-disk-image install-gpu-drivers regions zones network subnetwork
			use-private-address scopes cpu-platform enable-stackdriver-monitoring `
		ofSize       = "min-cores min-ram accelerator-type accelerator-count "
		ofKubernetes = "context namespace queue "
		ofSlurm      = "partition slurm-account qos "
	)
	names, message := "ssh nvidia-driver-version ", "the provider "+string(provider)+" cannot honour --%s, so it has no effect"
	switch {
	case !l.isLiteral() && provider == dsub.Batch:
		names, message = "cpu-platform ssh enable-stackdriver-monitoring block-external-network credentials-file", "dsub accepts --%s and silently drops it on Batch"
	case !l.isLiteral():
		return
	case provider == dsub.Batch:
		names += ofKubernetes + ofSlurm
	case provider == dsub.Kubernetes:
		names += ofCloud + ofSlurm + "block-external-network user-project"
	case provider == dsub.Slurm:
		names += ofCloud + ofKubernetes + "block-external-network disk-size service-account staging"
	case f.Has("image"):
		names += ofCloud + ofSize + ofKubernetes + ofSlurm + "disk-size service-account staging"
	default:
		names += ofCloud + ofSize + ofKubernetes + ofSlurm + "disk-size service-account staging block-external-network"
	}
	for name := range strings.FieldsSeq(names) {
		if name == "machine-type" && provider != dsub.Local && l.machineWithGPUs(f) != nil {
			l.Doubt(job.UnknownKey, f.Field(name).Key.At, "of this machine type, the cluster is asked only for its GPUs",
				"replace it with --accelerator-type, --min-cores and --min-ram")
		} else if f.Has(name) {
			l.Doubt(job.UnknownKey, f.Field(name).Key.At, fmt.Sprintf(message, name), "remove it")
		}
	}
	if provider == dsub.Batch && !f.Has("accelerator-type") && l.Count(f, "accelerator-count").V > 0 && !l.Open {
		l.Doubt(job.UnknownKey, f.Field("accelerator-count").Key.At, "--accelerator-count has no effect without --accelerator-type", "add the type")
	}
	if f.Has("budget") && !f.Has("rate") && provider.Engine() == job.Local {
		l.Doubt(job.UnknownKey, f.Field("budget").Key.At, "this machine has no price, so --budget has no effect", "add --rate, in dollars for each hour of a task")
	}
}

type launch struct{ *command.Launch }

// Format returns dsub's command line. Its groups are in the format of their provider's request.
func Format() format.Format {
	return format.Format{
		Name: job.ViaDsub, Traits: job.FormatTraits{Title: "dsub"}, Words: []string{"dsub "},
		Work: tasks.Spec, Restore: tasks.Restore,
		Convert: convert.Format{Structural: []string{"provider", "min-cores", "min-ram"}},
		Commands: []command.Program{{
			Names: []string{"dsub"}, IsWrapped: isWrapped,
			Read: func(l *command.Launch) *job.Group { return (&launch{l}).dsub() },
		}},
	}
}

// isWrapped tells the program from a folder, a package or a flag's value of that name.
func isWrapped(wrapper, args []shell.Word) bool {
	isLogging := func(w shell.Word) bool { return strings.HasPrefix(w.Text, "--logging") }
	return !command.IsFlag(wrapper[len(wrapper)-1]) && slices.ContainsFunc(args, isLogging)
}

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }
