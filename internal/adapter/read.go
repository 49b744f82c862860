package adapter

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/beam"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/format/jobfile"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/format/sbatch"
	"github.com/gonogo-run/gonogo/internal/format/skypilot"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// ErrNoJob marks a file that is something else than a job, as against a job with a fault.
var ErrNoJob = errors.New("the file holds no job")

type reader struct {
	format job.Format
	// marks are top-level keys, any one of which identifies the format.
	marks []string
	read  func(*field.Reader, *field.Input) *job.Group
}

// readers lists the formats that a key identifies. SkyPilot, in which every key is optional, is what remains.
func readers() []reader {
	return []reader{
		{job.GonogoFormat, []string{"gonogo"}, jobfile.Read},
		{job.BatchFormat, []string{"taskGroups", "allocationPolicy"}, batch.Read},
		{job.VertexFormat, []string{"jobSpec", "trialJobSpec", "workerPoolSpecs"}, vertex.Read},
		{job.MLEngineFormat, []string{"trainingInput", "scaleTier", "masterType"}, mlengine.Read},
	}
}

// Read returns the groups that a file asks for: one for each launch of a script or Job of a manifest, and else one.
// What makes the file unusable comes back as one or more *source.Error. Launches that are not read go to in.Skipped.
func (s *Set) Read(in field.Input) ([]*job.Group, error) {
	groups, err := read(&in)
	for _, g := range groups {
		g.File = in.File
		err = cmp.Or(err, s.Bind(g))
	}
	return groups, err
}

func read(in *field.Input) ([]*job.Group, error) {
	switch language := scan.Named(in.File.Name); {
	case sbatch.Recognise(in.File):
		return readBatchScript(in), nil
	case language != nil:
		return readOtherLanguage(in, language)
	case shell.IsScript(in.File):
		return readScript(in)
	}
	groups, err := readDocuments(in)
	isText := len(in.Docs) == 0 || in.Docs[0].Kind == source.Scalar
	switch {
	case err == nil || len(in.Docs) > 0 && !errors.Is(err, ErrNoJob):
		return groups, err
	case isText:
		return readUnmarked(in, err)
	}
	launches := slices.Concat(scan.Workloads(k8s.Objects(in.Docs), false), scan.Requests(in.Docs))
	if len(launches) == 0 {
		launches = scan.Steps(in.File, in.Docs)
	}
	if len(launches) == 0 {
		launches = inResembledLanguage(in.File)
	}
	return nil, skipAll(in, launches, err)
}

// readOtherLanguage lists the launches of a file whose name shows a language that is not read. The name may mislead, if there are none.
func readOtherLanguage(in *field.Input, language *scan.Language) ([]*job.Group, error) {
	launches := language.Launches(in.File)
	if len(launches) == 0 {
		if groups, err := readDocuments(in); err == nil {
			return groups, nil
		}
	}
	none := noJob(in.File.Span(0, 0), "gonogo does not read "+language.Files+", and saw no launch in this file", "")
	return nil, skipAll(in, launches, none)
}

func readScript(in *field.Input) ([]*job.Group, error) {
	groups, launches, err := readCommands(in)
	if err != nil {
		return nil, skipUnparsed(in, err)
	}
	if launches = append(scan.Directives(in.File), launches...); len(groups) == 0 {
		return nil, skipAll(in, launches, noJob(in.File.Span(0, 0), "the script has no launch by dsub, sky, gcloud, sbatch or Beam", ""))
	}
	in.Skipped.Add(launches...)
	return groups, nil
}

// readUnmarked reads a text that is no document, and has no mark of what else it is: a pasted command, or a pasted program.
func readUnmarked(in *field.Input, notDocument error) ([]*job.Group, error) {
	groups, launches, _ := readCommands(in)
	if len(groups) > 0 {
		in.Skipped.Add(launches...)
		return groups, nil
	}
	if inProgram := inResembledLanguage(in.File); len(inProgram) > 0 {
		return nil, skipAll(in, inProgram, nil)
	}
	if len(launches) > 0 && !scan.HasJobKeys(in.File) {
		return nil, skipAll(in, launches, nil)
	}
	return nil, skipUnparsed(in, notDocument)
}

// readCommands keeps what it skips apart, as the text may turn out to be no script.
func readCommands(in *field.Input) (groups []*job.Group, skipped job.SkipList, err error) {
	own := *in
	own.Skipped = &skipped
	groups, err = command.Read(&own)
	return groups, skipped, err
}

