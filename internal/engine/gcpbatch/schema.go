package gcpbatch

import (
	_ "embed"

	"github.com/gonogo-run/gonogo/internal/apischema"
)

//go:embed schema.txt
var schema string

// Schema returns the fields of the API's requests.
func Schema() apischema.Schema { return apischema.Schema{Types: schema} }
