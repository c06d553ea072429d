package e4x_test

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/lang/mirth/e4x"
)

// What scripts see is tested in package rhino, which they need in order to run.
func TestUseFromGo(t *testing.T) {
	vm := goja.New()
	realm := e4x.New(vm)
	realm.Names.SetDefaultNamespace("urn:d")
	root := realm.Parse("<a><b>1</b><b>2</b></a>").ToObject(vm)
	if err := root.Set("c", "<"); err != nil {
		t.Fatal(err)
	}
	if got, _ := e4x.Markup(root); got != `<a xmlns="urn:d"><b>1</b><b>2</b><c>&lt;</c></a>` {
		t.Errorf("got %s", got)
	}
	if got := realm.Call(root.Get("b"), "length").ToInteger(); got != 2 {
		t.Errorf("the length is %d", got)
	}
	if _, ok := e4x.Node(root.Get("b")); ok {
		t.Error("a list of two gave a node")
	}
	if n, ok := e4x.Node(root.Get("c")); !ok || n.Value() != "<" {
		t.Errorf("a list of one gave %v", n)
	}
	if e4x.Is(vm.NewObject()) || e4x.Is(nil) {
		t.Error("something else passes for XML")
	}
}
