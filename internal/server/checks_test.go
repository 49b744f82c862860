package server

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestAPastedProgramIsShownAsSkipped(t *testing.T) {
	const program = "import sky\n\ndef main():\n    sky.launch(task)\n"
	f := start(t, StartOptions{})
	for answer, want := range map[string]string{
		f.want(http.StatusOK, "POST /api/v1/check", program).Body.String():                   `"SkyPilot launch"`,
		f.want(http.StatusOK, "POST /check", "text="+url.QueryEscape(program)).Body.String(): "Line 4: SkyPilot launch",
	} {
		if !strings.Contains(answer, want) || strings.Contains(answer, "not valid") {
			t.Errorf("want %s and no syntax error in:\n%s", want, answer)
		}
	}
}
