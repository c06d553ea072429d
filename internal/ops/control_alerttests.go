package ops

import (
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
)

// failedTests remembers the routes whose latest test alert from this node did not go. A test alert
// is not stored, so nothing else would show that such a route is failing.
type failedTests struct{ byRoute sync.Map }

type failedTest struct {
	target    string
	problem   message.Problem
	at        time.Time
	delivered int // How many alerts the route had delivered by then.
}

// noteTest records how a test alert fared.
func (p *parts) noteTest(route Destination, problem message.Problem) {
	if problem.Full() == "" {
		p.failedTests.byRoute.Delete(route.Name)
		return
	}
	p.failedTests.byRoute.Store(route.Name, failedTest{route.Target, problem, time.Now(), route.Delivered})
}

// withFailedTests counts a failed test as an error of its route, until an alert gets through or the target changes.
func (a asker) withFailedTests(routes []Destination) []Destination {
	for i, route := range routes {
		stored, _ := a.failedTests.byRoute.Load(route.Name)
		if t, ok := stored.(failedTest); ok && route.Errors == 0 && t.target == route.Target && t.delivered == route.Delivered {
			routes[i].Errors, routes[i].FailingSince = 1, t.at
			routes[i].LastError, routes[i].LastErrorAt = a.viewProblem(t.problem), t.at
		}
	}
	return routes
}
