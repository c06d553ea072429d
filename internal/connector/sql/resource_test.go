package sql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/message"
)

const (
	bedsTable  = "CREATE TABLE beds (id int PRIMARY KEY, name varchar(20))"
	bedsInsert = "INSERT INTO beds VALUES (?, ?)"
)

func (r *rig) resource(connections int) *resource {
	opened, err := (&ResourceSettings{Server: r.server, MaxConnections: connections}).NewResource(connector.Env{MaxMessageSize: 100 * setting.KB})
	ct.Must(r, err)
	r.Cleanup(func() { opened.Close() })
	return opened.(*resource)
}

// A caller is a resource or one of its transactions.
type caller interface {
	Call(context.Context, message.Call, string) message.CallResult
}

// callOf returns a call whose values are written in JSON.
func callOf(method message.Method, text string, values ...string) message.Call {
	call := message.Call{Method: method, Target: text}
	for _, v := range values {
		call.Arguments = append(call.Arguments, message.Argument{JSON: json.RawMessage(v)})
	}
	return call
}

func query(text string, values ...string) message.Call { return callOf(message.Query, text, values...) }
func change(text string, values ...string) message.Call {
	return callOf(message.Execute, text, values...)
}

func (r *rig) wantValue(c caller, call message.Call, want string) {
	r.Helper()
	if got := c.Call(r.Context(), call, ""); got.Outcome != message.Success || string(got.Value) != want {
		r.Errorf("%s gave %s (%s) and %s, want %s", call.Target, got.Outcome, got.Problem.Full(), got.Value, want)
	}
}

func (r *rig) wantFailure(c caller, call message.Call, outcome message.Outcome, words string) {
	r.Helper()
	if got := c.Call(r.Context(), call, ""); got.Outcome != outcome || !strings.Contains(got.Problem.Full(), words) || got.Value != nil {
		r.Errorf("%.80s gave %s (%s), want %s (%s)", call.Target, got.Outcome, got.Problem.Full(), outcome, words)
	}
}

func (r *rig) commit(tx connector.Transaction, outcome message.Outcome, words string) {
	r.Helper()
	ct.WantReport(r, tx.Commit(r.Context()), outcome, words)
}

func TestResourceGivesATableAndUndoesStatements(t *testing.T) {
	withEach(t, func(r *rig) {
		r.exec("CREATE TABLE wards (id int, name text)")
		tx := r.resource(1).Begin()
		r.wantValue(tx, change("INSERT INTO wards VALUES (1, 'a')"), "1")
		r.wantValue(tx, message.Call{Method: message.Undo}, "")
		r.wantValue(tx, change("INSERT INTO wards VALUES (2, NULL)"), "1")
		table := query("SELECT id, name AS id FROM wards")
		table.AsTable = true
		r.wantValue(tx, table, `{"columns":["id","id"],"rows":[[{"kind":"integer","text":"2"},null]]}`)
		r.commit(tx, message.Success, "")
	})
}

