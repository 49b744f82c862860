// Package web renders the dashboard's pages from their views. Its templates and assets are in the program, and need no build step.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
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
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

// Render returns a whole page, or none of it.
func Render(name string, p Page) ([]byte, error) {
	var html bytes.Buffer
	err := pages()[name].Execute(&html, p)
	return html.Bytes(), err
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
