// Package authtest checks that a service enforces roles in every one of its methods.
package authtest

import (
	"reflect"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/store"
)

// CheckRoles requires each exported method of a service to reject every actor whose role
// is below the one that least gives for the method. It fails for a method that least does
// not name, so a new method cannot be added without a decision on who may call it.
//
// Each method must also reject an admin who is limited to channels, unless within names it.
//
// as must return a service with nothing behind it, which panics if a method does any work.
func CheckRoles(t *testing.T, as func(auth.Actor) reflect.Value, least map[string]auth.Role, within ...string) {
	t.Helper()
	service := as(auth.Actor{}).Type()
	actors := []auth.Actor{{}, {Role: auth.Admin}, {Name: "stranger", Role: "root"}, {Name: "helpdesk", Role: auth.Viewer}, {Name: "oncall", Role: auth.Operator}}
	for method := range service.Methods() {
		role, listed := least[method.Name]
		if !listed {
			t.Errorf("%s.%s has no role in this test; add one, and begin the method by checking it", service, method.Name)
			continue
		}
		limited := auth.Actor{Name: "lab", Role: auth.Admin, Channels: auth.Channels{"lab"}}
		if rejects(as(limited), method) == slices.Contains(within, method.Name) {
			t.Errorf("%s.%s must either reject an actor who is limited to channels, or be listed as keeping within them", service, method.Name)
		}
		for _, actor := range actors {
			if !actor.May(role) && !rejects(as(actor), method) {
				t.Errorf("%s.%s does not reject %+v before all else; begin it by checking for the role %s", service, method.Name, actor, role)
			}
		}
	}
	for name := range least {
		if _, ok := service.MethodByName(name); !ok {
			t.Errorf("%s has no method %s", service, name)
		}
	}
}

// NoAudit is an [auth.AuditWriter] that stores nothing.
type NoAudit struct{}

// NodeName implements [auth.AuditWriter].
func (NoAudit) NodeName() string { return "" }

// Audit implements [auth.AuditWriter].
func (NoAudit) Audit(*store.Audit) error { return nil }

// rejects calls a method with zero arguments, and reports whether it returns a
// [reject.Forbidden] error and nothing else.
func rejects(service reflect.Value, method reflect.Method) (rejected bool) {
	defer func() { _ = recover() }()
	args := []reflect.Value{service}
	for i := 1; i < method.Type.NumIn(); i++ {
		args = append(args, reflect.Zero(method.Type.In(i)))
	}
	results := method.Func.Call(args)
	last := len(results) - 1
	err, _ := reflect.TypeAssert[error](results[last])
	return reject.Is(err, reject.Forbidden) && !slices.ContainsFunc(results[:last], func(v reflect.Value) bool { return !v.IsZero() })
}
