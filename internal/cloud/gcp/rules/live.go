package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// maxLiveInputs is how many of a job's inputs are looked for. A large table is sampled evenly.
const maxLiveInputs = 200

// createdByTool marks a bucket that the format's own tool would create, and `gonogo run` does not.
const createdByTool = "created"

func liveRules() []check.Rule {
	return []check.Rule{{
		ID: "input/absent", Summary: "an object or a bucket does not exist",
		Detail: "Only --live looks. An input that an earlier job may write is not asked for.",
		Job:    absentInputs,
	}, {
		ID: check.FarFromDataRule, Summary: "the job runs outside its buckets' location",
		Detail: "Only --live knows where they are. Without regions, the job is placed with them; with regions, reading them is charged as egress.",
		Job:    farFromData,
	}, {
		ID: "image/absent", Summary: "the image does not exist, or not for the machine's architecture",
		Detail: "Only `check --live`, and a run on Google Cloud, ask its registry. An image that the caller may not read is unchecked.",
		Job:    absentImage,
	}}
}

// Names returns what a group names outside its file, for a live check to look up.
func Names(g *job.Group) account.Named {
	value := func(v job.Variable) string { return v.Value }
	n := account.Named{Buckets: map[string][]string{}}
	for _, j := range g.Jobs {
		inputs, _ := sampleInputs(g, j)
		n.Inputs = append(n.Inputs, prose.Names(inputs, value)...)
		n.Images = append(n.Images, prose.Names(imagesOf(g, j), value)...)
		n.Buckets[j.Name] = append(n.Buckets[j.Name], prose.Names(bucketsOf(g, j), value)...)
	}
	return n
}

// imagesOf returns a job's images, the primary first. Of a cluster's it returns no others, as its nodes may hold their own.
func imagesOf(g *job.Group, j *job.Job) (images []job.Variable) {
	if j.Supports.OnHost() {
		return nil
	}
	images = ifKnown(j.Image)
	for _, image := range values("", check.Find(j, g.Traits.Paths.Images)) {
		if j.Supports.OnCloud() && !slices.ContainsFunc(images, func(v job.Variable) bool { return v.Value == image.Value }) {
			images = append(images, image)
		}
	}
	return images
}

func ifKnown(v job.Value[string]) []job.Variable {
	if !v.Known() {
		return nil
	}
	return []job.Variable{{Value: v.V, At: v.At}}
}

// values returns the text of some nodes, each after a prefix.
func values(prefix string, nodes []*source.Node) (all []job.Variable) {
	for _, n := range nodes {
		all = append(all, job.Variable{Value: prefix + n.String(), At: n.At})
	}
	return all
}

// findAll is check.Find, but keeps what looks like a placeholder.
func findAll(j *job.Job, paths string) (found []*source.Node) {
	for path := range strings.FieldsSeq(paths) {
		found = append(found, j.Native.Find(path)...)
	}
	return found
}

// urls returns a job's gs:// paths of one kind.
func urls(j *job.Job, own []job.Variable, kind job.ColumnKind) (all []job.Variable) {
	all = slices.Clone(own)
	if t := j.Table; t != nil {
		for i, cell := range t.Cells {
			if t.Columns[i%len(t.Columns)].Kind == kind && strings.HasPrefix(cell, "gs://") {
				all = append(all, job.Variable{Value: cell, At: t.At(i / len(t.Columns))})
			}
		}
	}
	return slices.DeleteFunc(all, func(v job.Variable) bool {
		return !strings.HasPrefix(v.Value, "gs://") || strings.ContainsAny(v.Value, "${<")
	})
}

func sampleInputs(g *job.Group, j *job.Job) (sample []job.Variable, of int) {
	inputs := slices.Concat(j.Inputs, ifKnown(j.Template), values("", findAll(j, g.Traits.Paths.Inputs)))
	all := urls(j, inputs, job.InputColumn)
	if len(j.After) > 0 || j.Companion {
		return nil, len(all)
	}
	for i := range min(len(all), maxLiveInputs) {
		sample = append(sample, all[i*len(all)/min(len(all), maxLiveInputs)])
	}
	return sample, len(all)
}

