package beam

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Options under their Python names. Java's are the same in camelCase, but for those in beamAliases.
const (
	beamValues = `runner project region network subnetwork job_name temp_location staging_location num_workers max_num_workers
		autoscaling_algorithm machine_type disk_size_gb disk_type worker_zone worker_region service_account_email sdk_container_image
		flexrs_goal dataflow_job_file template_location requirements_file setup_file sdk_location number_of_worker_harness_threads
		pickle_library use_public_ips`
	beamSwitches = "no_use_public_ips save_main_session streaming update enable_streaming_engine"
	beamRepeated = "experiments dataflow_service_options extra_package labels"
	beamOptions  = beamValues + " " + beamSwitches + " " + beamRepeated
)

var beamAliases = map[string]string{
	"worker_machine_type": "machine_type", "worker_disk_type": "disk_type", "zone": "worker_zone", "service_account": "service_account_email",
	"worker_harness_container_image": "sdk_container_image", "experiment": "experiments", "label": "labels",
	"dataflow_service_option": "dataflow_service_options", "extra_packages": "extra_package", "flex_r_s_goal": "flexrs_goal",
}

// readCommand reads any command that names Dataflow as its runner, and returns nil for the rest.
func readCommand(l *command.Launch) *job.Group {
	if !slices.ContainsFunc(l.Args, func(w shell.Word) bool { return strings.Contains(strings.ToLower(w.Text), "dataflow") }) {
		return nil
	}
	executable := path.Base(l.Command.Words[0].Text)
	l.Args = beamArguments(l)
	g := command.Grammar{Values: beamValues, Switches: beamSwitches, Repeated: beamRepeated, Short: maps.Clone(beamAliases), Foreign: true}
	isJava := slices.Contains([]string{"java", "mvn", "mvnw", "gradle", "gradlew", "sbt"}, executable) ||
		slices.ContainsFunc(l.Args, func(w shell.Word) bool {
			return strings.HasPrefix(w.Text, "--tempLocation") || strings.HasPrefix(w.Text, "--gcpTempLocation")
		})
	if isJava {
		for _, name := range slices.Concat(strings.Fields(beamOptions), slices.Collect(maps.Keys(beamAliases))) {
			g.Short[source.CamelCase(name)] = cmp.Or(beamAliases[name], name)
		}
	}
	p := l.Parse(g)
	f := p.Flags
	if runner := strings.ToLower(f.Get("runner").String()); !strings.HasSuffix(runner, "dataflowrunner") && runner != "dataflow" {
		return nil
	}
	l.Job = l.In.JobName(f.Get("job_name").String())
	beamRequired(l, f, isJava)
	if !isJava && executable != "go" {
		requirements(l, f.Get("requirements_file"))
		setupFile(l, f.Get("setup_file"))
		for _, extra := range f.Get("extra_package").List() {
			extraPackage(l, extra)
		}
	}
	if isJava && f.Has("job_name") && !field.IsPlaceholder(f.Get("job_name")) {
		f = f.With("job_name", source.Text(strings.ToLower(f.Get("job_name").Text), f.Get("job_name").At)) // as Java's runner does
	}
	if labels := p.Words["labels"]; len(labels) > 0 && !strings.HasPrefix(labels[0].Text, "{") {
		f = f.With("labels", command.Pairs(labels))
	}
	group := readOptions(l.Reader, l.Job, f)
	group.Jobs[0].Script = job.Imply(shell.Join(shell.Texts(l.Command.Words)), l.At, "")
	group.Via = "beam"
	return group
}

// beamArguments unpacks the options that TFDS, Maven and Gradle take as one argument.
func beamArguments(l *command.Launch) []shell.Word {
	var args []shell.Word
	for i := 0; i < len(l.Args); i++ {
		key, value, hasValue := l.Args[i].Cut("=")
		switch {
		case key.Text == "--beam_pipeline_options":
			if !hasValue && i+1 < len(l.Args) {
				i++
				value = l.Args[i]
			}
			args = append(args, tfdsOptions(l, value)...)
			if i+1 < len(l.Args) && !command.IsFlag(l.Args[i+1]) && strings.Contains(l.Args[i+1].Text, "=") {
				l.Fail(job.BadValue, l.Args[i+1].At, "a space before this ends --beam_pipeline_options, so the rest is a stray argument",
					"remove the space between the quoted parts")
			}
		case key.Text == "-Dexec.args" || key.Text == "-Pargs" || key.Text == "--args" && strings.HasPrefix(value.Text, "--"):
			args = append(args, command.SplitAgain(value)...)
		case l.Args[i].Text != "--":
			args = append(args, l.Args[i])
		}
	}
	return args
}

// tfdsOptions splits at every comma, as TFDS does, with no quoting and no trimming.
func tfdsOptions(l *command.Launch, value shell.Word) []shell.Word {
	var options []shell.Word
	previous := ""
	for _, piece := range value.Split(",") {
		name, _, hasValue := strings.Cut(piece.Text, "=")
		switch {
		case piece.Text == "":
		case name != strings.TrimSpace(name):
			l.Doubt(job.BadValue, piece.At, "TFDS keeps the space in "+strconv.Quote(name)+", so Beam drops the option", "remove the space")
			l.OfferEdit(piece.At.Replace(name, strings.TrimSpace(name)))
		case strings.HasPrefix(previous, "experiment") && !slices.Contains(strings.Fields(beamOptions), name) &&
			beamAliases[name] == "" && !hasValue:
			l.Doubt(job.BadValue, piece.At, "TFDS splits at every comma, so "+name+" is no experiment but an unknown option, which Beam drops",
				"write experiments="+name)
			l.OfferEdit(piece.At.Replace(name, "experiments="+name))
			continue
		default:
			options = append(options, piece.Prefixed("--"))
		}
		previous = name
	}
	return options
}

// beamRequired only warns, because a pipeline can set any option in its code.
func beamRequired(l *command.Launch, f *source.Node, isJava bool) {
	_, regionInEnv := l.In.Env("CLOUDSDK_COMPUTE_REGION")
	for _, need := range []struct {
		met          bool
		name, unless string
	}{
		{f.Has("project") || isJava, "project", "the pipeline's code sets one"},
		{f.Has("region") || regionInEnv, "region", "the code or gcloud's configuration sets one"},
		{f.Has("temp_location", "staging_location") || isJava, "temp_location", "the pipeline's code sets one"},
	} {
		if !need.met && !l.Open {
			l.Doubt(job.MissingField, f.Get("runner").At, "there is no "+need.name+", so the launch is refused unless "+need.unless,
				"add --"+need.name)
		}
	}
}

// readAnyCommand also lists a pipeline that has a bucket to stage in, and whose runner is not known.
func readAnyCommand(l *command.Launch) *job.Group {
	if g := readCommand(l); g != nil {
		return g
	}
	words := shell.Texts(l.Command.Words)
	line := strings.Join(words, " ")
	has := func(flags ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(line, flag) })
	}
	isStaged := has("--temp_location", "--tempLocation", "--gcpTempLocation", "--staging_location")
	if has("--runner=$", "--runner $") && isStaged && scan.Command(words) == "" {
		l.In.Skipped.Add(job.SkippedLaunch{At: l.Command.Words[0].At, What: "Beam pipeline", Reason: "its runner is a variable that is not set"})
	}
	return nil
}
