package ops

import (
	"errors"
	"reflect"
	"slices"
	"testing"
)

// anyone marks a method by which an actor is found, and which so needs none.
const anyone Role = ""

// leastRoles says who may call each exported method of [Engine].
var leastRoles = map[string]Role{
	"As": anyone, "CatchUp": anyone, "Bearer": anyone, "SignIn": anyone, "Redeem": anyone, "Session": anyone, "SignOut": anyone,

	"Status": Viewer, "Readings": Viewer, "List": Viewer, "Errors": Viewer, "Show": Viewer,
	"Explain": Viewer, "Overrides": Viewer, "SignInLink": Viewer, "ChangeOwnPassword": Viewer,
	"Alerts": Viewer, "Names": Viewer, "Search": Viewer, "Simulate": Viewer, "Standing": Viewer, "Trend": Viewer,

	"Payload": Operator, "Send": Operator, "Edit": Operator, "Repair": Operator,
	"SetChannelState": Operator, "StopQueue": Operator, "StartQueue": Operator, "SetQueue": Operator, "ResetQueue": Operator,
	"SetOverrides": Operator, "UnsetOverride": Operator, "Reload": Operator, "TestAlerts": Operator, "Verify": Operator,
	"Pick": Operator, "StartRepair": Operator, "StopRepair": Operator, "Repairs": Operator,

	"Users": Admin, "AddUser": Admin, "RemoveUser": Admin, "SetRole": Admin, "SetPassword": Admin,
	"Tokens": Admin, "CreateToken": Admin, "RevokeToken": Admin, "Audit": Admin, "Backup": Admin,
}

func TestEveryMethodRefusesLesserRoles(t *testing.T) {
	lesser := []Actor{{}, {Role: Admin}, {"stranger", "root"}, {"helpdesk", Viewer}, {"oncall", Operator}}
	for method := range reflect.TypeFor[*Engine]().Methods() {
		least, listed := leastRoles[method.Name]
		if !listed {
			t.Errorf(`Engine.%s is not in leastRoles. Add it there, and begin it with e.need(ROLE), or with e.permitQuery if it takes a Query.
Show a Problem by e.tell and a delivery by e.viewDelivery, and call e.audit before a change or a look at a payload.`, method.Name)
		}
		for _, actor := range lesser {
			if least != anyone && !actor.May(least) && !refuses(method, actor) {
				t.Errorf("Engine.%s does not refuse %+v before all else; begin it with e.need for the role %s", method.Name, actor, least)
			}
		}
	}
	for name := range leastRoles {
		if _, ok := reflect.TypeFor[*Engine]().MethodByName(name); !ok {
			t.Errorf("leastRoles names %s, which is not a method", name)
		}
	}
}

// refuses calls a method of an engine that has no parts, which panics if it goes
// ahead. It must return an error, and nothing else.
func refuses(method reflect.Method, actor Actor) (refused bool) {
	defer func() { _ = recover() }()
	args := []reflect.Value{reflect.ValueOf(new(Engine).As(actor))}
	for i := 1; i < method.Type.NumIn(); i++ {
		args = append(args, reflect.Zero(method.Type.In(i)))
	}
	results := method.Func.Call(args)
	last := len(results) - 1
	err, _ := reflect.TypeAssert[error](results[last])
	return isKind(err, Forbidden) && !slices.ContainsFunc(results[:last], func(v reflect.Value) bool { return !v.IsZero() })
}

func isKind(err error, kind ErrorKind) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Kind == kind
}

func TestRolesIncludeLesserOnes(t *testing.T) {
	for has, may := range map[Role][]Role{"": nil, "root": nil, Viewer: {Viewer}, Operator: {Viewer, Operator}, Admin: {Viewer, Operator, Admin}} {
		for _, role := range append(Roles(), "", "root") {
			if got := (Actor{"someone", has}).May(role); got != slices.Contains(may, role) {
				t.Errorf("May(%q) is %t for the role %q", role, got, has)
			}
		}
	}
}

func TestAViewerCannotProbeByQuery(t *testing.T) {
	viewer := new(Engine).As(Actor{"helpdesk", Viewer})
	for _, q := range []Query{{Search: "7001"}, {Where: []string{"patient=7001"}}, {Cause: "0a1b2c3d"}} {
		_, listed := viewer.List(t.Context(), q, 0, 1)
		_, grouped := viewer.Errors(t.Context(), q)
		_, searched := viewer.Search(t.Context(), Search{Query: q}, 1)
		if !isKind(listed, Forbidden) || !isKind(grouped, Forbidden) || !isKind(searched, Forbidden) {
			t.Errorf("%+v: List gave %v, Errors %v and Search %v", q, listed, grouped, searched)
		}
	}
}
