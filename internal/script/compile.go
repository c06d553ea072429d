// Package script runs the JavaScript of filters, transforms and ACK scripts.
//
// Each run has a runtime of its own, so nothing passes from one message to the
// next, and a compiled script is safe for concurrent use. A script reaches no
// file or network. A failed run gives a [message.Problem] that has whatever the
// script said in its Detail alone.
package script

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

// DefaultTimeout is the time limit of a [Source] that states none.
const DefaultTimeout = 2 * time.Second

// A Source is a script and where it stands.
type Source struct {
	Name    string // of the file
	Line    int    // of the file on which Text begins, from 1
	Text    string
	Timeout time.Duration // of one run
	Shared  Shared
}

// A SyntaxError says why a script does not compile.
type SyntaxError struct {
	Line   int // of the file
	Column int // of the script's own line, from 1
	Reason string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// A program is a compiled function body.
type program struct {
	Source
	setting  string // filter, transform, ack_script or library
	prologue string // what is compiled before the text
	code     *goja.Program
	words    map[string]bool // every name and number in the text and its libraries
}

// The prologue shares the script's first line, so that lines keep their numbers.
const prologue, epilogue = "(function(){", "\n})()"

var word = regexp.MustCompile(`[\pL\pN_$]+(?:\.\d+)?`)

func newProgram(setting string, src Source, prologue string) *program {
	src.Line = max(src.Line, 1)
	src.Timeout = cmp.Or(src.Timeout, DefaultTimeout)
	src.Text = strings.TrimPrefix(src.Text, "\uFEFF")
	p := &program{Source: src, setting: setting, prologue: prologue, words: make(map[string]bool)}
	for _, w := range word.FindAllString(src.Text, -1) {
		p.words[w] = true
	}
	for _, l := range src.Shared.Libraries {
		maps.Copy(p.words, l.words)
	}
	return p
}

// compile compiles a function body, after adapt has checked or changed it.
func compile(setting string, src Source, adapt func(*program, *ast.BlockStatement) error) (*program, error) {
	p := newProgram(setting, src, prologue)
	tree, err := p.parse(epilogue)
	if err != nil {
		return nil, err
	}
	body := functionBody(tree)
	if body == nil {
		return nil, p.errorAt(len(p.Text), "there is a } too many")
	}
	if err := adapt(p, body); err != nil {
		return nil, err
	}
	if p.code, err = goja.CompileAST(tree, false); err != nil {
		return nil, p.syntaxError(err)
	}
	return p, nil
}

// parse reads the text after its prologue. Its error is a [*SyntaxError].
func (p *program) parse(epilogue string) (*ast.Program, error) {
	tree, err := goja.Parse(p.Name, p.prologue+p.Text+epilogue, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, p.syntaxError(err)
	}
	if deeperThan(maxNesting, reflect.ValueOf(tree.Body)) {
		return nil, p.errorAt(0, fmt.Sprintf("the script nests or chains more than %d expressions; split the longest into statements", maxNesting))
	}
	return tree, nil
}

// maxNesting also covers chains such as 1+1+1…, which the parser lets pass and
// the compiler follows until the process runs out of stack.
const maxNesting = 10_000

// deeperThan reports whether a part of a syntax tree has more levels of nodes than limit.
func deeperThan(limit int, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Interface:
		return deeperThan(limit, v.Elem())
	case reflect.Pointer:
		return limit == 0 || deeperThan(limit-1, v.Elem())
	case reflect.Slice:
		for _, element := range v.Seq2() {
			if deeperThan(limit, element) {
				return true
			}
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			// A DeclarationList repeats nodes of the body.
			if field.IsExported() && field.Name != "DeclarationList" && deeperThan(limit, value) {
				return true
			}
		}
	}
	return false
}

// functionBody returns what lies between the prologue and the epilogue, or nil
// if the script closed the one and opened the other.
func functionBody(tree *ast.Program) *ast.BlockStatement {
	if call, ok := soleExpression(tree.Body).(*ast.CallExpression); ok {
		if function, ok := call.Callee.(*ast.FunctionLiteral); ok {
			return function.Body
		}
	}
	return nil
}

// soleExpression returns nil unless statements are just one expression.
func soleExpression(statements []ast.Statement) ast.Expression {
	if len(statements) == 1 {
		if statement, ok := statements[0].(*ast.ExpressionStatement); ok {
			return statement.Expression
		}
	}
	return nil
}

// requireAction refuses a script that defines functions and runs none, since it
// would let every message pass untouched.
func requireAction(p *program, body *ast.BlockStatement) error {
	_, isArrow := soleExpression(body.List).(*ast.ArrowFunctionLiteral)
	acts := slices.ContainsFunc(body.List, func(s ast.Statement) bool {
		_, defines := s.(*ast.FunctionDeclaration)
		return !defines
	})
	if isArrow || len(body.List) > 0 && !acts {
		return p.errorAtNode(body.List[0], "nothing calls this function; write only its body, or call it")
	}
	return nil
}

// returnExpression makes a body that is one expression return its value.
func returnExpression(p *program, body *ast.BlockStatement) error {
	if err := requireAction(p, body); err != nil {
		return err
	}
	expression := soleExpression(body.List)
	if assignment, ok := expression.(*ast.AssignExpression); ok && assignment.Operator == token.ASSIGN {
		return p.errorAtNode(assignment, "= assigns; to compare, write ==")
	}
	switch {
	case expression != nil:
		body.List[0] = &ast.ReturnStatement{Return: expression.Idx0(), Argument: expression}
	case !slices.Contains(word.FindAllString(p.Text, -1), "return"):
		return p.errorAt(0, "a filter is one expression, or statements that return true or false")
	}
	return nil
}

func (p *program) syntaxError(err error) *SyntaxError {
	syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err)
	if !ok {
		return p.errorAt(0, err.Error())
	}
	offset := syntax.Offset - len(p.prologue)
	if offset > len(p.Text) {
		return p.errorAt(len(strings.TrimRight(p.Text, " \t\r\n")), "the script ends too soon, or its brackets do not match")
	}
	return p.errorAt(offset, syntax.Message)
}

func (p *program) errorAtNode(node ast.Node, reason string) *SyntaxError {
	return p.errorAt(int(node.Idx0())-1-len(prologue), reason)
}

func (p *program) errorAt(offset int, reason string) *SyntaxError {
	before := p.Text[:max(offset, 0)]
	return &SyntaxError{
		Line:   p.Line + strings.Count(before, "\n"),
		Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Reason: reason,
	}
}
