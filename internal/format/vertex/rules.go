package vertex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Paths that many rules share.
const (
	workerPool    = "jobSpec.workerPoolSpecs"
	container     = workerPool + ".containerSpec"
	pythonPackage = workerPool + ".pythonPackageSpec"
	variables     = container + ".env " + pythonPackage + ".env"
)

var (
	variableName = lazyregexp.New(`^[A-Za-z_]\w*$`)
	networkName  = lazyregexp.New(`^projects/\d+/global/networks/[^/]+$`)
	keyName      = lazyregexp.New(`^projects/[^/]+/locations/([^/]+)/keyRings/[^/]+/cryptoKeys/[^/]+`)
)

func rules() []check.Rule {
	return []check.Rule{
		check.Requirements([]check.RequiredKeys{
			{Path: workerPool, Keys: "containerSpec pythonPackageSpec", Exclusive: true, Optional: true},
			{Path: container, Keys: "imageUri"},
			{Path: pythonPackage, Keys: "executorImageUri"},
			{Path: pythonPackage, Keys: "pythonModule"},
			{Path: pythonPackage, Keys: "packageUris"},
			{Path: variables, Keys: "name"},
			{Path: variables, Keys: "value"},
			{Path: "studySpec", Keys: "metrics"},
			{Path: "studySpec", Keys: "parameters"},
			{Path: "studySpec.metrics", Keys: "metricId"},
			{Path: "studySpec.metrics", Keys: "goal"},
			{Path: "studySpec.parameters", Keys: "parameterId"},
			{Path: "studySpec.parameters", Keys: "doubleValueSpec integerValueSpec categoricalValueSpec discreteValueSpec", Exclusive: true},
		}...),
		check.Lengths([]check.Length{
			{Path: workerPool, Max: 4},
			{Path: container + ".env", Max: 100},
			{Path: pythonPackage + ".env", Max: 100},
			{Path: pythonPackage + ".packageUris", Max: 100},
			{Path: "labels", Max: 64, IsMap: true},
		}...),
		check.Names(
			check.NameForm{Path: "displayName", What: "display name", Longest: 128, Filler: "-"},
			check.NameForm{
				Path: container + ".env.name " + pythonPackage + ".env.name", What: "variable's name", Longest: 1024,
				Form: variableName, Wanted: "letters, digits and underscores",
			},
		),
		gcloud.Durations("jobSpec.scheduling.timeout jobSpec.scheduling.maxWaitDuration"),
		{ID: string(job.RequestSize), Job: longArguments},
		{ID: "network/name", Job: network},
		{ID: string(job.Contradiction), Job: references},
		{ID: string(job.Contradiction), Job: poolContradictions},
		{ID: string(job.Contradiction), Job: studyContradictions},
	}
}

func longArguments(p *check.Pass, j *job.Job) {
	for _, spec := range check.Find(j, container+" "+pythonPackage) {
		total := 0
		for _, arg := range spec.Get("args").List() {
			total += utf8.RuneCountInString(arg.Text)
		}
		if total > 100_000 {
			p.Fail(spec.Get("args").At, "the arguments have %d characters, and Vertex AI takes 100000", total).WithRemedy("pass the data as a file")
		}
	}
}

func network(p *check.Pass, j *job.Job) {
	for _, n := range check.Find(j, "jobSpec.network") {
		if n.Text != "" && !networkName().MatchString(n.Text) {
			p.Fail(n.At, "Vertex AI takes a network only as projects/NUMBER/global/networks/NAME").WithRemedy("use the project's number, not its id")
		}
	}
}

// references checks how the job names other resources.
func references(p *check.Pass, j *job.Job) {
	for _, key := range check.Find(j, "encryptionSpec.kmsKeyName") {
		if match := keyName().FindStringSubmatch(key.Text); match != nil {
			gcloud.SameRegion(p, key, "the key", match[1])
			continue
		}
		p.Conflict(key.Text != "", key, "a key is named by its whole path",
			"write projects/PROJECT/locations/REGION/keyRings/RING/cryptoKeys/KEY")
	}
	spec := j.Native.Get("jobSpec")
	if board := spec.Get("tensorboard"); board.String() != "" {
		for _, key := range []string{"serviceAccount", "baseOutputDirectory"} {
			p.Conflict(spec.Get(key) == nil, board, "a job with tensorboard must name a "+key, "add "+key)
		}
	}
	for _, domain := range spec.Find("pscInterfaceConfig.dnsPeeringConfigs.domain") {
		p.Conflict(!strings.HasSuffix(domain.Text, "."), domain, "a peered domain ends in a dot", "add the dot").Rewrite(domain, domain.Text+".")
	}
}

