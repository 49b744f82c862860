package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
)

// testPoll makes a cloud's ten seconds pass quickly.
const testPoll = "GONOGO_POLL=0.1s"

var fakes sync.Map // by script

// google VERB ARG... sets up or looks at a script's fake Google Cloud, which its first use starts.
func google(ts *testscript.TestScript, _ bool, args []string) {
	if _, started := fakes.Load(ts); !started {
		g := gcptest.Start(scriptT{ts})
		for _, variable := range append(g.Env(), testPoll) {
			name, value, _ := strings.Cut(variable, "=")
			ts.Setenv(name, value)
		}
		fakes.Store(ts, g)
	}
	found, _ := fakes.Load(ts)
	g := found.(*gcptest.Google)
	number := func(i int) int {
		n, err := strconv.Atoi(args[i])
		ts.Check(err)
		return n
	}
	verb, known := map[string]func(){
		"start":      func() {},
		"bucket":     func() { g.AddBucket(args[1], args[2]) },
		"put":        func() { g.Put(args[1], args[2]) },
		"image":      func() { g.AddImage(args[1], "amd64") },
		"quota":      func() { g.SetQuota(args[1], args[2], float64(number(3)), 0) },
		"disable":    func() { g.DisableAPI(args[1]) },
		"deny":       func() { g.DenyPermission(args[1]) },
		"ineligible": func() { g.Ineligible(args[1]) },
		"fail":       func() { g.Fail(args[1], number(2), number(3)) },
		"stock-out":  func() { g.StockOut(args[1]) },
		"refuse":     func() { g.RefuseQuota(args[1]) },
		"preempt":    func() { g.Preempt(number(1)) },
		"pipeline": func() {
			g.SetSpeed(600)
			g.SetPipeline(gcptest.Pipeline{Workers: number(1), Busy: number(2), Length: time.Duration(number(3)) * time.Minute})
		},
		"preferences": func() { fmt.Fprintln(ts.Stdout(), g.Preferences()) },
		"cat": func() {
			content, _ := g.Get(args[1])
			fmt.Fprint(ts.Stdout(), content)
		},
		"jobs": func() {
			fmt.Fprintln(ts.Stdout(), len(g.Jobs()), "jobs")
			for _, j := range g.Jobs() {
				fmt.Fprintf(ts.Stdout(), "%s %s %s tasks=%d live=%t %s\n%s\n", j.Service, j.Region, j.State, j.Tasks, j.Live, j.Name, j.Request)
			}
		},
	}[args[0]]
	if !known {
		ts.Fatalf("google has no verb %s", args[0])
	}
	verb()
}
