//go:build linux || darwin

package server

import (
	"net/http"
	"strings"
	"testing"
)

var stranger = []string{"Authorization", ""}

func TestEveryRouteOfTheSingleUsersNeedsTheToken(t *testing.T) {
	f := start(t, StartOptions{})
	cookie := f.cookieName() + "="
	for _, route := range routesOf(false) {
		if route.role == anyone {
			continue
		}
		request := strings.NewReplacer("{$}", "", "{", "", "}", "").Replace(route.pattern)
		f.want(http.StatusUnauthorized, request, "", stranger...)
		f.want(http.StatusUnauthorized, request+"?token=", "", stranger...)
		f.want(http.StatusUnauthorized, request, "", bearer("")...)
		f.want(http.StatusUnauthorized, request, "", bearer(f.owner.token+"x")...)
		f.want(http.StatusUnauthorized, request, "", bearer(f.owner.session)...)
		f.want(http.StatusUnauthorized, request, "", "Authorization", "", "Cookie", cookie)
	}
	f.want(http.StatusOK, "GET /healthz", "", stranger...)
}

func TestTheLinkSignsABrowserIn(t *testing.T) {
	for _, given := range []string{"", "my own token"} {
		f := start(t, StartOptions{Token: given})
		if given != "" && strings.Contains(f.SignInLink, "own") {
			t.Errorf("the link %s shows the token that was given", f.SignInLink)
		}
		_, query, _ := strings.Cut(f.SignInLink, "?")
		for page, want := range map[string]string{"/?": "/", "/runs?live=true&": "/runs?live=true", "//other.test/?": "/other.test/"} {
			w := f.want(http.StatusSeeOther, "GET "+page+query, "", stranger...)
			if got := w.Header().Get("Location"); got != want {
				t.Errorf("%s leads to %s, want %s", page, got, want)
			}
			cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
			must(t, err)
			if !cookie.HttpOnly || cookie.Value == f.owner.token {
				t.Errorf("the cookie is %s, want one that is HttpOnly and not the token", cookie)
			}
			f.want(http.StatusOK, "GET /runs", "", "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value)
		}
	}
}