func TestResourceBindsByColumnAndRendersAsTheSourceDoes(t *testing.T) {
	withEach(t, func(r *rig) {
		r.server.URL += setting.Secret(r.either("&timezone=Europe/Oslo&datestyle=German", "?time_zone=+01:00"))
		r.exec("CREATE TABLE kinds (id bigint, name text, dose decimal(6,2), part " + r.either("real", "float") + ", ok boolean, born date, " +
			r.either("seen timestamptz, wall timestamp, scan bytea, flags bit(4), doc jsonb)", "seen timestamp(3) NULL, wall datetime, scan blob, flags bit(4), doc text)"))
		db := r.resource(1)
		const insert = "INSERT INTO kinds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
		full := change(insert, `9007199254740993`, `"Zoë'); --"`, `12.5`, `1.2345678`, `true`, `"19800229"`,
			`"2026-01-02T03:04:05.678Z"`, `"2026-01-02T03:04:05Z"`, `null`, `10`, `{"a":[1]}`)
		full.Arguments[8] = message.Argument{Bytes: []byte{0, '\\', 0xff}}
		r.wantValue(db, full, "1")
		empty := change(insert, `2.0`, `""`, `""`, `null`, `false`, `""`, `""`, `null`, `null`, `null`, `null`)
		empty.Arguments[8] = message.Argument{}
		r.wantValue(db, empty, "1")

		r.wantValue(db, query("SELECT * FROM kinds ORDER BY id DESC"),
			`[{"id":9007199254740993,"name":"Zoë'); --","dose":12.50,"part":1.2345678,"ok":`+r.either("true", "1")+`,"born":"1980-02-29",`+
				`"seen":"2026-01-02T03:04:05.678Z","wall":"2026-01-02T04:04:05","scan":"AFz/",`+r.either(`"flags":"1010","doc":{"a":[1]}`, `"flags":10,"doc":"{\"a\":[1]}"`)+`},`+
				`{"id":2,"name":"","dose":null,"part":null,"ok":`+r.either("false", "0")+`,"born":null,"seen":null,"wall":null,"scan":"","flags":null,"doc":null}]`)
		r.wantValue(db, query("SELECT id FROM kinds WHERE ok IN (?) AND name LIKE ? LIMIT?", `false`, `""`, `5`), `[{"id":2}]`)
		r.wantValue(db, query("SELECT id FROM kinds WHERE id = ?", `3`), `[]`)
		r.wantValue(db, change("UPDATE kinds SET name = name"), "2")
		r.wantValue(db, query("DELETE FROM kinds WHERE id = 3"), `[]`)
		r.wantFailure(db, query("SELECT id FROM kinds WHERE id = ?", `1.5`), message.Refusal, "value 1: the value has the wrong type")
		r.wantFailure(db, query("SELECT id FROM kinds WHERE name = ?", `[""]`), message.Refusal, "it is an array")
		r.wantFailure(db, query("SELECT id FROM kinds WHERE name IN (?)", `["","a"]`), message.Refusal, "it is an array")
		if r.postgres {
			r.wantValue(db, query(`SELECT id FROM kinds WHERE doc->'a' = ?`, `[1]`), `[{"id":9007199254740993}]`)
			r.wantValue(db, query(`SELECT id FROM kinds WHERE doc ?? ? AND doc ??| ? AND id = ANY(?)`, `"a"`, `["a","b"]`, `[9007199254740993]`), `[{"id":9007199254740993}]`)
			r.wantValue(db, query(`SELECT 'infinity'::date a, 'NaN'::float8 b, 1e21::float8 c, '{{1}}'::int[] d, $$?$$ e, 'NaN'::numeric f`),
				`[{"a":"infinity","b":"NaN","c":1e+21,"d":"{{1}}","e":"?","f":"NaN"}]`)
		}
	})
}

func TestResourceRefusesAStatementThatCanNeverWork(t *testing.T) {
	withEach(t, func(r *rig) {
		db := r.resource(1)
		for words, call := range map[string]message.Call{
			"has 2 ? outside":         query("SELECT ?, ?", `1`),
			"count of values is 1":    query("SELECT '?'", `1`),
			"more than one statement": change("DELETE FROM beds; DELETE FROM wards"),
			"one transaction":         change("/* now */ commit"),
			"must begin with SELECT":  change(r.either("SET search_path = public", "TRUNCATE beds")),
			"never closed":            query("SELECT 'a"),
			"it is empty":             query(" "),
			"more than 65535 values":  query("SELECT ?" + strings.Repeat(",?", postgres.maxValues)),
			"larger than 1MB":         query("SELECT 1" + strings.Repeat(" ", int(maxStatementSize))),
			"no method":               {Method: message.Send},
		} {
			r.wantFailure(db, call, message.Refusal, words)
		}
		if trips := r.relay.RoundTrips(); trips > 0 {
			r.Errorf("the server was asked %d times", trips)
		}
		r.wantFailure(db, query("SELECT 1 AS a, 2 AS a"), message.Refusal, "two columns of one name")
		r.wantValue(db, query("SELECT ':a ?' AS "+r.either(`"?"`, "`?`")+" /* ? */, ? AS b; -- ?", `"x"`), `[{"?":":a ?","b":"x"}]`)
	})
}

