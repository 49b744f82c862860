// Package api is what goes to and from a server beyond the results of the operations, and a client that sends it.
// A request's fields are its JSON body or, where the body is a file or there is none, its query.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Root starts every path of the API.
const Root = "/api/v1"

// Error is the body of every answer that is no success.
type Error struct {
	Message string `json:"error"`
	// Check is the NO-GO that refused a launch.
	Check *preflight.Result `json:"check,omitempty"`
	// Findings are the faults of a template's form, and Parameters those of what was filled in.
	Findings   []check.Finding   `json:"findings,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Overdraft  *ledger.Overdraft `json:"overdraft,omitempty"`

	Status int `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Nothing is the request, or the answer, of an operation that needs none.
type Nothing struct{}

// CheckQuery asks for a verdict. With Fix, it is on the text after the safe fixes, and with UnsafeFixes after the others too.
type CheckQuery struct {
	team.Sent
	Fix         bool `json:"fix"`
	UnsafeFixes bool `json:"unsafe_fixes"`
}

// PlanQuery asks for the first Top placements: 100 unless it is given, and all for 0.
type PlanQuery struct {
	team.Sent
	Top *int `json:"top"`
}

// ExplainQuery is a text to explain.
type ExplainQuery struct {
	Name string `json:"name"`
}

// Payment is what any launch takes.
type Payment struct {
	// Team pays. Only an admin has to name it.
	Team string `json:"team"`
	// AtMost refuses a launch that can cost more than a preview said.
	AtMost *ledger.AllowanceAmount `json:"at_most"`
}

// FileLaunch runs the job file in the body.
type FileLaunch struct {
	team.Sent
	Payment
	BudgetUSD    *float64 `json:"budget_usd"`
	StallSeconds float64  `json:"stall_seconds"`
	Pilot        int      `json:"pilot"`
}

// TemplateLaunch runs a template. A parameter is a string or a number, and that of a file is the id of an upload.
type TemplateLaunch struct {
	Payment
	Name       string         `json:"name"`
	Parameters map[string]any `json:"parameters"`
}

// Templates lists them.
type Templates struct {
	Templates []*team.Template `json:"templates"`
}

// Upload is a file for a template. Of its Name, only the extension is kept.
type Upload struct {
	Team string `json:"team"`
	Name string `json:"name"`
}

// RunsQuery asks for the newest runs, or those Before a run's id. Limit is 20 unless it is given, and MaxListed at the most.
type RunsQuery struct {
	Team   string `json:"team"`
	Live   bool   `json:"live"`
	Before string `json:"before"`
	Limit  int    `json:"limit"`
}

// The most runs or entries, and the most files, that one answer lists.
const (
	MaxListed  = 1000
	MaxOutputs = 200_000
)

// StatusQuery asks for a status. Detail adds its metrics, the state of each task, and the diagnoses of a failure.
type StatusQuery struct {
	Detail bool `json:"detail"`
}

// Logs is a run's output so far.
type Logs struct {
	Lines []run.Line `json:"lines"`
}

// Feed asks for a run's output as a line of JSON for each News. Follow goes on to the run's end, with its events and its status.
// FirstTasks leaves out all but the first tasks on a cloud, and SkipPast the events so far and the attempts that have ended.
type Feed struct {
	run.Selection
	Follow     bool `json:"follow"`
	FirstTasks bool `json:"glimpse"`
	SkipPast   bool `json:"skip_past"`
}

// News has one of a line with its end, an event, a status and an error. The last of a whole feed has Done instead.
type News struct {
	Line   *run.Line     `json:"line,omitempty"`
	End    string        `json:"end,omitempty"`
	Event  *ledger.Event `json:"event,omitempty"`
	Status *run.Status   `json:"status,omitempty"`
	Error  string        `json:"error,omitempty"`
	Done   bool          `json:"done,omitempty"`
}

// Resume may raise a run's budget to a new total.
type Resume struct {
	BudgetUSD *float64 `json:"budget_usd"`
}

// OutputsQuery asks for Limit files: MaxListed unless it is given, and MaxOutputs at the most.
type OutputsQuery struct {
	Limit int `json:"limit"`
}

// SignIn uses an invitation, for which it needs a name, or a sign-in link.
type SignIn struct {
	Link string `json:"link"`
	Name string `json:"name"`
}

// Me is whoever asks.
type Me struct {
	ledger.Person
	Admin     bool         `json:"admin"`
	Allowance *ledger.Team `json:"allowance"`
}

// Issued is a new secret. It cannot be read again.
type Issued struct {
	ID      int64     `json:"id,omitempty"`
	Token   string    `json:"token,omitempty"`
	Link    string    `json:"link,omitempty"`
	Expires time.Time `json:"expires"`
}

// Secrets lists those that are still good.
type Secrets struct {
	Secrets []ledger.Secret `json:"secrets"`
}

// People lists the admins and every team's members.
type People struct {
	People []ledger.Person `json:"people"`
}

// Teams lists them.
type Teams struct {
	Teams []ledger.Team `json:"teams"`
}

// Credit adds to an allowance, or with a negative amount takes back. For all teams, Unit picks those that count in it.
type Credit struct {
	Amount ledger.AllowanceAmount `json:"amount"`
	Unit   ledger.AllowanceUnit   `json:"unit"`
	Reason string                 `json:"reason"`
}

// EntriesQuery asks for the newest entries, or those Before an entry's id. Limit is 100 unless it is given, and MaxListed at the most.
type EntriesQuery struct {
	Team   string `json:"team"`
	Before int64  `json:"before"`
	Limit  int    `json:"limit"`
}

// Entries lists them, newest first.
type Entries struct {
	Entries []ledger.Entry `json:"entries"`
}

// Pause refuses all launches and resumes, or lets them in again.
type Pause struct {
	Paused bool `json:"paused"`
}

// ResumePreview is what a resume would ask of a cloud. Rest is null if that is nothing.
type ResumePreview struct {
	Rest *run.Remainder `json:"rest"`
}

// JSONField is a field of a struct that JSON has, those of embedded structs too.
type JSONField struct {
	reflect.StructField
	Key string
	// Optional means that an answer may lack it.
	Optional bool
}

// Fields returns a struct type's, in order.
func Fields(t reflect.Type) (fields []JSONField) {
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		behindPointer := len(f.Index) > 1 && t.Field(f.Index[0]).Type.Kind() == reflect.Pointer
		if key != "" && key != "-" {
			fields = append(fields, JSONField{f, key, options != "" || behindPointer})
		}
	}
	return fields
}

