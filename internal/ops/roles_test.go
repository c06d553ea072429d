package ops

import (
	"reflect"
	"testing"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/auth/authtest"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/config"
)

// withinChannels are the methods that an actor who is limited to channels may use. Add one only if
// it begins with needWithin, and reaches the engine through nothing but what narrow.go has narrowed.
var withinChannels = map[string][]string{
	"Monitor":    {"Status", "Readings", "Trend", "Stats", "Alerts", "Names"},
	"Deliveries": {"List", "Errors", "Search", "Show", "Standing", "Journey", "Payload", "PayloadToEdit", "Recordings"},
	"Repairs":    {"Run", "Pick", "Start", "Stop", "List", "Edit"},
	"Control":    {"SetChannelState", "StopQueue", "StartQueue", "SetQueue", "ResetQueue"},
	"Policies":   {"Explain", "Simulate", "Overrides", "SetOverrides", "UnsetOverride"},
	"Sender":     {"Send"},
	"Workbench":  {"Scripts", "Open"},
	"Privacy":    {"Erase"},
	"State":      {"List", "Get", "Set", "Delete", "DeleteAll", "Streams", "Stream", "Rows", "Reset", "ResetAll"},
}

// An emptyNode has a configuration with nothing in it.
type emptyNode struct{ Node }

func (emptyNode) Config() *config.Config { return &config.Config{} }

// hollowEngine returns an engine that can refuse a request, and panics if it goes on to serve one.
func hollowEngine() *Engine {
	return &Engine{parts: parts{node: emptyNode{}, auditLog: auth.NewAuditLog(authtest.NoAudit{})}}
}

// When this fails for a new method, begin the method with need, or with permitFilter if it
// takes a Filter. Show a problem by viewProblem and a delivery by viewDelivery, and follow
// a change or a look at a payload with an [auth.Act].
func TestEveryMethodRejectsLesserRoles(t *testing.T) {
	const viewer, operator, admin = auth.Viewer, auth.Operator, auth.Admin
	leastRoles := map[string]map[string]auth.Role{
		"Monitor":    {"Status": viewer, "Readings": viewer, "Trend": viewer, "Stats": viewer, "Alerts": viewer, "Names": viewer},
		"Deliveries": {"List": viewer, "Errors": viewer, "Search": viewer, "Show": viewer, "Standing": viewer, "Journey": viewer, "Payload": operator, "PayloadToEdit": operator, "Recordings": operator},
		"Repairs":    {"Run": operator, "Pick": operator, "Start": operator, "Stop": operator, "List": operator, "Edit": operator},
		"Control": {
			"SetChannelState": operator, "StopQueue": operator, "StartQueue": operator, "SetQueue": operator, "ResetQueue": operator,
			"Reload": operator, "PreviewReload": operator, "TestAlerts": operator,
		},
		"Policies": {"Explain": viewer, "Simulate": viewer, "Overrides": viewer, "SetOverrides": operator, "UnsetOverride": operator},
		"Sender":   {"Send": operator},
		"State": {
			"List": operator, "Get": operator, "Set": operator, "Delete": operator, "DeleteAll": operator,
			"Streams": viewer, "Stream": viewer, "Rows": operator, "Reset": operator, "ResetAll": operator,
		},
		"Workbench": {"Scripts": operator, "Open": operator},
		"Backups":   {"Verify": operator, "Backup": admin},
		"Audit":     {"List": admin, "Verify": admin},
		"Privacy":   {"Erase": admin, "Encryption": admin, "RotateKeys": admin},
	}
	for service := range reflect.TypeFor[Services]().Fields() {
		as := func(actor auth.Actor) reflect.Value {
			return reflect.ValueOf(hollowEngine().As(actor)).FieldByIndex(service.Index)
		}
		authtest.CheckRoles(t, as, leastRoles[service.Name], withinChannels[service.Name]...)
	}
	for method := range reflect.TypeFor[*Engine]().Methods() {
		if method.Name != "As" && method.Name != "Run" {
			t.Errorf("Engine.%s has no actor whose role it could check; move it to a service", method.Name)
		}
	}
}

func TestAViewerCannotProbeByFilter(t *testing.T) {
	viewer := hollowEngine().As(auth.Actor{Name: "helpdesk", Role: auth.Viewer}).Deliveries
	for _, filter := range []Filter{{Search: "7001"}, {Where: []string{"patient=7001"}}, {Cause: "0a1b2c3d"}} {
		_, listed := viewer.List(t.Context(), filter, 0, 1)
		_, grouped := viewer.Errors(t.Context(), filter)
		_, searched := viewer.Search(t.Context(), Search{Filter: filter}, 1)
		if !reject.Is(listed, reject.Forbidden) || !reject.Is(grouped, reject.Forbidden) || !reject.Is(searched, reject.Forbidden) {
			t.Errorf("%+v: List gave %v, Errors %v and Search %v", filter, listed, grouped, searched)
		}
	}
}