func TestARunIsOneTransactionThatOutlivesARefusal(t *testing.T) {
	withEach(t, func(r *rig) {
		r.exec(bedsTable, r.either(
			"CREATE PROCEDURE halfway() LANGUAGE plpgsql AS $$ BEGIN INSERT INTO beds VALUES (9, 'half'); RAISE 'no'; END $$",
			"CREATE PROCEDURE halfway() BEGIN INSERT INTO beds VALUES (9, 'half'); SELECT 1; SIGNAL SQLSTATE '45000'; END"))
		db := r.resource(1)
		tx := db.Begin()
		r.wantFailure(tx, change("CALL halfway()"), message.Refusal, "trigger or procedure")
		r.wantValue(tx, change(bedsInsert, `1`, `"a"`), "1")
		r.wantFailure(tx, change(bedsInsert, `1.5`, `"b"`), message.Refusal, "not a whole number")
		r.wantFailure(tx, change(bedsInsert, `1`, `"b"`), message.Refusal, "already has")
		r.wantValue(tx, change(bedsInsert, `2`, `"b"`), "1")
		r.wantFailure(tx, change(bedsInsert, `2.5`, `"b"`), message.Refusal, "not a whole number")
		r.wantFailure(tx, change("INSERT INTO beds VALUES ('x', ?)", `"c"`), message.Refusal, "wrong type")
		r.wantFailure(tx, change("CALL halfway()"), message.Refusal, "trigger or procedure")
		r.wantFailure(tx, query("CALL halfway()"), message.Refusal, "trigger or procedure")
		r.wantFailure(tx, query("INSERT INTO beds VALUES (8, 'big') RETURNING repeat('x', 200000)"), message.Refusal, "max_message_size")
		r.wantValue(tx, query("SELECT id FROM beds ORDER BY id"), `[{"id":1},{"id":2}]`)
		r.wantColumn("SELECT id FROM beds")
		r.commit(tx, message.Success, "")

		tx = db.Begin()
		r.wantValue(tx, change("DELETE FROM beds"), "2")
		tx.Rollback()
		r.commit(db.Begin(), message.Success, "")
		r.wantValue(db, query("SELECT id FROM beds ORDER BY id"), `[{"id":1},{"id":2}]`)
	})
}

func TestASendErrorLosesTheTransaction(t *testing.T) {
	withEach(t, func(r *rig) {
		r.exec(bedsTable)
		db := r.resource(1)
		tx := db.Begin()
		r.wantValue(tx, change(bedsInsert, `1`, `"a"`), "1")
		r.wantFailure(tx, query("SELECT * FROM wards"), message.SendError, "no table")
		r.wantFailure(tx, change(bedsInsert, `2`, `"b"`), message.SendError, "no table")
		r.commit(tx, message.SendError, "no table")

		tx = db.Begin()
		r.wantValue(tx, change(bedsInsert, `3`, `"c"`), "1")
		r.relay.Cut()
		r.relay.Mend()
		r.wantFailure(tx, change(bedsInsert, `4`, `"d"`), message.SendError, "")
		r.commit(tx, message.SendError, "")
		r.wantColumn("SELECT id FROM beds")

		tx = db.Begin()
		r.wantValue(tx, change(bedsInsert, `5`, `"e"`), "1")
		r.cutAt("COMMIT")
		r.relay.LoseAnswer()
		if report := tx.Commit(r.Context()); report.Outcome != message.SendError || !report.Unanswered {
			r.Errorf("a commit with no answer gave %+v", report)
		}
	})
}