// Encode returns a request as a query, without what is zero.
func Encode(request any) url.Values {
	values, v := url.Values{}, reflect.ValueOf(request)
	for _, f := range Fields(v.Type()) {
		switch field := v.FieldByIndex(f.Index); {
		case field.IsZero():
		case field.Kind() == reflect.Slice:
			values[f.Key] = field.Interface().([]string)
		case field.Kind() == reflect.String:
			values.Set(f.Key, field.String())
		default:
			text, _ := json.Marshal(field.Interface()) // a number or a bool
			values.Set(f.Key, string(text))
		}
	}
	return values
}

// Decode fills a request from a query or a form, where an empty value is an absent one. It passes over other keys.
func Decode(values url.Values, request any) error {
	v := reflect.ValueOf(request).Elem()
	for _, f := range Fields(v.Type()) {
		text := strings.TrimSpace(strings.Join(values[f.Key], " "))
		switch field := v.FieldByIndex(f.Index); {
		case text == "":
		case field.Kind() == reflect.String:
			field.SetString(text)
		case field.Kind() == reflect.Slice:
			field.Set(reflect.ValueOf(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })))
		case field.Kind() == reflect.Bool:
			on, err := strconv.ParseBool(text)
			field.SetBool(on)
			if err != nil {
				return fmt.Errorf("%s must be true or false, not %q", f.Key, text)
			}
		default:
			// A browser lets ".5" and "007" through, which JSON does not.
			n, err := strconv.ParseFloat(text, 64)
			if err != nil || json.Unmarshal(strconv.AppendFloat(nil, n, 'f', -1, 64), field.Addr().Interface()) != nil {
				return fmt.Errorf("%s cannot be %q; it must be a number of the right kind and size", f.Key, text)
			}
		}
	}
	return nil
}

// DecodeQuery is Decode for a program's query, in which a key that the request does not have is a mistake.
func DecodeQuery(values url.Values, request any) error {
	if len(values) == 0 {
		return nil
	}
	known := prose.Names(Fields(reflect.TypeOf(request).Elem()), func(f JSONField) string { return f.Key })
	for key := range values {
		if !slices.Contains(known, key) {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("there is no parameter %q; %s", key, suggest.Hint(key, known)), "; "))
		}
	}
	return Decode(values, request)
}
