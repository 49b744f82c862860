package tasktable

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

var flags = []string{"--env", "--label", "--input", "--input-recursive", "--output", "--output-recursive"}

func hasFlag(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(strings.TrimSpace(cell), "--") })
}

func columns(cells []string, unnamed map[job.ColumnKind]int) ([]job.Column, error) {
	var all []job.Column
	for _, cell := range cells {
		column, err := parseColumn(cell)
		if err != nil {
			return nil, err
		}
		if column.Name == "" {
			prefix := "INPUT_"
			if column.Kind == job.OutputColumn {
				prefix = "OUTPUT_"
			}
			column.Name = fmt.Sprint(prefix, unnamed[column.Kind])
			unnamed[column.Kind]++
		}
		if slices.ContainsFunc(all, func(c job.Column) bool {
			return c.Name == column.Name && (c.Kind == job.LabelColumn) == (column.Kind == job.LabelColumn)
		}) {
			return nil, fmt.Errorf("two columns are named %s", column.Name)
		}
		all = append(all, column)
	}
	return all, nil
}

func parseColumn(cell string) (job.Column, error) {
	words := strings.Fields(cell)
	flag := "--env"
	if len(words) > 0 && strings.HasPrefix(words[0], "-") {
		flag, words = strings.ToLower(words[0]), words[1:]
	}
	if !slices.Contains(flags, flag) {
		message := fmt.Sprintf("%q is no kind of column; %s", flag, suggest.Hint(flag, flags))
		return job.Column{}, errors.New(strings.TrimSuffix(message, "; "))
	}
	column := job.Column{Name: strings.Join(words, " "), Recursive: strings.HasSuffix(flag, "-recursive")}
	switch strings.TrimSuffix(flag, "-recursive") {
	case "--label":
		column.Kind = job.LabelColumn
	case "--input":
		column.Kind = job.InputColumn
	case "--output":
		column.Kind = job.OutputColumn
	}
	isPath := column.Kind == job.InputColumn || column.Kind == job.OutputColumn
	if job.IsVariableName(column.Name) || isPath && column.Name == "" || column.Kind == job.LabelColumn && len(words) == 1 {
		return column, nil
	}
	return column, fmt.Errorf("the column %q does not name a variable", strings.TrimSpace(cell))
}
