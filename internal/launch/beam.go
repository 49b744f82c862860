package launch

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// toDataflow makes each task one pipeline. A launch script runs whole, as one.
func toDataflow(spec *engine.JobSpec, g *job.Group, j *job.Job) (err error) {
	pipeline := &engine.Pipeline{Template: j.Template.V}
	if mode := j.Pools[0].Options[0].Mode; g.Format == job.GonogoFormat && (mode.V == job.Spot || mode.V == job.FlexStart) {
		return source.Errorf(mode.At, "Dataflow has no %s workers, and %s is not sent at the full price instead", mode.V, j.Name)
	}
	switch spec.Job.Cloud.Pipeline = pipeline; {
	case g.Via == job.ViaBeam:
		spec.Job.Step, spec.Job.Tasks, spec.Slots = engine.Step{Script: g.File.Text}, 1, 1
	case g.Format != job.GonogoFormat:
		return errors.New("a Dataflow job's file refers to what its launcher staged; run the command that wrote it")
	case pipeline.Template != "":
		if disks := j.Pools[0].Options[0].Disks; len(disks) > 0 && disks[0].Type.Given() {
			return source.Errorf(disks[0].Type.At, "a template's launch has no field for the type of its workers' disks").
				WithRemedy("leave disk_type out, and set it in the template")
		}
		return nil
	}
	if strings.ContainsAny(g.Staging.V+g.Network.V+g.Subnetwork.V+g.ServiceAccount.V+j.Image.V, " \t\n*?[,") && g.Via == "" {
		return errors.New("staging, network, subnetwork, service_account and image become options of the command, so they cannot hold a space, a comma or a wildcard")
	}
	spec.Job.Script, pipeline.Style, err = withOptions(spec.Job.Script)
	return err
}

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
	if len(candidates[level]) > 1 || slices.ContainsFunc(loops, func(loop syntax.Node) bool { return call.Pos().After(loop.Pos()) && loop.End().After(call.Pos()) }) {
		return nil, errors.New("the script launches several pipelines, and a task can supervise only one; give each a job, or a row under tasks")
	}
	return call, nil
}

// withOptions puts the variable for our options at the end of the command that launches the pipeline.
func withOptions(script string) (string, engine.Style, error) {
	launch, err := launchCommand(script)
	if err != nil {
		return "", "", err
	}
	text := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	const variable = "${" + engine.OptionsVariable + "}"
	insert := func(after syntax.Node, addition string) string {
		return script[:after.End().Offset()] + addition + script[after.End().Offset():]
	}
	for i, word := range launch.Args {
		switch bare := strings.TrimLeft(text(word), `"'`); {
		case bare == "--beam_pipeline_options" && i+1 < len(launch.Args):
			return insert(launch.Args[i+1], `"`+variable+`"`), engine.TFDS, nil
		case strings.HasPrefix(bare, "--beam_pipeline_options="):
			return insert(word, `"`+variable+`"`), engine.TFDS, nil
		case strings.HasPrefix(bare, "-Dexec.args="), strings.HasPrefix(bare, "-Pargs="), strings.HasPrefix(bare, "--args="):
			// Maven and Gradle split this again, and would take the quotes out of the labels' JSON.
			return insert(word, `"$(printf " '%s'" `+variable+`)"`), engine.Java, nil
		}
	}
	style := engine.Python
	switch program := path.Base(launch.Args[0].Lit()); {
	case program == "tfds":
		return insert(launch, ` --beam_pipeline_options="${`+engine.OptionsVariable+`#,}"`), engine.TFDS, nil
	case program == "go":
		style = engine.Go
	case program == "java" || slices.ContainsFunc(launch.Args, func(w *syntax.Word) bool { return strings.Contains(text(w), "empLocation") }):
		style = engine.Java
	}
	return insert(launch, " "+variable), style, nil
}
