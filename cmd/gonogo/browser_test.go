//go:build linux || darwin

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save pictures of the pages that the browser tests visit in this `folder`")

// patience is how long a page may take to show something.
const patience = 90 * time.Second

// tab is a headless Chromium. It fails its test if a page has a fault of script or policy, or loads anything from elsewhere.
type tab struct {
	t               *testing.T
	ctx             context.Context
	base, downloads string
}

func openBrowser(t *testing.T, s *served) *tab {
	t.Helper()
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" && os.Getenv("GONOGO_TEST_BROWSER") != "" {
		t.Fatal("GONOGO_TEST_BROWSER is set, and Chromium is not installed")
	} else if path == "" {
		t.Skip("Chromium is not installed")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.WSURLReadTimeout(time.Minute),
	}
	for name := range strings.FieldsSeq("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync disable-dev-shm-usage hide-scrollbars") {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, closeAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	b := &tab{t, ctx, s.URL, t.TempDir()}
	var mu sync.Mutex
	var faults []string
	listen := func(event any) {
		mu.Lock()
		defer mu.Unlock()
		if fault := b.faultIn(event); fault != "" {
			faults = append(faults, fault)
		}
	}
	t.Cleanup(func() {
		closeTab()
		closeAllocator()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 800)))
	must(t, chromedp.Listen(ctx, listen))
	allow := browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads}
	command(b, browser.SetDownloadBehavior, allow)
	return b
}

func command[Params any](b *tab, c cdp.Command[Params, cdp.Empty], params Params) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, c, params)
	must(b.t, err)
}

func (b *tab) faultIn(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("a script failed on line %d: %+v", e.ExceptionDetails.LineNumber+1, e.ExceptionDetails.Exception)
	case *log.EventEntryAdded:
		if e.Entry.Source == log.EntrySourceSecurity {
			return e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, b.base) {
			return "a page loads " + e.Request.URL
		}
	}
	return ""
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.t.Fatalf("%v, on\n%s", err, b.text("body"))
	}
}

func (b *tab) visit(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + strings.TrimPrefix(address, b.base)))
}

// eval returns "" while a page is being left.
func (b *tab) eval(format string, args ...any) (result string) {
	result, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	return result
}

func (b *tab) text(selector string) string {
	return b.eval("document.querySelector(%q)?.innerText ?? ''", selector)
}

// sees waits for some words in a part of the page.
func (b *tab) sees(selector string, words ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		text, missing := b.text(selector), false
		for _, word := range words {
			missing = missing || !strings.Contains(text, word)
		}
		if !missing && b.eval("document.readyState") == "complete" {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s does not show %q, on\n%s", selector, words, b.text("body"))
		}
	}
}

// fill types over what a field holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.eval("(e => { e.focus(); e.select() })(document.querySelector(%q))", selector)
	b.do(chromedp.KeyEvent(text))
}

// press works a link or a button by keyboard.
func (b *tab) press(selector string) {
	b.t.Helper()
	if b.eval("(e => (e.focus(), e === document.activeElement))(document.querySelector(%q))", selector) != "true" {
		b.t.Fatalf("%s cannot be reached by keyboard, on\n%s", selector, b.text("body"))
	}
	b.do(chromedp.KeyEvent("\r"))
}

// faultsOfLayout finds a page that scrolls sideways, and fields that a screen reader could not name.
const faultsOfLayout = `[
	...(document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["the page is wider than the screen"] : []),
	...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
		.filter(e => !e.labels.length && !e.ariaLabel).map(e => e.outerHTML + " has no label"),
].join("; ")`

// inspect checks the page at a phone's width and a laptop's, in light and dark.
func (b *tab) inspect(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 375}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		b.do(chromedp.EmulateViewport(look.width, 700))
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}
		command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		if faults := b.eval("%s", faultsOfLayout); faults != "" {
			b.t.Errorf("%s, %s: %s; want no fault of layout", name, look.name, faults)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o600))
		}
	}
}
