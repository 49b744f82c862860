package dataflow

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Settings are a job's own for Dataflow.
const Settings engine.Settings[PipelineLaunch] = "pipeline"

// PipelineLaunch is how a job is created: from a Flex Template, or by the job's script, in which optionsVariable stands for our options.
type PipelineLaunch struct {
	Template string `json:"template,omitempty"`
	Style    style  `json:"style,omitempty"`
	// Given lists the options that the command sets itself, under their Python names.
	Given []string `json:"given,omitempty"`
}

// optionsVariable holds the options that are added to a Beam command.
const optionsVariable = "GONOGO_BEAM_OPTIONS"

// style is how a command takes Beam's options.
type style string

const (
	python style = "python"
	java   style = "java"
	golang style = "go"
	tfds   style = "tfds" // Python's, in one word with commas
)

// launchCommand returns the one command of a script that launches its pipeline: that which names the runner,
// else the only one that runs a program in one of Beam's languages, else the only one there is.
// A pipeline that got no options of ours would have no name, label or deadline, so any doubt is an error.
func launchCommand(script string) (*syntax.CallExpr, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "run")
	if err != nil {
		return nil, err
	}
	namesRunner := regexp.MustCompile(`(?is)\s["']?--(runner|beam_pipeline_options)\b|args=["']?--runner\b|^tfds\s+build\b`)
	isProgram := regexp.MustCompile(`^(\S*/)?(python[\d.]*|java|go\s+run|mvnw?|gradlew?|(uv|poetry)\s+run|\S+\.py)\s`)
	prepares := regexp.MustCompile(`^(echo|printf|cd|set|source|\.)\s|\s-m\s+(pip|build|venv)\s|\ssetup\.py\s`)
	var candidates [3][]*syntax.CallExpr
	var loops []syntax.Node
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.ForClause, *syntax.WhileClause:
			loops = append(loops, n)
		case *syntax.CallExpr:
			if len(n.Args) == 0 {
				continue
			}
			text := script[n.Args[0].Pos().Offset():n.End().Offset()] + " "
			for i, is := range []bool{namesRunner.MatchString(text), isProgram.MatchString(text), true} {
				if is && !prepares.MatchString(text) && (i < 2 || len(candidates[i]) == 0 || n.Pos().After(candidates[i][0].End())) {
					candidates[i] = append(candidates[i], n)
				}
			}
		}
	}
	level := slices.IndexFunc(candidates[:], func(calls []*syntax.CallExpr) bool { return len(calls) > 0 })
	if level < 0 || level > 0 && len(candidates[level]) > 1 {
		return nil, errors.New("it is not clear which command launches the pipeline; add --runner DataflowRunner to that one")
	}
	call := candidates[level][0]
	holdsCall := func(loop syntax.Node) bool { return call.Pos().After(loop.Pos()) && loop.End().After(call.Pos()) }
	if len(candidates[level]) > 1 || slices.ContainsFunc(loops, holdsCall) {
		return nil, errors.New("the script launches several pipelines, and a task can supervise only one; give each a job, or a row under tasks")
	}
	return call, nil
}

// withOptions puts the variable for our options at the end of the command that launches the pipeline.
func withOptions(script string) (string, style, error) {
	launch, err := launchCommand(script)
	if err != nil {
		return "", "", err
	}
	text := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	const variable = "${" + optionsVariable + "}"
	insert := func(after syntax.Node, addition string) string {
		return script[:after.End().Offset()] + addition + script[after.End().Offset():]
	}
	for i, word := range launch.Args {
		switch bare := strings.TrimLeft(text(word), `"'`); {
		case bare == "--beam_pipeline_options" && i+1 < len(launch.Args):
			return insert(launch.Args[i+1], `"`+variable+`"`), tfds, nil
		case strings.HasPrefix(bare, "--beam_pipeline_options="):
			return insert(word, `"`+variable+`"`), tfds, nil
		case strings.HasPrefix(bare, "-Dexec.args="), strings.HasPrefix(bare, "-Pargs="), strings.HasPrefix(bare, "--args="):
			// Maven and Gradle split this again, and would take the quotes out of the labels' JSON.
			return insert(word, `"$(printf " '%s'" `+variable+`)"`), java, nil
		}
	}
	language := python
	hasJavasOption := slices.ContainsFunc(launch.Args, func(w *syntax.Word) bool { return strings.Contains(text(w), "empLocation") })
	switch program := path.Base(launch.Args[0].Lit()); {
	case program == "tfds":
		return insert(launch, ` --beam_pipeline_options="${`+optionsVariable+`#,}"`), tfds, nil
	case program == "go":
		language = golang
	case program == "java" || hasJavasOption:
		language = java
	}
	return insert(launch, " "+variable), language, nil
}

