package script_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/script"
)

func TestNestingOfSourceIsBounded(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("(", 20_000) + "1" + strings.Repeat(")", 20_000):         "nesting depth",
		strings.Repeat("1+", 20_000) + "1":                                      "more than 10000 expressions",
		"var f = function() { return a" + strings.Repeat(".b()", 20_000) + " }": "more than 10000 expressions",
	} {
		_, inline := script.CompileFilter(source(text))
		_, library := script.CompileLibrary(source(text))
		for _, err := range []error{inline, library} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.10s…: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestNestingOfDataIsBounded(t *testing.T) {
	for _, text := range []string{
		`JSON.parse("[".repeat(20000))`,
		`JSON.parse("[".repeat(20000) + "]".repeat(20000), (key, value) => value)`,
		`let a = []; for (let i = 0; i < 10000; i++) a = [1, a]; return a`,
	} {
		src := source(text)
		src.Timeout = time.Minute
		_, _, err := compile(t, script.CompileTransform, src).Run(input(`{}`))
		wantProblem(t, err, "threw", "nested more than 10000 deep")
	}
	const wide = `return Array.from({length: 10001}, () => [{}])`
	src := source(wide)
	src.Timeout = time.Minute
	if _, _, err := compile(t, script.CompileTransform, src).Run(input(`{}`)); err != nil {
		t.Errorf("%s: %v", wide, err)
	}
}
