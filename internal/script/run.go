package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
)

const (
	maxCallDepth = 1000
	maxDetail    = 2000 // bytes; some errors quote a whole payload
)

func init() {
	// A match ignores interrupts, and its own limit is one for the whole process.
	// A run does not wait for that limit; it only ends the work left behind.
	regexp2.DefaultMatchTimeout = 5 * time.Second
}

// An Input is the message that a script sees. A run that is cut off may still
// read it after Run has returned, so it must not be changed.
type Input struct {
	Payload message.Payload
	Meta    map[string]string
}

// A run is one execution of a program. Its methods that scripts call report an
// error by throwing it, which to Go is a panic.
type run struct {
	*program
	vm   *goja.Runtime
	json *codec
	msg  *msg
}

// execute calls work with a new run, and waits no longer than the time limit.
// The run has a goroutine of its own, because an interrupt takes effect only
// once a built-in function or a regular expression is done.
func execute[T any](p *program, in Input, work func(*run) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	vm := goja.New()
	go func() {
		var o outcome
		defer func() {
			if reason := recover(); reason != nil {
				o.err = p.problem(reason)
			}
			done <- o
		}()
		r := newRun(p, vm, in)
		if thrown := vm.Try(func() {
			r.share()
			o.result, o.err = work(r)
		}); thrown != nil {
			o.err = r.threw(thrown)
		}
	}()

	limit := time.NewTimer(p.Timeout)
	defer limit.Stop()
	select {
	case o := <-done:
		return o.result, o.err
	case <-limit.C:
		vm.Interrupt(nil)
		var zero T
		return zero, message.Problemf("%s ran longer than script_timeout (%s)", p.setting, p.Timeout).
			With("the script begins at " + p.place(nil))
	}
}

func newRun(p *program, vm *goja.Runtime, in Input) *run {
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps) // for eval and Function
	r := &run{program: p, vm: vm}
	r.json = &codec{run: r}
	r.msg = &msg{run: r, doc: payload.Open(in.Payload), meta: in.Meta}
	r.msg.object = vm.NewDynamicObject(r.msg)
	r.define("msg", r.msg.object)
	if p.words["JSON"] {
		r.json.install()
	}
	return r
}

func (r *run) define(name string, value goja.Value) { r.check(r.vm.Set(name, value)) }

// call runs the program and returns its value.
func (r *run) call() goja.Value {
	value, err := r.vm.RunProgram(r.code)
	r.check(err)
	return value
}

// check throws err, unless it is nil.
func (r *run) check(err error) {
	switch err.(type) { //nolint:errorlint // goja knows its own errors only unwrapped
	case nil:
	case *goja.Exception, *goja.InterruptedError, *goja.StackOverflowError:
		panic(err)
	default:
		r.throw("%s", message.ProblemOf(err).Full())
	}
}

func (r *run) throw(format string, args ...any) {
	thrown, err := r.vm.New(r.vm.Get("Error"), r.vm.ToValue(fmt.Sprintf(format, args...)))
	r.check(err)
	panic(thrown)
}

func (r *run) function(f func(goja.FunctionCall) goja.Value) goja.Value { return r.vm.ToValue(f) }

func (r *run) threw(thrown *goja.Exception) message.Problem {
	return message.Problemf("%s threw at %s", r.setting, r.place(thrown.Stack())).With(r.describe(thrown.Value()))
}

// problem explains a panic that no script can catch.
func (p *program) problem(reason any) message.Problem {
	if err, ok := reason.(error); ok {
		if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
			return message.Problemf("%s nested more than %d calls at %s; look for a recursion with no end",
				p.setting, maxCallDepth, p.place(overflow.Stack()))
		}
	}
	return message.Problemf("%s at %s crashed the JavaScript engine; please report this", p.setting, p.place(nil)).
		With(shorten(fmt.Sprint(reason)))
}

// returned reports a result that the script may not give.
func (r *run) returned(what, advice string) message.Problem {
	return message.Problemf("%s at %s returned %s; %s", r.setting, r.place(nil), what, advice)
}

// place returns the file and line of the innermost call within the script, or
// else of the script's beginning. A place further in, in a library, comes first.
func (p *program) place(stack []goja.StackFrame) string {
	line, within := 1, ""
	for _, frame := range stack {
		position := frame.Position()
		if position.Filename == p.Name && position.Line > 0 {
			line = position.Line
			break
		}
		if within == "" && slices.ContainsFunc(p.Shared.Libraries, func(l *Library) bool { return l.Name == position.Filename }) {
			within = fmt.Sprintf("%s:%d, called from ", position.Filename, position.Line)
		}
	}
	return fmt.Sprintf("%s%s:%d", within, p.Name, p.Line+line-1)
}

// describe returns a thrown value, or a reason, as text.
func (r *run) describe(value goja.Value) string {
	var text string
	thrown := r.vm.Try(func() {
		if text = value.String(); text == "[object Object]" {
			text = r.json.encode(value)
		}
	})
	if thrown != nil {
		return "a value that cannot be shown"
	}
	return shorten(text)
}

func shorten(text string) string {
	if len(text) <= maxDetail {
		return text
	}
	return strings.ToValidUTF8(text[:maxDetail], "") + "…"
}