func TestAnEndlessResultIsRefusedQuickly(t *testing.T) {
	withEach(t, func(r *rig) {
		r.exec(bedsTable)
		endless := query(r.either("SELECT generate_series(1, 1000000000000)", "SELECT seq FROM seq_1_to_1000000000000"))
		db := r.resource(1)
		tx := db.Begin()
		r.wantValue(tx, change(bedsInsert, `1`, `"a"`), "1")
		r.wantFailure(tx, endless, message.Refusal, "larger than max_message_size (100KB)")
		if r.postgres {
			r.commit(tx, message.Success, "")
		} else {
			r.commit(tx, message.SendError, "given up to stop a query")
		}
		r.wantValue(db, query("SELECT id FROM beds"), r.either(`[{"id":1}]`, `[]`))
	})
}

func TestRunsShareMaxConnections(t *testing.T) {
	withEach(t, func(r *rig) {
		const connections = maxConnections + 4
		db, one := r.resource(connections), query("SELECT 1 AS n")
		var open []connector.Transaction
		for i := range connections {
			open = append(open, db.Begin())
			r.wantValue(open[i], one, `[{"n":1}]`)
		}
		ctx, cancel := context.WithTimeoutCause(r.Context(), time.Millisecond, errors.New("time is up"))
		defer cancel()
		ct.WantReport(r, db.Call(ctx, one, "").Report, message.SendError, "time is up; if all are in use, raise max_connections")
		for _, tx := range open {
			r.commit(tx, message.Success, "")
		}
		if idle := db.db.hosts[0].open().Stats().Idle; idle != connections {
			r.Errorf("%d connections were kept, want %d", idle, connections)
		}

		var trips []int // the driver adds one for a connection that it has not lately checked
		for range 3 {
			before := r.relay.RoundTrips()
			r.wantValue(db, one, `[{"n":1}]`)
			trips = append(trips, r.relay.RoundTrips()-before)
		}
		if got, want := fmt.Sprint(slices.Min(trips)), r.either("2", "5"); got != want {
			r.Errorf("a run with one query took %s round trips, want %s", got, want)
		}

		r.relay.Mute()
		ctx, cancel = context.WithTimeoutCause(r.Context(), 20*time.Millisecond, errors.New("time is up"))
		defer cancel()
		ct.WantReport(r, db.Call(ctx, one, "").Report, message.SendError, "time is up")
	})
}

func TestResourceFollowsAFailover(t *testing.T) {
	withEach(t, func(r *rig) {
		first := ct.NewRelay(r, r.relay.Address)
		r.server.URL = setting.Secret(strings.Replace(string(r.server.URL), r.relay.Address, first.Address+","+r.relay.Address, 1))
		db := r.resource(1)
		r.wantValue(db, query("SELECT 1 AS n"), `[{"n":1}]`)
		first.Cut()
		r.wantValue(db, query("SELECT 2 AS n"), `[{"n":2}]`)
	})
}

func TestResourceLeavesAReadOnlyServer(t *testing.T) {
	t.Parallel()
	r := postgresRig(t)
	db := r.resource(1)
	r.wantValue(db, query("SELECT set_config('default_transaction_read_only', 'on', false) AS a"), `[{"a":"on"}]`)
	r.wantValue(db, query("SHOW transaction_read_only"), `[{"transaction_read_only":"off"}]`) // on a new connection
	r.server.URL += "&default_transaction_read_only=on"
	r.wantFailure(r.resource(1), query("SELECT 1"), message.SendError, "is read-only")
}

func TestADeferredConstraintRefusesTheCommit(t *testing.T) {
	t.Parallel()
	r := postgresRig(t)
	r.exec("CREATE TABLE beds (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	r.wantFailure(r.resource(1), change("INSERT INTO beds VALUES (1), (1)"), message.Refusal, "already has")
}

func TestTheStatementCacheIsBounded(t *testing.T) {
	cache := newStatementCache(postgres)
	for i := range 100 {
		_, err := cache.get(fmt.Sprintf("SELECT %d -- %s", i, strings.Repeat("x", int(maxCachedText)/10)))
		ct.Must(t, err)
	}
	if n := len(cache.byText); n > 10 {
		t.Errorf("it holds %d statements", n)
	}
}