// bucketsOf returns the names of a job's buckets, each where it is first written.
func bucketsOf(g *job.Group, j *job.Job) (buckets []job.Variable) {
	storage := findAll(j, g.Traits.Paths.Storage)
	others := slices.Concat(ifKnown(g.Staging), values("gs://", findAll(j, g.Traits.Paths.Volumes)), values("", storage))
	for _, n := range storage {
		if name := n.Get("name"); name != nil && !n.Has("source") && !g.FromProgram() {
			others = append(others, job.Variable{Name: createdByTool, Value: "gs://" + name.Text, At: name.At})
		}
	}
	for _, v := range slices.Concat(urls(j, j.Inputs, job.InputColumn), urls(j, append(others, j.Outputs...), job.OutputColumn)) {
		v.Value, _, _ = strings.Cut(strings.TrimPrefix(v.Value, "gs://"), "/")
		if !slices.ContainsFunc(buckets, func(b job.Variable) bool { return b.Value == v.Value }) {
			buckets = append(buckets, v)
		}
	}
	return buckets
}

func absentInputs(p *check.Pass, j *job.Job) {
	if p.Live == nil {
		return
	}
	// A script that runs on this machine may make the bucket, or upload the input, before it launches.
	isScript := p.Group.FromProgram() || j.Supports.Pipelines
	certain := !isScript || !regexp.MustCompile(`\b(gsutil|gcloud\s+storage)\b`).MatchString(p.Group.File.Text)
	isJobsAccount := func(member string) bool {
		return member == "allUsers" || member == "serviceAccount:"+p.Group.ServiceAccount.V
	}
	for _, v := range bucketsOf(p.Group, j) {
		switch b := p.Live.Buckets[v.Value]; {
		case b.Err != nil:
			p.NotChecked("input", "the bucket %s: %v", v.Value, b.Err)
		case !b.Value.Exists:
			p.Report(check.ErrorIf(certain && (v.Name != createdByTool || p.Launching)), v.At, "the bucket %s does not exist", v.Value).
				WithRemedy("correct its name, or create it: gcloud storage buckets create gs://%s", v.Value)
		case !j.Supports.OnHost() && !slices.ContainsFunc(b.Value.Readers, isJobsAccount):
			p.NotChecked("access", "that the job's account can use the bucket %s, whose own policy does not show it; a role on the project would do too", v.Value)
		}
	}
	sample, of := sampleInputs(p.Group, j)
	var absent []job.Variable
	for _, v := range sample {
		bucket, _, _ := strings.Cut(strings.TrimPrefix(v.Value, "gs://"), "/")
		b, asked := p.Live.Buckets[bucket]
		if found := p.Live.Inputs[v.Value]; found.Err != nil {
			p.NotChecked("input", "the inputs in %s, which could not be read from here", bucket)
		} else if !found.Value && (b.Err != nil || b.Value.Exists || !asked) {
			absent = append(absent, v)
		}
	}
	if len(absent) > 0 {
		f := p.Report(check.ErrorIf(certain), absent[0].At, "the input %s does not exist", absent[0].Value)
		f.WithRemedy("upload it, or correct the path")
		if len(absent) > 1 {
			f.Message += ", and nor do " + prose.Count(len(absent)-1, "other")
		}
	}
	if len(sample) < of {
		p.NotChecked("input", "%d of the %s of %s", of-len(sample), prose.Count(of, "input"), j.Name)
	}
}

func farFromData(p *check.Pass, j *job.Job) {
	region, at := chosenRegion(p, j)
	if p.Live == nil || region == nil || j.Supports.OnHost() {
		return
	}
	for _, v := range bucketsOf(p.Group, j) {
		if b := p.Live.Buckets[v.Value].Value; b.Exists && !b.Holds(region) {
			p.Warn(at.Or(v.At),
				"the job runs in %s and the bucket %s is in %s, so what passes between them is charged, and leaves that location",
				region.Name, v.Value, b.Location).
				WithRemedy("run it where the bucket is, or copy the data first")
		}
	}
}

func absentImage(p *check.Pass, j *job.Job) {
	if p.Live == nil {
		return
	}
	choice, placed := chosen(p, j)
	for i, v := range imagesOf(p.Group, j) {
		image := p.Live.Images[v.Value]
		runsOnChoice := placed && (i == 0 || len(j.Pools) == 1)
		switch {
		case image.Err != nil:
			p.NotChecked("image", "that %s exists: %v", v.Value, image.Err)
		case !image.Value.Exists:
			p.Fail(v.At, "its registry has no image %s, so no task could start", v.Value).WithRemedy("push it, or correct its name and tag")
		case runsOnChoice && len(image.Value.Architectures) > 0 && !slices.Contains(image.Value.Architectures, choice.Machine.Arch):
			p.Fail(v.At, "the image is built for %s and %s is %s, so every task would fail with an exec format error",
				prose.And(image.Value.Architectures), choice.Machine.Name, choice.Machine.Arch).
				WithRemedy("build it with --platform linux/%s", choice.Machine.Arch)
		}
	}
}
