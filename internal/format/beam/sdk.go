package beam

import (
	"strconv"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

func supportedPython(p *check.Pass, j *job.Job) {
	sdk := j.Native.Get("sdk")
	test := func(at source.Span, pythonText string, beam int) {
		python, _ := strconv.Atoi(pythonText)
		// The ranges of the releases that were read. Between two of them, either's is taken.
		for _, r := range []struct{ upTo, from, oldest, newest int }{{65, 50, 8, 12}, {70, 65, 9, 13}, {78, 70, 10, 14}} {
			if r.from <= beam && beam <= r.upTo && (python < r.oldest || python > r.newest) {
				p.Fail(at, "Beam 2.%d does not support Python 3.%d, so the workers cannot start", beam, python).
					WithRemedy("choose a pair that Beam's release notes list")
				return
			}
		}
	}
	if match := agentPython().FindStringSubmatch(sdk.Get("name").String()); match != nil {
		test(sdk.Get("name").At, match[1], sdkMinor(sdk))
	} else if match := imageVersions().FindStringSubmatch(j.Image.V); match != nil {
		beam, _ := strconv.Atoi(match[2])
		test(j.Image.At, match[1], beam)
	}
}

var (
	agentPython   = lazyregexp.New(`Python 3\.(\d+)`)
	imageVersions = lazyregexp.New(`beam_python3\.(\d+)_sdk:2\.(\d+)`)
)
