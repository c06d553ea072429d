package config

import (
	"errors"
	"slices"

	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/script"
	"github.com/sluice-engine/sluice/internal/sheet"
)

// buildShared loads what every script sees: vars, tables and libraries.
func (b *builder) buildShared() {
	b.shared = script.Shared{Vars: b.spec.Vars, Tables: map[string]*sheet.Table{}}
	for e := range b.root.Get("tables").All() {
		checkName(e, "table")
		b.addTable(string(b.spec.Tables[e.Key()]), e)
	}
	for i, e := range slices.Collect(b.root.Get("libraries").All()) {
		b.addLibrary(string(b.spec.Libraries[i]), e)
	}
}

func (b *builder) addTable(path string, e *decode.Entry) {
	var file script.Source
	if !e.Sound() || !b.readNamed(&file, path, e) {
		return
	}
	table, err := sheet.ReadTable([]byte(file.Text))
	if fault, ok := errors.AsType[*sheet.Error](err); ok {
		e.RefuseIn(decode.Position{File: file.Name, Line: fault.Line, Column: 1}, "table %s: %s", e.Key(), fault.Reason)
	}
	b.shared.Tables[e.Key()] = table
}

func (b *builder) addLibrary(path string, e *decode.Entry) {
	src := script.Source{Timeout: b.spec.ScriptTimeout, Shared: b.shared}
	if !e.Sound() || !b.readJavaScript(&src, path, e) {
		return
	}
	library, err := script.CompileLibrary(src)
	if fault, ok := errors.AsType[*script.SyntaxError](err); ok {
		e.RefuseIn(decode.Position{File: src.Name, Line: fault.Line, Column: fault.Column}, "library: %s", fault.Reason)
		return
	}
	// It may rest on a table or a library whose fault has been reported.
	if b.root.Get("tables").Sound() && b.root.Get("libraries").Sound() {
		if err := library.Try(); err != nil {
			e.RefuseValue("%s", message.ProblemOf(err).Full())
		}
	}
	b.shared.Libraries = append(b.shared.Libraries, library)
}