// readCommand finds the Beam command in a job file's script, where it can be read.
func readCommand(g *job.Group, j *job.Job, read engine.ScriptReader) {
	if !g.Traits.Own || !j.Script.Known() {
		return
	}
	script, language, err := withOptions(j.Script.V)
	if err != nil {
		return // placing the job reports it
	}
	variables := job.ByName(j.Env)
	variables[optionsVariable] = "--runner=DataflowRunner"
	if language == tfds {
		variables[optionsVariable] = ",runner=DataflowRunner"
	}
	// The name puts it in the folder that its paths are relative to.
	name := filepath.Join(job.PathFrom(g.File, cmp.Or(j.Workdir.V, ".")), "run of "+filepath.Base(j.Name)+".sh")
	for _, found := range read(&source.File{Name: name, Text: script + "\n"}, variables) {
		if isCommand(found) {
			j.Command = found
		}
	}
	if j.Command != nil {
		absorb(g, j, j.Command)
	}
}

// absorb writes into a job file's model what its command sets itself, so that the check and the plan are of what will run.
func absorb(g *job.Group, j *job.Job, command *job.Group) {
	at, own, pool := j.Script.At, command.Jobs[0], j.Pools[0]
	asked := own.Pools[0].Options[0]
	option := func(name string) (v job.Value[string]) {
		if n := own.Native.Get(name); n.String() != "" && !field.IsPlaceholder(n) {
			v = job.Write(n.Text, at)
		}
		return v
	}
	g.Project = movedTo(at, command.Project).Else(g.Project)
	g.Subnetwork = option("subnetwork").Else(g.Subnetwork)
	g.Staging = option("temp_location").Else(g.Staging)
	g.PublicIP = movedTo(at, command.PublicIP).Else(g.PublicIP)
	if own.Gang || own.Native.Has("max_num_workers") || own.Tasks.V > pool.Nodes.Or(job.MaxTasks) {
		pool.Nodes = movedTo(at, own.Tasks)
	}
	where := movedTo(at, command.Endpoint)
	if len(asked.Locations) > 0 {
		where = movedTo(at, asked.Locations[0])
	}
	for _, res := range pool.Options {
		if asked.Machine.Known() {
			res.Machine = movedTo(at, asked.Machine)
		}
		if asked.Accelerator.Known() {
			res.Accelerator, res.Count = movedTo(at, asked.Accelerator), movedTo(at, asked.Count)
		}
		if !where.Known() {
			continue
		}
		overlaps := func(allowed job.Value[string]) bool {
			return !allowed.Known() || strings.HasPrefix(where.V+"-", allowed.V+"-") || strings.HasPrefix(allowed.V, where.V+"-")
		}
		if len(res.Locations) > 0 && !slices.ContainsFunc(res.Locations, overlaps) {
			g.Remarks = append(g.Remarks, job.Remark{
				Kind: job.Contradiction, Certain: true, Job: j.Name, At: at,
				Message: "the command sends the pipeline to " + where.V + ", which regions does not allow",
				Remedy:  "take the region out of the command",
			})
		}
		res.Locations = []job.Value[string]{where}
	}
}

// movedTo drops a value that is not known, which the script may yet work out.
func movedTo[T any](at source.Span, v job.Value[T]) job.Value[T] {
	if !v.Known() {
		return job.Value[T]{}
	}
	return job.Write(v.V, at)
}

// isCommand reports whether a group was read from the command that launches a pipeline.
func isCommand(g *job.Group) bool { return g.FromProgram() && g.Format == job.Format(Name) }
