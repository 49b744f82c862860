package field

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

var placeholder = lazyregexp.New(strings.Join([]string{
	`\$[{(A-Za-z_]`,  // shell
	`\{[{%]|\{\w*\}`, // Jinja, Go templates, Python's format
	`<[^<>]+>|\[[A-Z_ -]+\]|%\w+%|__[A-Z_]+__|@[A-Z_]+@`,
	// Google's guides print the name of what is to be filled in.
	`(^|/)([A-Z]+[_-])*(YOUR|REGION|ZONE|LOCATION|COUNT|SIZE|PROJECT|BUCKET|NAME)([_-][A-Z]+)*($|/)`,
	`^([A-Z]+_)*(MACHINE|INSTANCE|GPU|ACCELERATOR|DISK)_TYPE$`,
}, "|"))

// IsPlaceholder reports whether a node stands for a value that something else fills in: ${VAR}, <ZONE>, {{ x }}.
func IsPlaceholder(n *source.Node) bool {
	if fields := n.Entries(); len(fields) == 1 && fields[0].Value.Kind == source.Null {
		// YAML reads an unquoted {name} as a map.
		return strings.HasPrefix(n.At.File.Text[n.At.Start:], "{"+fields[0].Key.Text+"}")
	}
	return placeholder().MatchString(n.String())
}
