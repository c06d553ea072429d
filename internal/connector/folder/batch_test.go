package folder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/message"
)

// named returns a request for each name, whose payload is its number.
func named(names ...string) (requests []connector.Request) {
	for i, name := range names {
		req := ct.Request(i, message.Payload{Bytes: fmt.Append(nil, i)})
		req.Values = ct.Values(name)
		requests = append(requests, req)
	}
	return requests
}

func wantOutcomes(t *testing.T, reports []message.Report, want ...message.Outcome) {
	t.Helper()
	if !slices.EqualFunc(reports, want, func(r message.Report, o message.Outcome) bool { return r.Outcome == o && !r.Unanswered }) {
		t.Errorf("got %+v, want %v", reports, want)
	}
}

func TestABatchStopsAtATakenNameAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir, "{{meta.name}}")
	wantOutcomes(t, connector.SendAll(t.Context(), d, named("a", "b")), message.Success, message.Success)
	requests := named("c", "d", "a", "e")
	wantOutcomes(t, connector.SendAll(t.Context(), d, requests), message.Success, message.Success)
	wantOutcomes(t, connector.SendAll(t.Context(), d, requests[2:]), message.Refusal)
	wantFiles(t, dir, "a", "b", "c", "d")
}

func TestABatchThatIsRepeatedWritesNothingTwice(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir, "{{meta.name}}")
	for range 2 {
		wantOutcomes(t, connector.SendAll(t.Context(), d, named("a", "b")), message.Success, message.Success)
	}
	wantFiles(t, dir, "a", "b")
}

func TestTheLastOfABatchReplacesTheOthers(t *testing.T) {
	dir := t.TempDir()
	d := Destination{Volume: disk{}, Dir: dir, Name: ct.Template(t, "sub/a"), Writing: Writing{IfExists: Replace}}.New(connector.Env{})
	connector.SendAll(t.Context(), d, named(""))
	wantOutcomes(t, connector.SendAll(t.Context(), d, named("", "", "")), message.Success, message.Success, message.Success)
	if got := contents(t, filepath.Join(dir, "sub")); len(got) != 1 || got["a"] != "2" {
		t.Errorf("the folder holds %q", got)
	}
}

func TestABatchBlamesAMissingFolderOnItsFirst(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir, "{{meta.name}}")
	connector.SendAll(t.Context(), d, named("a"))
	ct.Must(t, os.RemoveAll(dir))
	wantOutcomes(t, connector.SendAll(t.Context(), d, named("b", "c")), message.SendError)
}
