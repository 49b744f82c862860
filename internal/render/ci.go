package render

import (
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

// SARIF writes findings as SARIF 2.1.0, for code scanning.
func SARIF(w io.Writer, report preflight.Report, rules check.Rules) error {
	type (
		text struct {
			Text string `json:"text"`
		}
		rule struct {
			ID    string `json:"id"`
			Short text   `json:"shortDescription"`
			Full  text   `json:"fullDescription"`
		}
		region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn"`
		}
		location struct {
			Physical struct {
				Artifact struct {
					URI string `json:"uri"`
				} `json:"artifactLocation"`
				Region region `json:"region,omitzero"`
			} `json:"physicalLocation"`
		}
		result struct {
			Rule      string         `json:"ruleId"`
			Level     check.Severity `json:"level"`
			Message   text           `json:"message"`
			Locations [1]location    `json:"locations"`
		}
		notification struct {
			Level     check.Severity `json:"level"`
			Message   text           `json:"message"`
			Locations [1]location    `json:"locations"`
		}
		invocation struct {
			Successful    bool           `json:"executionSuccessful"`
			Notifications []notification `json:"toolExecutionNotifications"`
		}
		run struct {
			Tool struct {
				Driver struct {
					Name  string `json:"name"`
					Rules []rule `json:"rules"`
				} `json:"driver"`
			} `json:"tool"`
			ColumnKind  string       `json:"columnKind"`
			Results     []result     `json:"results"`
			Invocations []invocation `json:"invocations,omitempty"`
		}
	)
	locate := func(file string, where region) (at [1]location) {
		uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
		if filepath.IsAbs(file) {
			uri.Scheme = "file"
		}
		at[0].Physical.Artifact.URI, at[0].Physical.Region = uri.String(), where
		return at
	}
	only := run{ColumnKind: "unicodeCodePoints", Results: []result{}}
	only.Tool.Driver.Name = "gonogo"
	for _, r := range rules {
		only.Tool.Driver.Rules = append(only.Tool.Driver.Rules, rule{r.ID, text{r.Summary}, text{r.Detail}})
	}
	for _, checked := range report.Results {
		for _, f := range checked.Findings {
			only.Results = append(only.Results, result{f.Rule, f.Severity, text{withRemedy(f)}, locate(f.File, region{f.Line, f.Column})})
		}
	}
	// SARIF keeps what a tool did not analyse apart from what it found.
	var skipped []notification
	for _, s := range report.Skipped {
		skipped = append(skipped, notification{check.Warning, text{whySkipped(s)}, locate(s.File, region{s.Line, 1})})
	}
	if len(skipped) > 0 {
		only.Invocations = []invocation{{Successful: true, Notifications: skipped}}
	}
	return JSON(w, struct {
		Schema  string `json:"$schema"`
		Version string `json:"version"`
		Runs    [1]run `json:"runs"`
	}{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", [1]run{only}})
}

// GitHub writes findings as workflow commands, which GitHub Actions shows beside their lines.
func (p *Printer) GitHub(report preflight.Report) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, r := range report.Results {
		for _, f := range r.Findings {
			level := map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Note: "notice"}[f.Severity]
			p.Printf("::%s file=%s,line=%d,col=%d,title=%s::%s\n",
				level, property.Replace(filepath.ToSlash(f.File)), max(f.Line, 1), max(f.Column, 1), f.Rule, data.Replace(withRemedy(f)))
		}
	}
	for _, s := range report.Skipped {
		file := property.Replace(filepath.ToSlash(s.File))
		p.Printf("::warning file=%s,line=%d,col=1,title=skipped::%s\n", file, s.Line, data.Replace(whySkipped(s)))
	}
}

func whySkipped(s preflight.Skipped) string { return s.What + " was skipped: " + s.Reason }

func withRemedy(f check.Finding) string {
	if f.Remedy == "" {
		return f.Message
	}
	return f.Message + "\nFix: " + f.Remedy
}
