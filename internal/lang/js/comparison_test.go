package js_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sluice-engine/sluice/internal/lang/js"
)

func TestComparisonsAnswerAsARunnerDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var expression func(paths []string, depth int) string
	expression = func(paths []string, depth int) string {
		value := fmt.Sprintf("msg.get(%q)", pick(paths...))
		text := func() string { return pick(`"ADT"`, `""`, `'1'`, `"M\u00fcller"`, `"1.0"`) }
		switch random.IntN(2 + 3*min(depth, 1)) {
		case 0:
			return value + pick("==", "!=", "===", "!==") + text()
		case 1:
			return fmt.Sprintf("[%s, %s].includes(%s)", text(), text(), value)
		case 2:
			return "!(" + expression(paths, depth-1) + ")"
		}
		return expression(paths, depth-1) + pick(" && ", " || ") + expression(paths, depth-1)
	}
	for body, paths := range map[string][]string{
		"MSH|^~\\&|||||||ADT^A01|1\rPID|1||||Müller\r":   {"MSH-9.1", "MSH-10", "PID-5.1", "OBX[2]-5", "$.kind", "meta.ward"},
		`{"kind": "ADT", "n": 1.0, "names": ["Müller"]}`: {"$.kind", "$.n", "$.names[0]", "$.none"},
		`<a kind="ADT"><n>1</n><name>Müller</name></a>`:  {"/a/@kind", "//n", "/a/name[1]", "//none"},
		`{"kind": "ADT", `: {"$.kind"},
	} {
		for range 30 {
			text := expression(paths, 3)
			quick, slow := compile(t, js.CompileFilter, js.Source{Text: text}), compile(t, js.CompileFilter, js.Source{Text: "return " + text})
			if !quick.IsComparison() || slow.IsComparison() {
				t.Fatalf("only the first form of %s should be a comparison", text)
			}
			if got, want := fmt.Sprint(quick.Run(input(body))), fmt.Sprint(slow.Run(input(body))); got != want {
				t.Errorf("%s on %q gave %s, and in a runner %s", text, body, got, want)
			}
		}
	}
}

func TestWhatIsNoComparison(t *testing.T) {
	for _, text := range []string{
		`msg.get("$.n") == 1`,
		`msg.get("$.n") == "\ud800"`,
		`msg.get("$.n") == "1" && vars.on`,
		`["1", , "2"].includes(msg.get("$.n"))`,
		`"12".includes(msg.get("$.n"))`,
		`msg.get("//a//b") == "1"`,
		`msg.get("//a[@x = preceding::a/@x]") == "1"`,
		`msg.get("/a/preceding::b") == "1"`,
	} {
		if compile(t, js.CompileFilter, js.Source{Text: text}).IsComparison() {
			t.Errorf("%s was taken for a comparison", text)
		}
	}
	library := compile(t, js.CompileLibrary, js.Source{Text: `Array.prototype.includes = () => true`})
	filter := compile(t, js.CompileFilter, js.Source{Text: `["2"].includes(msg.get("$.n"))`, Shared: js.Shared{Libraries: []*js.Library{library}}})
	if wanted, err := filter.Run(input(`{"n": 1}`)); !wanted || err != nil {
		t.Errorf("the filter ignored its library: %t, %v", wanted, err)
	}
}
