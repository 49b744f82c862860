package gcptest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	credentialsVariable = "GOOGLE_APPLICATION_CREDENTIALS"
	endpointVariable    = "CLOUDSDK_API_ENDPOINT_OVERRIDES_"
	// Caller is the service account of the credentials file.
	Caller = "tester@" + Project + ".iam.gserviceaccount.com"
)

// caller is whom a token was given to.
type caller int

const (
	nobody caller = iota
	theUser
	aMachine
)

// signingKey is small because it guards nothing, and each test binary has to make one.
var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 1024) })

func (g *Google) credentialsFile() string { return filepath.Join(g.dir, "credentials.json") }

func (g *Google) writeCredentials() error {
	key, err := signingKey()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(map[string]string{
		"type": "service_account", "project_id": Project, "client_email": Caller, "private_key_id": "1", "token_uri": g.server.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	return os.WriteFile(g.credentialsFile(), text, 0o600)
}

// Token returns a new access token of the user's.
func (g *Google) Token() (token string) {
	g.locked(func() { token = g.issue(theUser).AccessToken })
	return token
}

// ExpireTokens has every token so far refused, though its holder takes it for good.
func (g *Google) ExpireTokens() { g.locked(func() { clear(g.front.tokens) }) }

type grant struct {
	AccessToken string `json:"access_token"`
	ExpiresIn   int    `json:"expires_in"`
	TokenType   string `json:"token_type"`
}

func (g *Google) issue(to caller) grant {
	token := "fake." + rand.Text()
	g.front.tokens[token] = to
	return grant{token, 3599, "Bearer"}
}

func (g *Google) caller(r *http.Request) caller {
	return g.front.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
}

func (g *Google) serveTokens() {
	g.front.tokens = map[string]caller{}
	g.own.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if strings.Count(r.FormValue("assertion"), ".") != 2 {
			writeJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
			return
		}
		g.locked(func() { writeJSON(w, http.StatusOK, g.issue(theUser)) })
	})
	g.route("GET /computeMetadata/v1/instance/service-accounts/default/token", "", func(r request) (any, *apiError) {
		if r.Header.Get("Metadata-Flavor") != "Google" {
			return nil, errorf(http.StatusForbidden, "Missing required header: Metadata-Flavor")
		}
		return g.issue(aMachine), nil
	})
}
