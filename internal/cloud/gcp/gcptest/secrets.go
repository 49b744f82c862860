package gcptest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/secretmanager/v1"
)

var (
	secretID      = regexp.MustCompile(`^[\w-]{1,255}$`)
	secretVersion = regexp.MustCompile(`^projects/(?:` + Project + `|` + ProjectNumber + `)/secrets/([^/]+)/versions/(latest|[1-9]\d*)$`)
)

type secret struct {
	versions []string
	readers  []string
	forAll   bool
}

// AddSecret makes projects/demo-project/secrets/ID, which every job may read.
func (g *Google) AddSecret(id, value string) {
	g.locked(func() { g.secrets[id] = &secret{versions: []string{value}, forAll: true} })
}

// Secrets returns the ids of those that exist.
func (g *Google) Secrets() (ids []string) {
	g.locked(func() { ids = slices.Sorted(maps.Keys(g.secrets)) })
	return ids
}

// access returns a version's value if one of some service accounts may read it.
func (g *Google) access(version string, accounts ...string) (string, *apiError) {
	match := secretVersion.FindStringSubmatch(version)
	if match == nil || g.secrets[match[1]] == nil {
		return "", notFound(version)
	}
	s := g.secrets[match[1]]
	if !s.forAll && !slices.ContainsFunc(accounts,
		func(a string) bool { return a == Caller || slices.Contains(s.readers, "serviceAccount:"+a) }) {
		return "", denied("secretmanager.versions.access")
	}
	number, _ := strconv.Atoi(match[2])
	number = cmp.Or(number, len(s.versions))
	if number == 0 || number > len(s.versions) {
		return "", notFound(version)
	}
	return s.versions[number-1], nil
}

// secretName has the project's number, as all of the service's replies do.
func secretName(id string) string { return "projects/" + ProjectNumber + "/secrets/" + id }

func (g *Google) serveSecrets() {
	const secrets = " /secretmanager/v1/projects/{project}/secrets"
	g.secrets = map[string]*secret{}
	g.route("POST"+secrets, "secretmanager.secrets.create", g.createSecret)
	g.route("POST"+secrets+"/{call}", "", g.changeSecret)
	g.route("DELETE"+secrets+"/{id}", "secretmanager.secrets.delete", func(r request) (any, *apiError) {
		id := r.PathValue("id")
		if g.secrets[id] == nil {
			return nil, notFound(secretName(id))
		}
		delete(g.secrets, id)
		return struct{}{}, nil
	})
	g.route("GET"+secrets+"/{id}/versions/{call}", "", func(r request) (any, *apiError) {
		name, accounts := secretName(r.PathValue("id"))+"/versions/"+strings.TrimSuffix(r.PathValue("call"), ":access"), []string{Caller}
		if g.caller(r.Request) == aMachine {
			accounts = g.vertexAccounts()
		}
		value, err := g.access(name, accounts...)
		return &secretmanager.AccessSecretVersionResponse{
			Name: name, Payload: &secretmanager.SecretPayload{Data: base64.StdEncoding.EncodeToString([]byte(value))},
		}, err
	})
}

func (g *Google) createSecret(r request) (any, *apiError) {
	var created secretmanager.Secret
	id := r.query("secretId")
	if err := decode(r.body, &created); err != nil {
		return nil, err
	}
	if err := cmp.Or(require(secretID.MatchString(id), "The provided secret id %q is invalid.", id),
		require(created.Replication != nil, "Replication must be provided.")); err != nil {
		return nil, err
	}
	if g.secrets[id] != nil {
		return nil, errorf(http.StatusConflict, "Secret [%s] already exists.", secretName(id))
	}
	g.secrets[id], created.Name = &secret{}, secretName(id)
	return &created, nil
}

func (g *Google) changeSecret(r request) (any, *apiError) {
	id, verb, _ := strings.Cut(r.PathValue("call"), ":")
	switch s := g.secrets[id]; {
	case s != nil && verb == "addVersion":
		var asked secretmanager.AddSecretVersionRequest
		if err := cmp.Or(g.permit("", "secretmanager.versions.add"), decode(r.body, &asked)); err != nil {
			return nil, err
		}
		value, err := base64.StdEncoding.DecodeString(orZero(asked.Payload).Data)
		if err != nil || len(value) == 0 || len(value) > 64<<10 {
			return nil, invalid("Secret Payload must be between 1 byte and 64 KiB.")
		}
		s.versions = append(s.versions, string(value))
		return &secretmanager.SecretVersion{Name: fmt.Sprintf("%s/versions/%d", secretName(id), len(s.versions)), State: "ENABLED"}, nil
	case s != nil && verb == "setIamPolicy":
		var asked secretmanager.SetIamPolicyRequest
		if err := cmp.Or(g.permit("", "secretmanager.secrets.setIamPolicy"), decode(r.body, &asked)); err != nil {
			return nil, err
		}
		s.readers = nil
		for _, binding := range orZero(asked.Policy).Bindings {
			if binding.Role == "roles/secretmanager.secretAccessor" {
				s.readers = append(s.readers, binding.Members...)
			}
		}
		return orZero(asked.Policy), nil
	}
	return nil, notFound(secretName(id))
}
