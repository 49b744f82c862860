// Package web renders the dashboard's pages from their views. Its templates and assets are in the program, and need no build step.
package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

//go:embed layout.html parts.html pages assets
var files embed.FS

// Page is what the layout shows around a View.
type Page struct {
	Title string
	// Section is the first segment of its path.
	Section string
	View    any

	IsTeam, SignedIn, Admin, Paused bool
	Person                          ledger.Person
	Team                            *ledger.Team // of a member

	// A form has led to one of these. With a problem, Typed is what was in it.
	Done    string
	Problem *api.Error
	Issued  *api.Issued
	Typed   url.Values
}

// Value returns what was typed into a field of a form that was refused, and else what the field starts with.
func (p Page) Value(field string, initial any) string {
	if p.Typed.Has(field) {
		return p.Typed.Get(field)
	}
	return fmt.Sprint(initial)
}

// pages are parsed when the first is shown, so that no other command pays for them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions()).ParseFS(files, "layout.html", "parts.html"))
	names, _ := fs.Glob(files, "pages/*.html") // the pattern is well formed
	all := map[string]*template.Template{}
	for _, name := range names {
		page := template.Must(shared.Clone()).Option("missingkey=error")
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(page.ParseFS(files, name))
	}
	return all
})

// Serve answers with a whole page, or writes none of it.
func Serve(w http.ResponseWriter, status int, name string, p Page) error {
	var html bytes.Buffer
	if err := pages()[name].Execute(&html, p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // whoever asked has gone
	return nil
}

// ServeAsset answers with the style sheet, the script or the icon, and reports whether there is one of that name.
func ServeAsset(w http.ResponseWriter, r *http.Request, name string) bool {
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		return false
	}
	sum := sha256.Sum256(content)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+hex.EncodeToString(sum[:8])+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}

// functions return only plain values, never template.HTML, so all that a page shows is escaped.
func functions() template.FuncMap {
	return template.FuncMap{
		"count": prose.Count[int], "number": prose.Number[float64], "some": prose.Some, "size": prose.Size, "dollars": dollars,
		"join": strings.Join, "upper": strings.ToUpper, "has": slices.Contains[[]string], "path": api.Path, "sentence": sentence, "spans": spans,
		"when": when, "iso": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"since":   func(start, t time.Time) string { return prose.Duration(max(t.Sub(start), 0)) },
		"elapsed": func(s run.Status) string { return prose.Duration(cmp.Or(s.Ended, time.Now()).Sub(s.Created)) },
		"percent": func(fraction float64) int { return int(100 * fraction) }, "progress": progress,
		"hardware": render.Hardware, "role": render.Role, "nextStep": render.NextStep, "fixCost": render.FixCost,
		"seconds": render.Seconds, "allTasks": render.AllTasks, "understood": render.Understood,
		"zones": zones, "download": download, "charts": charts, "isShort": isShort,
	}
}

func dollars(usd float64) string { return ledger.Dollars.Format(ledger.AmountOf(usd)) }

// sentence makes one of a message. A first word that may be someone's name for something stays as it is.
func sentence(message string) string {
	word, _, _ := strings.Cut(message, " ")
	mayBeName := strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) && r != '\'' })
	if first, size := utf8.DecodeRuneInString(message); size > 0 && !mayBeName {
		message = string(unicode.ToUpper(first)) + message[size:]
	}
	return strings.TrimSuffix(message, ".") + "."
}

// span is a part of a message, which is code if it stood between backquotes.
type span struct {
	Text string
	Code bool
}

func spans(message string) (all []span) {
	if strings.Count(message, "`")%2 != 0 {
		return []span{{Text: message}}
	}
	for i, text := range strings.Split(message, "`") {
		all = append(all, span{text, i%2 == 1})
	}
	return all
}

// when words a time by its distance from now, which needs no time zone.
func when(t time.Time) string {
	const day = 24 * time.Hour
	d, text := time.Since(t).Abs(), ""
	switch {
	case d < time.Minute && t.Before(time.Now()):
		return "just now"
	case d < time.Hour:
		text = prose.Count(max(int(d.Round(time.Minute)/time.Minute), 1), "minute")
	case d < 2*day:
		text = prose.Count(int(d.Round(time.Hour)/time.Hour), "hour")
	default:
		text = prose.Count(int(d.Round(day)/day), "day")
	}
	if t.After(time.Now()) {
		return "in " + text
	}
	return text + " ago"
}

// progress is the share of a run's work that is done. A companion has none of its own.
func progress(s run.Status) float64 {
	var done, total float64
	for _, j := range s.Jobs {
		if !j.Companion {
			done, total = done+j.Fraction*float64(j.Tasks.Total), total+float64(j.Tasks.Total)
		}
	}
	return done / max(total, 1)
}

func zones(region string, names []string) string {
	return strings.ReplaceAll(strings.Join(names, " "), region+"-", "")
}

func download(run, name string) string {
	return api.Root + api.Path("runs", run, "outputs") + api.Path(strings.Split(name, "/")...)
}

// isShort reports whether a team has too little for a launch.
func isShort(p *team.Preview) bool { return p.Most != nil && p.Balance != nil && *p.Most > *p.Balance }

// Confirmation says what a form has done, by the end of its path. It is empty where the page itself shows that.
func Confirmation(action string) string {
	return map[string]string{
		"teams": "The team is added. Open it to credit it and to invite its members.", "credits": "The credit is recorded.",
		"access": "The team's access is saved.", "policy": "The settings are saved.",
		"revoke": "It is revoked.", "remove": "They are removed, and signed out everywhere.",
		"templates": "The template is published.", "withdraw": "The template is withdrawn.",
	}[action]
}
