//go:build linux || darwin

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// rings is a dataset that no straight line can sort.
func rings() string {
	text := "x,y,ring\n"
	for i := range 600 {
		x, y := float64(i*37%101)/50-1, float64(i*59%103)/51-1
		text += fmt.Sprintf("%.3f,%.3f,%s\n", x, y, map[bool]string{true: "inner", false: "outer"}[x*x+y*y < 0.55])
	}
	return text
}

func TestInABrowserATeamGoesFromInvitationToADownloadedModel(t *testing.T) {
	s := serve(t, nil, "--team")
	b := openBrowser(t, s)
	b.visit("/runs")
	b.sees("h1", "Sign in")
	b.inspect("sign-in")

	// The organiser.
	b.visit(s.AdminLink)
	b.fill("[name=name]", "Ms Okafor\r")
	b.sees("main", "No teams yet")
	for _, name := range []string{"Robo Ravens", "Gear Heads"} {
		b.fill("#add [name=name]", name+"\r")
		b.sees("table", name)
	}
	b.fill("#credit [name=amount]", "0.5")
	b.fill("#credit [name=reason]", "Kick-off\r")
	b.sees("table", "$0.50")
	b.inspect("teams")
	b.press(`a[href="/admin/teams/Robo%20Ravens"]`)
	b.sees("h1", "Robo Ravens")
	b.press("#invite button")
	b.sees("#notices", "Copy this link")
	invitation := b.eval("document.getElementById('issued').value")
	b.inspect("team")
	b.visit("/admin/settings")
	b.fill("[name=regions]", "us-central1, us-east1\r")
	b.sees("#notices", "The settings are saved")
	b.inspect("settings")
	b.visit("/admin/templates?edit=classifier")
	b.inspect("publish")
	b.press("#publish .primary")
	b.sees("#notices", "The template is published")
	command(b, network.ClearBrowserCookies, cdp.Empty{})

	// A student, whose name must stay text.
	b.visit(invitation)
	b.sees("h1", "Join Robo Ravens")
	b.inspect("join")
	b.fill("[name=name]", "Ada <b>L</b>\r")
	b.sees("#who", "Ada <b>L</b>", "$0.50")
	b.inspect("templates")
	b.press(`a[href="/templates/classifier"]`)
	b.sees("#preview", "GO", "$0.13")

	// An hour is more than the team has.
	b.fill("#p-LONGEST", "1h")
	b.sees("#preview", "$1.50", "more than the team has")
	b.press("#start")
	b.sees("#preview [role=alert]", "this needs $1.50, and the balance is $0.50")
	b.inspect("refused")

	b.fill("#p-STEPS", "5")
	b.sees("#about-STEPS", "Steps must be from 10 to 100000")
	b.fill("#p-STEPS", "12000")
	b.fill("#p-LONGEST", "10m")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#p-DATASET"), []string{s.write("rings.csv", rings())}))
	b.sees("#about-DATASET", "rings.csv")
	if strings.Contains(b.text("main"), "too little") {
		t.Error("the refusal is still shown")
	}
	b.sees("#most", "$0.255")
	b.inspect("template")
	b.press("#start")

	// The page follows the run by itself. The form's page, which may still be there, has the same heading.
	waitUntil(t, "the run's page is shown", func() bool { return b.text("#summary") != "" })
	b.sees("h1", "classifier")
	b.eval("window.stayed = true")
	b.sees("#charts", "loss", "accuracy", "train", "evaluate")
	b.inspect("running")
	b.sees("#summary", "succeeded")
	b.sees("#ends", "training on 480 rows of 2 numbers, in 2 classes", "saved model.txt")
	if b.eval("window.stayed") != "true" {
		t.Error("the page was loaded anew")
	}
	b.inspect("run")
	b.sees("#outputs", "shared/model.txt")
	for _, name := range []string{"model.txt", "evaluation.txt"} {
		b.press(`#outputs a[href$="/` + name + `"]`)
		waitUntil(t, name+" is downloaded", func() bool {
			_, err := os.Stat(filepath.Join(b.downloads, name))
			return err == nil
		})
	}
	model, _ := os.ReadFile(filepath.Join(b.downloads, "model.txt"))
	wantIn(t, string(model), "step 12000\n", "shape 2 16 2\n", "class inner\n", "\nweight ")
	evaluation, _ := os.ReadFile(filepath.Join(b.downloads, "evaluation.txt"))
	_, figure, _ := strings.Cut(strings.TrimSpace(string(evaluation)), "accuracy ")
	if accuracy, _ := strconv.ParseFloat(figure, 64); accuracy < 0.9 {
		t.Errorf("the model has not learnt the rings:\n%s", evaluation)
	}

	// The refusal cost nothing, and most of the hold came back.
	b.visit("/account")
	b.sees("main", "Settlement", "Hold", "Kick-off")
	if balance := b.text("#balance"); !regexp.MustCompile(`^\$0\.4[5-9]`).MatchString(balance) {
		t.Errorf("the balance is %s", balance)
	}
	b.fill("#token [name=label]", "my laptop\r")
	b.sees("#notices", "Copy this token")
	b.inspect("account")
	if team := s.as(b.eval("document.getElementById('issued').value")).allowance(); team.Held != 0 || team.Spent == 0 {
		t.Errorf("the allowance is %+v", team)
	}
	b.visit("/history")
	b.inspect("history")
	b.visit("/admin")
	b.sees("main", "This is for admins")
	b.inspect("error")
	b.visit("/account")
	b.press(`[action="/sign-out"] button`)
	b.sees("h1", "Sign in")
}

