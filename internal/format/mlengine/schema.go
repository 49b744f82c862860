package mlengine

import (
	_ "embed"

	"github.com/gonogo-run/gonogo/internal/apischema"
)

//go:embed schema.txt
var schema string

// api returns the fields of the API's requests.
func api() apischema.Schema { return apischema.Schema{Types: schema} }
