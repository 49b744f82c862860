package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

// ErrNoProject means that nothing names a project.
var ErrNoProject = errors.New("no Google Cloud project is named; pass --project, or set one with `gcloud config set project PROJECT`")

// projectForm takes an id, one with a domain before it, or a number. It becomes part of paths and addresses.
var projectForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*:)?[a-z0-9][a-z0-9-]*$`) })

// Project returns the project that is named, else the user's default, else gcloud's, else the only one that has been pulled.
func (cfg *Config) Project(named string) (string, error) {
	if _, err := cfg.Defaults(); err != nil && named == "" {
		return "", err
	}
	return ValidProject(cmp.Or(named, cfg.defaultProject()))
}

// ValidProject refuses what is not a project's id.
func ValidProject(project string) (string, error) {
	switch {
	case project == "":
		return "", ErrNoProject
	case !projectForm().MatchString(project):
		return "", fmt.Errorf("%q is not a project's id, which has lower-case letters, digits and dashes; `gcloud projects list` shows them", project)
	}
	return project, nil
}

func (cfg *Config) findDefaultProject() string {
	own, _ := cfg.Defaults() // Project reports the error
	if project := cmp.Or(own.project.V, os.Getenv("CLOUDSDK_CORE_PROJECT"), os.Getenv("GOOGLE_CLOUD_PROJECT"), gcloudProject()); project != "" {
		return project
	}
	if pulled := pulledProjects(); len(pulled) == 1 {
		return pulled[0]
	}
	return ""
}

// gcloudProject reads gcloud's active configuration, as running gcloud would take a second.
func gcloudProject() string {
	user, _ := os.UserHomeDir()
	settings := filepath.Join(user, ".config")
	if runtime.GOOS == "windows" {
		settings = os.Getenv("APPDATA")
	}
	dir := cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(settings, "gcloud"))
	active, _ := os.ReadFile(filepath.Join(dir, "active_config"))
	name := cmp.Or(os.Getenv("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	text, _ := os.ReadFile(filepath.Join(dir, "configurations", "config_"+name))
	var section string
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		if key = strings.TrimSpace(key); strings.HasPrefix(key, "[") {
			section = key
		} else if section == "[core]" && key == "project" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

const SnapshotSuffix = ".json"

func SnapshotPath(project string) (string, error) {
	home, err := Home()
	return filepath.Join(home, "accounts", url.QueryEscape(project)+SnapshotSuffix), err
}

func pulledProjects() (projects []string) {
	path, _ := SnapshotPath("")
	files, _ := os.ReadDir(filepath.Dir(path))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), SnapshotSuffix); ok {
			project, _ := url.QueryUnescape(name)
			projects = append(projects, project)
		}
	}
	return projects
}