// readBatchScript adds the launches that the script makes, if it is in a language that can be read.
// Those by sbatch are left to their own scripts, as this one may well submit itself again.
func readBatchScript(in *field.Input) []*job.Group {
	g, _ := apply(reader{format: job.SlurmFormat, read: sbatch.Read}, in)
	launches, skipped, err := readCommands(in)
	if broken, ok := errors.AsType[*source.Error](err); ok && strings.HasSuffix(strings.SplitN(in.File.Text, "\n", 2)[0], "bash") {
		g.Remarks = append(g.Remarks, job.Remark{Kind: job.BatchScript, At: broken.At, Message: broken.Message + "; sbatch takes it, and the job probably fails there", Remedy: "see what `bash -n` says"})
	}
	groups := []*job.Group{g}
	for _, other := range launches {
		if other.Format == job.SlurmFormat {
			skipped.Add(job.Skipped{At: other.Jobs[0].At, What: "sbatch", Reason: "a job submits it; check the command by itself"})
		} else {
			groups = append(groups, other)
		}
	}
	// Within a job, srun starts a step on the job's own nodes.
	in.Skipped.Add(slices.DeleteFunc(skipped, func(s job.Skipped) bool { return s.What == "srun" })...)
	return groups
}

func noJob(at source.Span, message, remedy string) error {
	return &source.Error{At: at, Message: message, Remedy: remedy, Kind: ErrNoJob}
}

func readDocuments(in *field.Input) (groups []*job.Group, err error) {
	if in.Docs, err = source.Parse(in.File); err != nil {
		return nil, err
	}
	if len(in.Docs) == 0 {
		return nil, noJob(in.File.Span(0, 0), "the file is empty", "`gonogo init` writes a job file to start from")
	}
	for _, manifest := range k8s.Jobs(in.Docs) {
		in.Root = manifest
		g, _ := apply(reader{format: job.KubernetesFormat, read: k8s.Read}, in)
		groups = append(groups, g)
	}
	if groups = append(groups, readAuditLog(*in)...); len(groups) > 0 {
		in.Skipped.Add(scan.Workloads(k8s.Others(in.Docs), true)...)
		return groups, nil
	}
	found, err := detect(in)
	if err != nil {
		return nil, err
	}
	g, err := apply(found, in)
	if err != nil {
		return nil, err
	}
	return []*job.Group{g}, nil
}

// apply runs a reader. Only our own format can fail: in another's, a fault is a finding.
func apply(found reader, in *field.Input) (*job.Group, error) {
	r := &field.Reader{Own: found.format == job.GonogoFormat}
	g := found.read(r, in)
	if g.Format, g.Remarks = found.format, r.Remarks(); r.Own {
		return g, r.Err()
	}
	return g, nil
}

// detect chooses the reader, and points the input at the request within the document.
func detect(in *field.Input) (reader, error) {
	top := in.Docs[0]
	found, ok := marked(in, hasMark)
	if !ok {
		if key := jobfile.TellingKey(top); key != nil && !skypilot.HasOwnKeys(top) && (top.Get("run").Is(source.Scalar) || top.Has("jobs") && top.Has("engine", "regions")) {
			return reader{}, source.Errorf(key.At, "%q belongs to a gonogo job file, but the file is not marked as one", key.Text).
				WithRemedy(`add the line "gonogo: 1"`)
		}
		if skypilot.Recognise(in.Docs) {
			return reader{format: job.SkyPilotFormat, read: skypilot.ReadFile}, nil
		}
		found, ok = marked(in, hasMisspelt)
	}
	switch {
	case !ok:
		return reader{}, noJob(top.At, "this is not a gonogo job file, a launch script, or a job for Batch, Vertex AI, AI Platform, Dataflow, Kubernetes, Slurm or SkyPilot",
			`a gonogo job file has the line "gonogo: 1"`)
	case len(in.Docs) > 1:
		return reader{}, source.Errorf(in.Docs[1].At, "a second document starts here, and a %s file holds one", found.format).
			WithRemedy("give each request a file of its own")
	}
	return found, nil
}

func marked(in *field.Input, has func(*source.Node, []string) bool) (reader, bool) {
	top := in.Docs[0]
	// The APIs' create calls wrap the job.
	for _, in.Root = range []*source.Node{top, top.Get("job"), top.Get("customJob"), top.Get("hyperparameterTuningJob")} {
		for _, r := range readers() {
			if has(in.Root, r.marks) {
				return r, true
			}
		}
		if beam.Recognise(in.Root) {
			return reader{format: job.DataflowFormat, read: beam.Read}, true
		}
	}
	return reader{}, false
}

func hasMark(n *source.Node, marks []string) bool { return n.Has(marks...) }

func hasMisspelt(n *source.Node, marks []string) bool {
	return slices.ContainsFunc(n.Entries(), func(f source.Field) bool { return suggest.Closest(f.Key.Text, marks) != "" })
}
