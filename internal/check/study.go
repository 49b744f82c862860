package check

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/source"
)

// studyContradictions follows the API's description of a tuning job's search space.
func (p *Pass) studyContradictions(study *source.Node) {
	p.distinctIDs(study.Find("metrics.metricId"), "metric")
	p.distinctIDs(study.Find("parameters.parameterId"), "parameter")
	for _, parameter := range study.Find("parameters") {
		p.searchSpace(parameter)
	}
}

func (p *Pass) distinctIDs(ids []*source.Node, what string) {
	seen := map[string]bool{}
	for _, id := range ids {
		p.conflict(strings.ContainsFunc(id.Text, unicode.IsSpace), id, "a "+what+"'s id may hold no spaces", "rename it, here and in the trainer")
		p.conflict(seen[id.Text], id, "two "+what+"s have this id", "keep one of them")
		seen[id.Text] = true
	}
}

func (p *Pass) searchSpace(parameter *source.Node) {
	logarithmic := strings.HasSuffix(parameter.Get("scaleType").String(), "LOG_SCALE")
	for _, bounds := range slices.Concat(parameter.Find("doubleValueSpec"), parameter.Find("integerValueSpec")) {
		low, hasLow := number(bounds.Get("minValue"))
		high, hasHigh := number(bounds.Get("maxValue"))
		p.conflict(hasLow && hasHigh && low > high, bounds.Get("minValue"), "minValue is above maxValue", "swap them")
		p.conflict(hasLow && low <= 0 && logarithmic, bounds.Get("minValue"), "a logarithmic scale needs values above 0", "raise minValue, or use UNIT_LINEAR_SCALE")
	}
	values := parameter.Find("discreteValueSpec.values")
	for i := 1; i < len(values); i++ {
		previous, hasPrevious := number(values[i-1])
		if value, ok := number(values[i]); ok && hasPrevious && value <= previous {
			p.Warn(values[i].At, "Vertex AI wants these values in increasing order, and may refuse the job").WithRemedy("sort them, with none twice")
			break
		}
	}
	for _, child := range parameter.Find("conditionalParameterSpecs.parameterSpec") {
		p.searchSpace(child)
	}
}