func TestInABrowserOnePersonChecksFixesStopsAndResumes(t *testing.T) {
	account, err := filepath.Abs("../../examples/no-go/account.yaml")
	must(t, err)
	s := serve(t, nil, "--account", account)
	b := openBrowser(t, s)
	b.visit("/runs")
	b.sees("main", "Sign in", "gonogo serve")
	b.fill("[name=token]", "a guess\r")
	b.sees("[role=alert]", "not this server's token")
	b.inspect("token")
	b.visit(s.SignInLink)
	if address := b.eval("location.href"); address != s.URL+"/" {
		t.Errorf("the address bar shows %s, want no token in it", address)
	}
	b.inspect("check-empty")

	const job = "gonogo: 1\nengine: batch # <img src=x onerror=alert(1)>\nregions: [us-central1, us-east1]\nproject: another\nrun: python train.py\nresources:\n  machine: n1-standard-8\n  accelerator: L4\n"
	const drop = `(data => {
		data.items.add(new File([%s], "job.yaml"))
		document.getElementById("text").dispatchEvent(new DragEvent("drop", {dataTransfer: data, cancelable: true}))
	})(new DataTransfer())`
	b.eval(drop, `"gonogo: 1\nrun: echo Jos", new Uint8Array([0xe9])`)
	waitUntil(t, "a file in Latin-1 is refused", func() bool {
		return b.eval("document.getElementById('text').validationMessage") == "Line 2 is not UTF-8; save it as UTF-8."
	})
	b.eval(drop, strconv.Quote(job))
	b.sees("#result", "NO-GO")
	b.sees(".line.error", "7", "machine: n1-standard-8")
	b.sees(".line.error + .finding", "L4", "g2-standard-8")
	b.inspect("check")
	b.press("[name=fix]")
	b.sees("#result", "Fixed:")
	b.sees("#placements", "g2-standard-8", "us-central1", "us-east1", "$0.85")
	if text := b.eval("document.getElementById('text').value"); text != strings.Replace(job, "n1-", "g2-", 1) {
		t.Errorf("the mended text is\n%s", text)
	}
	b.inspect("check-fixed")

	b.visit("/explain")
	b.fill("#text", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.50 GiB")
	b.press("form .primary")
	b.sees(".diagnosis", "MEMORY", "Fix")
	b.inspect("explain")

	b.visit("/gpus")
	b.sees("table", "2 on Vertex AI in us-east1")
	b.inspect("gpus")
	b.press(`a[href="/gpus?name=l4"]`)
	b.sees("table", "us-central1", "0 on Vertex AI")
	b.inspect("gpu")

	// A run of the command line's, in which one task fails until it is resumed.
	s.write("sweep.yaml", `{gonogo: 1, name: "<i>sweep</i>", tasks: 40, parallelism: 4, rate: 36, budget: 5, run: '
		echo "<script>window.taken = 1</script>"; echo "gonogo: metric loss=0.$((90 - GONOGO_TASK_INDEX)) step=$GONOGO_TASK_INDEX";
		if [ $GONOGO_TASK_INDEX = 17 ] && [ ! -e mended ]; then echo "ModuleNotFoundError: No module named ''torch''"; exit 1; fi;
		while [ $GONOGO_TASK_INDEX -gt 30 ] && [ ! -e go-on ]; do sleep 0.1; done'}`)
	if out, status := s.gonogo(nil, "run", "sweep.yaml", "--detach", "--yes"); status != 0 {
		t.Fatalf("the run exits with %d, want 0:\n%s", status, out)
	}
	b.visit("/runs")
	b.sees("table", "<i>sweep</i>", "running")
	b.inspect("runs")
	b.press("table a")
	b.sees("#jobs", "30 of 40 tasks done, 1 failed")
	b.sees("#stats", "of a budget of $5.00")
	b.inspect("sweep")
	waitUntil(t, "the map has 30 tasks that succeeded, 1 that failed and 4 that run", func() bool {
		return b.eval("['succeeded', 'failed', 'running'].map(state => document.querySelectorAll('.map .' + state).length)") == "30,1,4"
	})
	b.press("#stop")
	b.sees("#summary", "cancelled", "Resume")
	s.write("go-on", "")
	b.press("#resume")
	b.sees("#summary", "failed")
	b.sees("#outcome", "torch", "Fix")
	b.sees("#ends", "<script>window.taken = 1</script>")
	b.inspect("failed")
	s.write("mended", "")
	b.press("#resume")
	b.sees("#summary", "succeeded")
}

func TestInABrowserATeamLaunchesItsOwnFile(t *testing.T) {
	s, admin, _, _ := serveOnGoogle(t)
	b := openBrowser(t, s)
	b.visit(ask[api.Issued](admin, "POST /teams/own/invitations", team.NewSecret{}).Link)
	b.fill("[name=name]", "Grace\r")
	b.sees("main", "Your own job file")
	b.visit("/check")
	b.eval("document.getElementById('text').value = %q", ownJob)
	b.press("#check .primary")
	b.sees("#result", "Launch")
	b.press(`[formaction="/check/launch"]`)
	b.sees("#most", ledger.Minutes.Format(ledger.AmountOf(20)))
	b.inspect("launch")
	b.press("[name=start]")
	b.sees("#summary", "succeeded", "on batch")
	b.sees("#outputs", "shared/model.txt")
}
