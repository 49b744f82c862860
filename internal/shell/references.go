package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Reference is a place where a script reads a variable.
type Reference struct {
	At       source.Span
	Variable string
	// Value is what the variable was set to, if that is plain text and At is just $NAME or ${NAME}. Else it is nowhere.
	Value source.Span
}

// binding is an assignment, or the head of a loop, with the part of the script in which its value may be read.
type binding struct {
	name      string
	at, value source.Span
	reach     source.Span
	computed  bool // it runs a command
}

// outline is what a script's syntax says of its variables, whichever way it branches.
type outline struct {
	file      *source.File
	functions map[string]bool
	bindings  []binding
	exported  map[string]bool
	exportAll bool
	calls     []*syntax.CallExpr
	// bodies are the functions and traps, which may run at any time.
	bodies []source.Span
	// harmless are the comments, the messages for the terminal, and the calls of the script's own functions.
	harmless []source.Span
}

// References returns every place that may see the text of a span through variables, even where Commands cannot tell a value.
// An exported variable is used by each program that might read it.
func References(text source.Span) ([]Reference, error) {
	tree, err := parse(text.File, syntax.KeepComments(true))
	if err != nil {
		return nil, err
	}
	o := newOutline(text.File, tree)
	var uses []Reference
	pending := slices.DeleteFunc(slices.Clone(o.bindings), func(b binding) bool { return !b.at.Contains(text) })
	for i := 0; i < len(pending); i++ {
		for _, use := range o.uses(pending[i]) {
			carrier := slices.IndexFunc(o.bindings, func(b binding) bool { return !b.computed && b.at.Contains(use.At) })
			if carrier < 0 {
				uses = append(uses, use)
			} else if !slices.Contains(pending, o.bindings[carrier]) {
				pending = append(pending, o.bindings[carrier])
			}
		}
	}
	return uses, nil
}

func newOutline(file *source.File, tree *syntax.File) *outline {
	o := &outline{file: file, functions: map[string]bool{}, exported: map[string]bool{}}
	var captured []source.Span // where output is read by something else
	for n := range syntax.Preorder(tree) {
		switch n := n.(type) {
		case *syntax.Comment:
			o.harmless = append(o.harmless, o.span(n))
		case *syntax.FuncDecl:
			o.bodies = append(o.bodies, o.span(n))
			if n.Name != nil {
				o.functions[n.Name.Value] = true
			}
		case *syntax.Stmt:
			if isPipe(n.Cmd) || slices.ContainsFunc(n.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.DplOut }) {
				captured = append(captured, o.span(n))
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			captured = append(captured, o.span(n))
		case *syntax.CallExpr:
			o.noteCall(n, captured)
		case *syntax.DeclClause:
			o.noteDeclaration(n)
		case *syntax.WordIter:
			o.bind(n.Name.Value, n, nil)
		case *syntax.ParamExp:
			if hasOperator(n, "=", ":=") && n.Param != nil && n.Exp.Word != nil {
				o.bind(n.Param.Value, n.Exp.Word, nil)
			}
		}
	}
	o.limitReach(tree.Stmts)
	return o
}

func (o *outline) span(n syntax.Node) source.Span { return spanOf(o.file, n) }

var exportsAll = lazyregexp.New(`\s(-[a-z]*a|allexport)`)

func (o *outline) noteCall(call *syntax.CallExpr, captured []source.Span) {
	if len(call.Args) == 0 {
		o.noteAssignments(call.Assigns)
		return
	}
	at, program := o.span(call), call.Args[0].Lit()
	isMessage := (program == "echo" || program == "printf") && !at.Within(captured...)
	switch {
	case (isMessage || o.functions[program]) && !runsCommand(call):
		o.harmless = append(o.harmless, at)
	case program == "trap":
		o.bodies = append(o.bodies, at)
	case program == "set":
		o.exportAll = o.exportAll || exportsAll().MatchString(at.Text())
	default:
		o.calls = append(o.calls, call)
	}
}

func (o *outline) noteDeclaration(d *syntax.DeclClause) {
	o.noteAssignments(d.Args)
	exports := d.Variant.Value == "export"
	for _, a := range d.Args {
		if a.Name == nil {
			exports = exports || strings.Contains(a.Value.Lit(), "x")
		} else if exports {
			o.exported[a.Name.Value] = true
		}
	}
}

func (o *outline) noteAssignments(all []*syntax.Assign) {
	for _, a := range all {
		if a.Name != nil && !a.Naked {
			o.bind(a.Name.Value, a, a.Value)
		}
	}
}

func (o *outline) bind(name string, n syntax.Node, value *syntax.Word) {
	b := binding{name: name, at: o.span(n), reach: o.file.Span(0, len(o.file.Text)), computed: runsCommand(n)}
	if value != nil && !strings.Contains(b.at.Text(), "+=") {
		at := o.span(value)
		plain := strings.Trim(at.Text(), `"'`)
		if start := at.Start + strings.Index(at.Text(), plain); isPlain(plain) {
			b.value = o.file.Span(start, start+len(plain))
		}
	}
	o.bindings = append(o.bindings, b)
}

func runsCommand(n syntax.Node) bool { return len(slices.Collect(nodes[*syntax.CmdSubst](n))) > 0 }

// limitReach lets an assignment at the top of the script hold only until the next one there.
func (o *outline) limitReach(top []*syntax.Stmt) {
	var plain []source.Span
	for _, statement := range top {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if _, declares := statement.Cmd.(*syntax.DeclClause); declares || isCall && len(call.Args) == 0 {
			plain = append(plain, o.span(statement))
		}
	}
	last := map[string]*binding{}
	for i := range o.bindings {
		b := &o.bindings[i]
		if !b.at.Within(plain...) || strings.HasPrefix(b.at.Text(), b.name+"+=") || strings.HasPrefix(b.at.Text(), b.name+"[") {
			continue
		}
		if earlier := last[b.name]; earlier != nil {
			earlier.reach.End = b.at.End
		}
		b.reach.Start = b.at.End
		last[b.name] = b
	}
}

// selfContained programs read none of a script's own variables, but for gcloud's CLOUDSDK_ settings.
const selfContained = ": [ cat cd cp date echo exit false gcloud gsutil ls mkdir mv printf rm shift sleep test true wait"

// uses goes by the text, as a variable in quotes may be expanded later, by trap or eval.
func (o *outline) uses(b binding) (uses []Reference) {
	add := func(use Reference) {
		if (b.reach.Contains(use.At) || use.At.Within(o.bodies...)) && !use.At.Within(o.harmless...) {
			uses = append(uses, use)
		}
	}
	// The pattern has the variable's name in it, and so is compiled here.
	mention := regexp.MustCompile(strings.ReplaceAll(`(\$NAME\b|\$\{NAME\})|\$\{[#!]?NAME\b|\(\([^()\n]*\bNAME\b`, "NAME", b.name))
	for _, match := range mention.FindAllStringSubmatchIndex(o.file.Text, -1) {
		use := Reference{At: o.file.Span(match[0], match[1]), Variable: b.name}
		if isWhole := match[2] >= 0; isWhole {
			use.Value = b.value
		}
		add(use)
	}
	for _, call := range o.calls {
		program := call.Args[0].Lit()
		isSetting := program == "gcloud" && strings.HasPrefix(b.name, "CLOUDSDK_")
		inherits := (o.exported[b.name] || o.exportAll) && (isSetting || !isOneOf(program, selfContained))
		if inherits || program == "source" || program == "." {
			add(Reference{At: o.span(call.Args[0]), Variable: b.name})
		}
	}
	return uses
}
