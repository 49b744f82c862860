package builtin_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
)

const internal = "github.com/gonogo-run/gonogo/internal/"

// sourceFile is a file of the product, in a folder under internal.
type sourceFile struct {
	*ast.File
	fset   *token.FileSet
	folder string
}

func productFiles(t *testing.T) (files []sourceFile) {
	t.Helper()
	fset := token.NewFileSet()
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || strings.HasSuffix(name, "test")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(fset, name, nil, parser.SkipObjectResolution)
		files = append(files, sourceFile{file, fset, strings.TrimPrefix(path.Dir(filepath.ToSlash(name)), "../")})
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files, want the product's: %v", len(files), err)
	}
	return files
}

// adapterOf returns the adapter's folder that a package is in, or "" for a package of the core.
func adapterOf(folder string) string {
	parts := strings.Split(folder, "/")
	switch {
	case parts[0] == "dsub":
		return parts[0]
	case len(parts) > 1 && slices.Contains([]string{"format", "engine", "cloud"}, parts[0]):
		return parts[0] + "/" + parts[1]
	}
	return ""
}

// imports returns the packages that the file imports, by its names for them. The product's own are given by their folders.
func (f sourceFile) imports() map[string]string {
	packages := map[string]string{}
	for _, spec := range f.Imports {
		imported := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), internal)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		packages[name] = imported
	}
	return packages
}

func TestTheCoreImportsNoAdapter(t *testing.T) {
	clients := regexp.MustCompile(`^(cloud\.google\.com|google\.golang\.org/api|k8s\.io/(api|client-go)|github\.com/aws)/`)
	for _, file := range productFiles(t) {
		if adapterOf(file.folder) != "" || file.folder == "builtin" {
			continue
		}
		for _, imported := range file.imports() {
			if adapterOf(imported) != "" || imported == "builtin" || clients.MatchString(imported) {
				t.Errorf("%s imports %s; want only other packages of the core", file.fset.Position(file.Package).Filename, imported)
			}
		}
	}
}

// What a check reads and decides must come from its arguments, so that a server can give it nothing of its own machine.
func TestReadersAndRulesDoNoIO(t *testing.T) {
	pure := strings.Fields("source job field shell command scan tasktable format offering plan check fix convert explain")
	for _, file := range productFiles(t) {
		top, _, _ := strings.Cut(file.folder, "/")
		if !slices.Contains(pure, top) || file.Name.Name == "main" {
			continue
		}
		for _, imported := range file.imports() {
			first, _, _ := strings.Cut(imported, "/")
			if slices.Contains([]string{"os", "net", "syscall", "database"}, first) && imported != "net/url" {
				t.Errorf("%s imports %s; want no I/O in %s", file.fset.Position(file.Package).Filename, imported, top)
			}
		}
	}
}

func TestNoAdaptersNameIsComparedOutsideItsFolder(t *testing.T) {
	files := productFiles(t)
	names := adapterNames(files)
	for _, file := range files {
		ast.Inspect(file.File, func(node ast.Node) bool {
			subject, values := comparison(node)
			for _, value := range values {
				if names.isForeign(file, subject, value) {
					t.Errorf("%s compares with %s; want that knowledge in the adapter", file.fset.Position(value.Pos()), types.ExprString(value))
				}
			}
			return true
		})
	}
}

// names are those of the adapters, and the constants that hold them.
type names struct {
	all       []string
	constants map[string]string // by FOLDER.NAME
}

func adapterNames(files []sourceFile) names {
	set := builtin.Adapters()
	n := names{all: []string{"dsub"}, constants: map[string]string{}}
	for _, format := range set.Formats {
		n.all = append(n.all, string(format.Name))
	}
	for _, kind := range set.Engines {
		n.all = append(n.all, string(kind.Name))
	}
	for _, provider := range set.Clouds {
		n.all = append(n.all, provider.Name)
	}
	for _, file := range files {
		for node := range ast.Preorder(file.File) {
			spec, ok := node.(*ast.ValueSpec)
			for i := 0; ok && i < len(spec.Values); i++ {
				if text := literal(spec.Values[i]); slices.Contains(n.all, text) {
					n.constants[file.folder+"."+spec.Names[i].Name] = text
				}
			}
		}
	}
	return n
}

// isAboutAnAdapter keeps other uses of words such as "local" out of the test.
var isAboutAnAdapter = regexp.MustCompile(`(?i)engine|format|cloud|provider|service|via|kind\.name`).MatchString

// isForeign reports whether a value is the name of another adapter than the file's own.
func (n names) isForeign(file sourceFile, subject string, value ast.Expr) bool {
	own := adapterOf(file.folder)
	switch value := value.(type) {
	case *ast.CallExpr: // a conversion
		return len(value.Args) == 1 && n.isForeign(file, subject+types.ExprString(value.Fun), value.Args[0])
	case *ast.Ident:
		return own == "" && n.constants[file.folder+"."+value.Name] != ""
	case *ast.SelectorExpr:
		folder := file.imports()[types.ExprString(value.X)]
		return n.constants[folder+"."+value.Sel.Name] != "" && (own == "" || adapterOf(folder) != own)
	}
	text := literal(value)
	for constant, name := range n.constants {
		if name == text && own != "" && adapterOf(strings.TrimSuffix(constant, path.Ext(constant))) == own {
			return false
		}
	}
	return slices.Contains(n.all, text) && isAboutAnAdapter(subject)
}

// comparison returns the values that a node tests for or looks up, with the text of what it holds against them.
func comparison(node ast.Node) (subject string, values []ast.Expr) {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if node.Op == token.EQL || node.Op == token.NEQ {
			return types.ExprString(node), []ast.Expr{node.X, node.Y}
		}
	case *ast.SwitchStmt:
		for _, clause := range node.Body.List {
			values = append(values, clause.(*ast.CaseClause).List...)
		}
		if node.Tag != nil {
			return types.ExprString(node.Tag), values
		}
	case *ast.CompositeLit:
		if _, isMap := node.Type.(*ast.MapType); isMap {
			for _, entry := range node.Elts {
				values = append(values, entry.(*ast.KeyValueExpr).Key)
			}
			return types.ExprString(node.Type), values
		}
	case *ast.CallExpr:
		called := types.ExprString(node.Fun)
		if slices.Contains([]string{"slices.Contains", "slices.Index", "strings.EqualFold"}, called) {
			if list, ok := node.Args[0].(*ast.CompositeLit); ok {
				values = list.Elts
			}
			return types.ExprString(node), slices.Concat(values, node.Args)
		}
	}
	return "", nil
}

// literal returns the text of a string literal, and "" for anything else.
func literal(value ast.Expr) string {
	if basic, ok := value.(*ast.BasicLit); ok {
		text, _ := strconv.Unquote(basic.Value)
		return text
	}
	return ""
}

func TestNoPackageIsTooLongToRead(t *testing.T) {
	const most = 3500
	lines := map[string]int{}
	for _, file := range productFiles(t) {
		lines[file.folder] += file.fset.File(file.Package).LineCount()
	}
	for folder, count := range lines {
		if count > most {
			t.Errorf("%s has %d lines; want at most %d", folder, count, most)
		}
	}
}
