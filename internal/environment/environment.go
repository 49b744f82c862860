// Package environment records the variables that a run's tasks inherit, so that a later supervisor gives them the same.
//
// Any variable may be a password that nobody has declared, so a value is stored only if it is plainly none.
// The others have to be in the environment of whoever resumes the run.
package environment

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"slices"
	"strings"
)

const tempVariable = "TMPDIR"

// Record is an environment as it can be stored. It leaves out the variables of a login session.
type Record struct {
	Values map[string]string `json:"values"`
	// Withheld has a checksum for each variable whose value is not stored. A credential has none, as it may be replaced.
	Withheld map[string]string `json:"withheld,omitempty"`
	Salt     string            `json:"salt,omitempty"`
}

// Take records an environment. secrets names the variables that are known to hold one, whose values may also be in others.
func Take(environ, secrets []string) *Record {
	r := &Record{Values: map[string]string{}, Withheld: map[string]string{}, Salt: rand.Text()}
	variables := parse(environ)
	for name, value := range variables {
		holdsSecret := slices.ContainsFunc(secrets, func(secret string) bool {
			const shortest = 4 // a shorter one is in many a path by chance
			return len(variables[secret]) >= shortest && strings.Contains(value, variables[secret])
		})
		switch {
		case isOfSession(name) || slices.Contains(secrets, name):
		case holdsSecret || isCredential(name, value):
			r.Withheld[name] = ""
		case isPlain(name, value):
			r.Values[name] = value
		default:
			r.Withheld[name] = r.checksum(name, value)
		}
	}
	return r
}

// checksum tells most changes of a value. That of a short value is one byte, which too many guesses share to confirm any.
func (r *Record) checksum(name, value string) string {
	const short = 20
	mac := hmac.New(sha256.New, []byte(r.Salt))
	mac.Write([]byte(name + "=" + value))
	length := 3
	if len(value) < short {
		length = 1
	}
	return hex.EncodeToString(mac.Sum(nil)[:length])
}

// Restored is a recorded environment, and by name how the present one differs from it.
type Restored struct {
	Environ []string
	// Missing and Changed are withheld variables. The environment is not the recorded one unless both are empty.
	Missing, Changed []string
	// Overridden have their recorded values in place of the present ones, and Dropped were not set before.
	Overridden, Dropped []string
}

// Restore completes the record from the present environment, which also gives the session's variables, the secrets
// and any new credentials. A withheld variable that is set to nothing is left out.
func (r *Record) Restore(environ, secrets []string) (restored Restored) {
	present := parse(environ)
	variables := maps.Clone(r.Values)
	// A login or an allocation may have taken its temporary folder with it.
	_, err := os.Stat(r.Values[tempVariable])
	tempIsGone := r.Values[tempVariable] != "" && err != nil
	if tempIsGone {
		delete(variables, tempVariable)
	}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		value := present[name]
		recorded, isStored := r.Values[name]
		checksum, isWithheld := r.Withheld[name]
		switch {
		case slices.Contains(secrets, name), name == tempVariable && tempIsGone:
			variables[name] = value
		case isStored && value != recorded:
			restored.Overridden = append(restored.Overridden, name)
		case isStored, isWithheld && value == "":
		case checksum != "" && checksum != r.checksum(name, value):
			restored.Changed = append(restored.Changed, name)
		case isWithheld, isOfSession(name), hasSecretName(name):
			variables[name] = value
		default:
			restored.Dropped = append(restored.Dropped, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Withheld)) {
		if _, isSet := present[name]; !isSet {
			restored.Missing = append(restored.Missing, name)
		}
	}
	restored.Environ = make([]string, 0, len(variables))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		restored.Environ = append(restored.Environ, name+"="+variables[name])
	}
	return restored
}

func parse(environ []string) map[string]string {
	variables := map[string]string{}
	for _, variable := range environ {
		if name, value, ok := strings.Cut(variable, "="); ok && name != "" {
			variables[name] = value
		}
	}
	return variables
}
