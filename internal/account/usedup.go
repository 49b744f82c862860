package account

import (
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/unit"
)

// IsOnlyUsedUp reports whether a cluster's refusal would end with the jobs that run now.
func IsOnlyUsedUp(refusal string) bool {
	match := regexp.MustCompile(`exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)`).FindStringSubmatch(refusal)
	if match == nil {
		return strings.Contains(refusal, "MaxSubmitJob") || strings.Contains(refusal, "GrpSubmitJob") || strings.Contains(refusal, "status unknown for quota")
	}
	limits := strings.Split(match[2], ",")
	for i, request := range strings.Split(match[1], ",") {
		quantity := func(entry string) float64 {
			n, _ := unit.Quantity(entry[strings.LastIndex(entry, "=")+1:])
			return n
		}
		if i < len(limits) && quantity(request) > quantity(limits[i]) {
			return false
		}
	}
	return true
}
