package team

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// The lengths of texts, in characters.
const (
	MaxName   = 60
	MaxReason = 200
)

const (
	usualUploadMiB = 100
	maxUploadMiB   = 10 << 10
	maxSecretDays  = 366
	maxUses        = 1000
)

// The forms that Google gives these names.
const (
	bucketForm   = `^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`
	accountForm  = `^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$`
	registryForm = `^[a-z0-9*][a-z0-9*.-]*\.[a-z0-9-]+(:\d+)?(/[a-z0-9._-]+)*/?$`
)

// FirstPolicy is a new team server's.
func FirstPolicy(adapters *adapter.Set) ledger.Policy {
	return ledger.Policy{
		Engines: ServerEngines(adapters), Regions: []string{}, DataBuckets: []string{}, MaxUploadMiB: usualUploadMiB,
		Registries: []string{"docker.io", "us-docker.pkg.dev/vertex-ai", "us-docker.pkg.dev/deeplearning-platform-release"},
	}
}

// SoloPolicy is the single user's, who has every region and the well-known registries.
func SoloPolicy(adapters *adapter.Set) ledger.Policy {
	p := FirstPolicy(adapters)
	p.Registries = []string{"docker.io", "gcr.io", "*.gcr.io", "*.pkg.dev", "ghcr.io", "nvcr.io", "quay.io"}
	return p
}

// ValidateLine refuses a text that is empty, too long, or more than a plain line.
func ValidateLine(what, text string, longest int) error {
	if strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > longest || !isOneLine(text) {
		return fmt.Errorf("%s must be one line of 1 to %d characters", what, longest)
	}
	return nil
}

// Validate also refuses a name that could not be a segment of a path.
func (t NewTeam) Validate() error {
	if t.Unit != ledger.Dollars && t.Unit != ledger.Minutes {
		return fmt.Errorf("the unit must be %s or %s, not %q", ledger.Dollars, ledger.Minutes, t.Unit)
	}
	if strings.Trim(t.Name, "./") == "" && t.Name != "" {
		return errors.New("a team's name must be more than dots and slashes")
	}
	return ValidateLine("a team's name", t.Name, MaxName)
}

// Clean returns a team's access as it is kept.
func (a Access) Clean() (Access, error) {
	a.Bucket = bucketName(a.Bucket)
	if (a.OwnFiles || a.ServiceAccount != "" || a.Bucket != "") && (a.ServiceAccount == "" || a.Bucket == "") {
		return a, errors.New("a team's own job files run any code, so they need a service account and a bucket for that team alone; give both, or neither")
	}
	if strings.HasSuffix(a.ServiceAccount, "-compute@developer.gserviceaccount.com") {
		return a, errors.New("that is the project's default service account, which is not for one team alone")
	}
	return a, errors.Join(match("a service account", accountForm, a.ServiceAccount), match("a bucket", bucketForm, a.Bucket))
}

// CleanPolicy returns a policy as it is kept.
func CleanPolicy(p ledger.Policy, cfg *config.Config) (ledger.Policy, error) {
	p.Bucket, p.MaxUploadMiB = bucketName(p.Bucket), cmp.Or(p.MaxUploadMiB, usualUploadMiB)
	for _, list := range []*[]string{&p.Engines, &p.Regions, &p.DataBuckets, &p.Registries} {
		*list = slices.DeleteFunc(append([]string{}, *list...), func(item string) bool { return item == "" })
	}
	p.DataBuckets = prose.Names(p.DataBuckets, bucketName)
	errs := []error{
		match("a service account", accountForm, p.ServiceAccount),
		match("a bucket", bucketForm, append([]string{p.Bucket}, p.DataBuckets...)...),
		match("a registry, such as docker.io or us-docker.pkg.dev/PROJECT/REPOSITORY", registryForm, p.Registries...),
	}
	served := ServerEngines(cfg.Adapters)
	for _, engine := range p.Engines {
		if !slices.Contains(served, engine) {
			errs = append(errs, fmt.Errorf("an engine must be %s, not %q", prose.Or(served), engine))
		}
	}
	for _, name := range p.Regions {
		if region, _ := cfg.Catalog.Locate(name); region == nil || region.Name != name {
			errs = append(errs, fmt.Errorf("the catalog has no region %q", name))
		}
	}
	if p.MaxUploadMiB < 1 || p.MaxUploadMiB > maxUploadMiB {
		errs = append(errs, fmt.Errorf("the largest upload must be from 1 to %d MiB", maxUploadMiB))
	}
	return p, errors.Join(errs...)
}

func bucketName(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, ledger.BucketScheme), "/")
}

// match passes over names that are empty.
func match(what, form string, names ...string) error {
	for _, name := range names {
		if name != "" && !regexp.MustCompile(form).MatchString(name) {
			return fmt.Errorf("%q is not the name of %s", name, what)
		}
	}
	return nil
}

// usualDays is how long each kind of secret lasts unless its maker says otherwise.
var usualDays = map[ledger.SecretKind]float64{ledger.Invitation: 7, ledger.SignInLink: 1, ledger.Session: 30, ledger.Token: 90}

// Secret completes a secret that is to be issued. Every one expires.
func (n NewSecret) Secret(s ledger.Secret) (ledger.Secret, error) {
	days := cmp.Or(n.Days, usualDays[s.Kind])
	s.Label, s.Expires = n.Label, time.Now().Add(time.Duration(days*float64(24*time.Hour))).Truncate(time.Millisecond)
	if s.Kind == ledger.Invitation {
		s.Uses = cmp.Or(n.Uses, 1)
	}
	switch {
	case days <= 0 || days > maxSecretDays:
		return s, fmt.Errorf("days must be above 0, and %d at the most", maxSecretDays)
	case s.Uses < 0 || s.Uses > maxUses:
		return s, fmt.Errorf("uses must be from 1 to %d", maxUses)
	case s.Label != "":
		return s, ValidateLine("a label", s.Label, MaxName)
	}
	return s, nil
}

// ValidateTemplateName keeps to what needs no escaping anywhere.
func ValidateTemplateName(name string) error {
	return match("a template, which has up to 40 lower-case letters, digits and dashes", `^[a-z0-9][a-z0-9-]{0,39}$`, cmp.Or(name, " "))
}

// NewSecret describes a token or an invitation. What is 0 is the usual: 90 days for a token, and 7 days and 1 use for an invitation.
type NewSecret struct {
	Label string  `json:"label"`
	Days  float64 `json:"days"`
	Uses  int     `json:"uses"`
}

// NewTeam has its allowance in dollars unless Unit says otherwise.
type NewTeam struct {
	Name string               `json:"name"`
	Unit ledger.AllowanceUnit `json:"unit"`
}

// Access is what a team may run, and as whom.
type Access struct {
	OwnFiles       bool   `json:"own_files"`
	ServiceAccount string `json:"service_account"`
	Bucket         string `json:"bucket"`
}
