package preflight_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

func TestAFixKeepsHowTheFileWasSaved(t *testing.T) {
	const (
		yaml   = "# café\r\ntaskGroups: [{taskSpec: {runnables: [{script: {text: x}}]}}]\r\nallocationPolicy:\r\n  instances:\r\n  - %spolicy: {machineType: %s}\r\n"
		script = "#!/bin/sh\r\n# café\r\nZONE=%s\r\ngcloud compute instances create vm --maintenance-policy=TERMINATE \\\r\n  --zone $ZONE \\\r\n  --machine-type a2-highgpu-1g\r\n"
	)
	for before, after := range map[string]string{
		fmt.Sprintf(yaml, "", "g2-standard-6"): fmt.Sprintf(yaml, "installGpuDrivers: true\r\n    ", "g2-standard-8"),
		fmt.Sprintf(script, "us-east1-c"):      fmt.Sprintf(script, "us-east1-b"),
	} {
		little, big := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
		for _, enc := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, little, big} {
			saved, _ := enc.NewEncoder().String(before)
			want, _ := enc.NewEncoder().String(after)
			target, link := filepath.Join(t.TempDir(), "job"), filepath.Join(t.TempDir(), "link")
			checker, err := preflight.NewChecker(config.New(builtin.Adapters(), nil), preflight.Options{})
			if err = errors.Join(err, os.WriteFile(target, []byte(saved), 0o600), os.Symlink(target, link)); err != nil {
				t.Fatal(err)
			}
			fixed := checker.Fix(checker.Check(link))
			err = fixed.Save()
			if got, _ := os.ReadFile(target); string(got) != want || err != nil {
				t.Errorf("%v: got %q, %v\nwant %q", enc, got, err, want)
			}
		}
	}
}

func TestAScriptWithCarriageReturnsAloneNamesThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "launch.sh")
	checker, err := preflight.NewChecker(config.New(builtin.Adapters(), nil), preflight.Options{})
	if err = errors.Join(err, os.WriteFile(path, []byte("#!/bin/sh\rsky launch --gpus L4:1 true\r"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if r := checker.Check(path); r.Verdict != preflight.Unreadable || !strings.Contains(r.Findings[0].Message, "carriage returns") {
		t.Errorf("got %s with %v; want it unreadable for its carriage returns", r.Verdict, r.Findings)
	}
}

func TestAnOversizedDataflowJob(t *testing.T) {
	step := `{"properties": {"user_name": "%s/Write", "serialized_fn": "` + strings.Repeat("x", 1<<20) + `"}},`
	for _, c := range []struct {
		sdk, version string
		large        int
		want         string
	}{
		{"Python 3.8", "2.25.0", 8, ""},
		{"Python 3.8", "2.25.0", 9, `10\.0 MiB; the room goes to large \(9 steps, 9\.0 MiB\), small \(1 step.*upload_graph.*2\.50`},
		{"Java", "2.40.0", 20, `413.*upload_graph.*2\.52`},
		{"Java", "2.60.0", 9, `will not help`},
	} {
		job := fmt.Sprintf(`{"type": "JOB_TYPE_BATCH", "environment": {"userAgent": {"name": "Apache Beam %s SDK", "version": %q}}, "steps": [%s%s{}]}`,
			c.sdk, c.version, fmt.Sprintf(step, "small"), strings.Repeat(fmt.Sprintf(step, "large"), c.large))
		checker, err := preflight.NewChecker(config.New(builtin.Adapters(), strings.NewReader(job)), preflight.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var said string
		for _, f := range checker.Check(config.Stdin).Findings {
			said += f.Message + " " + f.Remedy
		}
		if (said == "") != (c.want == "") || !regexp.MustCompile(c.want).MatchString(said) {
			t.Errorf("%s %s with %d steps: got %q", c.sdk, c.version, c.large, said)
		}
	}
}
