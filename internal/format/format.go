// Package format reads a job file in any format that gonogo knows, and finds which from the content.
package format

import (
	"io/fs"
	"slices"

	"github.com/gonogo-run/gonogo/internal/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/jobfile"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/format/skypilot"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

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

// Read returns the group that a file asks for. files opens the paths that the file names.
// What makes the file unusable comes back as one or more *source.Error.
func Read(file *source.File, files fs.FS, c *catalog.Catalog) (*job.Group, error) {
	docs, err := source.Parse(file)
	if err != nil {
		return nil, err
	}
	if len(docs) == 0 {
		return nil, source.Errorf(file.Span(0, 0), "the file is empty").WithRemedy("`gonogo init` writes a job file to start from")
	}
	in := &field.Input{File: file, Docs: docs, Files: files, Catalog: c}
	found, err := detect(in)
	if err != nil {
		return nil, err
	}
	r := &field.Reader{Own: found.format == job.GonogoFormat}
	group := found.read(r, in)
	if err := r.Err(); r.Own && err != nil {
		return nil, err
	}
	group.Format, group.File, group.Native, group.Remarks = found.format, file, docs, r.Remarks()
	return group, nil
}

// detect chooses the reader, and points the input at the request within the document.
func detect(in *field.Input) (reader, error) {
	top := in.Docs[0]
	found, ok := marked(in, func(n *source.Node, marks []string) bool { return n.Has(marks...) })
	if !ok {
		if key := jobfile.TellingKey(top); key != nil && !skypilot.HasOwnKeys(top) && top.Has("run", "engine", "regions") {
			return reader{}, source.Errorf(key.At, "%q belongs to a gonogo job file, but the file is not marked as one", key.Text).
				WithRemedy(`add the line "gonogo: 1"`)
		}
		if skypilot.Recognise(in.Docs) {
			return reader{format: job.SkyPilotFormat, read: skypilot.Read}, nil
		}
		found, ok = marked(in, hasMisspelt)
	}
	switch {
	case !ok:
		return reader{}, source.Errorf(top.At, "this is not a gonogo job file, a Batch job, a Vertex AI custom job, an AI Platform request or a SkyPilot task").
			WithRemedy(`a gonogo job file has the line "gonogo: 1"`)
	case len(in.Docs) > 1:
		return reader{}, source.Errorf(in.Docs[1].At, "a second document starts here, and a %s file holds one", found.format).
			WithRemedy("give each request a file of its own")
	}
	return found, nil
}

func marked(in *field.Input, has func(*source.Node, []string) bool) (reader, bool) {
	top := in.Docs[0]
	// The APIs' create calls wrap the job.
	for _, root := range []*source.Node{top, top.Get("job"), top.Get("customJob"), top.Get("hyperparameterTuningJob")} {
		for _, r := range readers() {
			if has(root, r.marks) {
				in.Root = root
				return r, true
			}
		}
	}
	return reader{}, false
}

func hasMisspelt(n *source.Node, marks []string) bool {
	return slices.ContainsFunc(n.Entries(), func(f source.Field) bool {
		return suggest.Closest(f.Key.Text, marks) != ""
	})
}
