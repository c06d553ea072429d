package relational_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/base/seal"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/alert"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/relational"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
)

func TestAChangedValueIsNeverReadAndHoldsUpNoRotation(t *testing.T) {
	t.Parallel()
	ctx, old, next := t.Context(), seal.NewKey(), seal.NewKey()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := sqlite.Open(t.TempDir())
	must(err)
	defer s.Close()
	before, err := s.Fingerprints(ctx, "7001")
	must(err)
	must(s.UseKeys(ctx, []seal.Key{old}))
	for range 3 {
		_, err := s.Commit(store.AllPartitions, []store.Step{&store.Accept{Messages: []*message.Routed{alert.Alert{Time: time.Now()}.Route(nil)}}}, false)
		must(err)
	}
	must(s.Driver().Transact(ctx, relational.Write, func(tx relational.Tx) error {
		return errors.Join(
			tx.Exec("UPDATE messages SET bytes = substr(bytes, 1, length(bytes) - 1) WHERE id = 1", nil),
			tx.Exec("UPDATE messages SET bytes = CAST('a plain forgery' AS BLOB) WHERE id = 2", nil))
	}))

	must(errors.Join(s.UseKeys(ctx, []seal.Key{next, old}), s.BeginRotation(ctx)))
	for more := true; more; must(err) {
		more, err = s.Rotate(ctx)
	}
	must(s.UseKeys(ctx, []seal.Key{next}))
	for id, want := range map[message.ID]error{1: store.ErrDamaged, 2: store.ErrDamaged, 3: nil} {
		if _, err := s.Message(ctx, id); !errors.Is(err, want) {
			t.Errorf("message %d: %v, want %v", id, err, want)
		}
	}
	if v, err := s.Verify(ctx); err != nil || len(v.Faults) != 1 || !strings.Contains(v.Faults[0], "2 values in the table messages") {
		t.Errorf("verify found %q, %v", v.Faults, err)
	}
	if after, err := s.Fingerprints(ctx, "7001"); err != nil || after[0] != before[0] {
		t.Errorf("the fingerprint %s has become %s (%v)", before, after, err)
	}
}