func poolContradictions(p *check.Pass, j *job.Job) {
	spec := j.Native.Get("jobSpec")
	pools := spec.Get("workerPoolSpecs").List()
	if len(pools) == 0 {
		return
	}
	primary := pools[0]
	p.Conflict(len(pools) > 1 && len(primary.Fields) == 0, primary,
		"the first pool is the primary, and cannot be empty", "move a pool into its place")
	replicas, _ := check.Number(primary.Get("replicaCount"))
	p.Conflict(replicas > 1, primary.Get("replicaCount"),
		"the first pool is the primary, and has one replica", "put the other replicas into a second pool")
	machineOf := func(pool *source.Node) *source.Node { return pool.Get("machineSpec", "machineType") }
	for _, pool := range pools[1:] {
		differs := machineOf(pool).String() != machineOf(primary).String() && !field.IsPlaceholder(machineOf(primary))
		p.Conflict(differs && spec.Get("scheduling", "strategy").String() == "FLEX_START", machineOf(pool),
			"with FLEX_START every pool has the same machine", "use one machine type")
	}
	tpuPools(p, j)
}

// tpuPools only warns, as the older TPU nodes did stand in a second pool beside their host.
func tpuPools(p *check.Pass, j *job.Job) {
	if len(j.Pools) == 1 || p.On != nil {
		return
	}
	for _, pool := range j.Pools {
		res := pool.Options[0]
		if model := p.Catalog.Resolve(p.Day, p.Group, j, pool, res).Model; model != nil && model.TPU {
			p.Warn(res.Span(), "Vertex AI wants a TPU job to have one pool with one replica, and may refuse this").
				WithRemedy("keep only the TPU's pool, and choose a larger slice for more chips")
			return
		}
	}
}

// studyContradictions follows the API's description of a tuning job's search space.
func studyContradictions(p *check.Pass, j *job.Job) {
	trials, counted := check.Number(j.Native.Get("maxTrialCount"))
	if parallel, _ := check.Number(j.Native.Get("parallelTrialCount")); counted && parallel > trials {
		p.Warn(j.Native.Get("parallelTrialCount").At, "more trials are to run at once than there are in all").
			WithRemedy("lower parallelTrialCount")
	}
	study := j.Native.Get("studySpec")
	distinctIDs(p, study.Find("metrics.metricId"), "metric")
	distinctIDs(p, study.Find("parameters.parameterId"), "parameter")
	for _, parameter := range study.Find("parameters") {
		searchSpace(p, parameter)
	}
}

func distinctIDs(p *check.Pass, ids []*source.Node, what string) {
	seen := map[string]bool{}
	for _, id := range ids {
		p.Conflict(strings.ContainsFunc(id.Text, unicode.IsSpace), id, "a "+what+"'s id may hold no spaces", "rename it, here and in the trainer")
		p.Conflict(seen[id.Text], id, "two "+what+"s have this id", "keep one of them")
		seen[id.Text] = true
	}
}

func searchSpace(p *check.Pass, parameter *source.Node) {
	logarithmic := strings.HasSuffix(parameter.Get("scaleType").String(), "LOG_SCALE")
	for _, bounds := range slices.Concat(parameter.Find("doubleValueSpec"), parameter.Find("integerValueSpec")) {
		low, hasLow := check.Number(bounds.Get("minValue"))
		high, hasHigh := check.Number(bounds.Get("maxValue"))
		p.Conflict(hasLow && hasHigh && low > high, bounds.Get("minValue"), "minValue is above maxValue", "swap them")
		p.Conflict(hasLow && low <= 0 && logarithmic, bounds.Get("minValue"),
			"a logarithmic scale needs values above 0", "raise minValue, or use UNIT_LINEAR_SCALE")
	}
	values := parameter.Find("discreteValueSpec.values")
	for i := 1; i < len(values); i++ {
		previous, hasPrevious := check.Number(values[i-1])
		if value, ok := check.Number(values[i]); ok && hasPrevious && value <= previous {
			p.Warn(values[i].At, "Vertex AI wants these values in increasing order, and may refuse the job").
				WithRemedy("sort them, with none twice")
			break
		}
	}
	for _, child := range parameter.Find("conditionalParameterSpecs.parameterSpec") {
		searchSpace(p, child)
	}
}
