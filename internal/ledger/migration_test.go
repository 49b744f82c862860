package ledger

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
)

func TestSettingsMoveToTheirOwnKeys(t *testing.T) {
	const cloud = `"cloud": {"project": "p", "placement": {"region": "r", "rate_usd": 0.1, "on_demand_rate_usd": 0}, "native": {"a": null}`
	moves := [][2]string{
		{`"script": "true"`, `"script": "true"`},
		{cloud + `}`, cloud + `}`},
		{cloud + `, "pipeline": {"style": "go", "given": ["region"]}}`, cloud + `}, "pipeline": {"style": "go", "given": ["region"]}`},
		{cloud + `, "pipeline": {}}`, cloud + `}, "pipeline": {}`},
		{cloud + `, "fittings": {"data_disk_gib": 200}}`, cloud + `}, "vm_options": {"data_disk_gib": 200}`},
		{`"cluster": {"array": 11}`, `"cluster": {"array": 11}, "array": 11`},
		{`"cluster": {"nodes": 2}`, `"cluster": {"nodes": 2}, "array": 0`},
	}
	whole := func(part string) string { return `{"name": "job", "workdir": "", "tasks": 1, ` + part + `}` }

	path := filepath.Join(t.TempDir(), "ledger.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	exec := func(statement string, args ...any) {
		_, err := db.ExecContext(t.Context(), statement, args...)
		must(t, err)
	}
	const released = 5
	steps, err := migrations.ReadDir("migrations")
	must(t, err)
	for _, step := range steps[:released] {
		script, err := migrations.ReadFile("migrations/" + step.Name())
		must(t, err)
		exec(string(script))
	}
	exec(fmt.Sprint("PRAGMA user_version = ", released))
	exec(`INSERT INTO runs (id, name, file, engine, state, warn_on_budget, created) VALUES ('run', 'old', '/a.yaml', 'any', 'running', 0, 1)`)
	for i, move := range moves {
		exec(`INSERT INTO specs (run, position, spec, task_table) VALUES ('run', ?, ?, '')`, i, `{"job": `+whole(move[0])+`}`)
	}

	specs, err := open(t, path).Specs(t.Context(), "run")
	must(t, err)
	for i, move := range moves {
		text, err := json.Marshal(specs[i].Job)
		must(t, err)
		var got, want any
		must(t, json.Unmarshal(text, &got))
		must(t, json.Unmarshal([]byte(whole(move[1])), &want))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", text, whole(move[1]))
		}
	}
}
