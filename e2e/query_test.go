package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/mllp"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/testenv"
)

func findPatient(controlID string) string {
	return "MSH|^~\\&|CLINIC|GENERAL|SLUICE|GENERAL|20260105083000||QBP^Q22|" + controlID + "|P|2.5.1\rQPD|Q22|T1|@PID.3.1^7001\r"
}

func patientFound(controlID string) string {
	return "MSH|^~\\&|INDEX||||20260105083001||RSP^K22|R1|P|2.5.1\rMSA|AA|" + controlID + "\rQAK|T1|OK\rPID|1||7001||M\xdcLLER  \r"
}

// servePatientIndex answers the queries of one connection, and yields each.
func servePatientIndex(t *testing.T, address string) <-chan string {
	listener := connectortest.Listen(t, address)
	queries := make(chan string, 10)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for frames := mllp.NewReader(conn, 1<<20); err == nil; {
			var frame []byte
			if frame, err = frames.ReadFrame(); err == nil {
				queries <- string(frame)
				err = mllp.WriteFrame(conn, []byte(patientFound(strings.Split(string(frame), "|")[9])))
			}
		}
	}()
	return queries
}

func TestQueryExampleGivesTheReplyOrANegativeACK(t *testing.T) {
	t.Parallel()
	index := freeAddress(t)
	p := testedExample(t, "query", "QUERY_ADDRESS=127.0.0.1:0", "INDEX_ADDRESS="+index, "QUERY_TIMEOUT=1m")
	e := p.start()
	sender := newMLLPSender(t, e.source("queries"))
	ask := func(frame string) string { return must(t, func() (string, error) { return sender.exchange(frame) }) }

	contains(t, ask(findPatient("early")), "\rMSA|AR|early|")
	e.awaitAttempts(1, 1)
	contains(t, p.run("show", "1"), "failed", "connection refused", "never sent again")
	equal(t, "send errors", e.destination("queries/index").Errors, 1)

	queries := servePatientIndex(t, index)
	contains(t, p.refused(1, "retry", "1"), "never sent again")
	contains(t, p.refused(1, "move", "1", "--to", "DEFAULT"), "never sent again")
	p.run("retry", "--state", "failed")
	equal(t, "the answer", ask(findPatient("second")), patientFound("second"))
	equal(t, "the first that the index heard", <-queries, strings.Replace(findPatient("second"), "SLUICE", "INDEX", 1))
	eventually(t, "the reply is on record", func() bool { return e.destination("queries/index").Delivered == 1 })
	id := fmt.Sprint(lines[ops.Delivery](p, "list", "--state", "delivered")[0].ID)
	contains(t, p.run("show", id), "QAK|T1|OK")
	contains(t, p.refused(1, "replay", id), "never sent again")

	contains(t, ask(admission(3, "7001")), "\rMSA|AR|3|the query was not passed on")
	p.run("queue", "stop", "queries/index")
	contains(t, ask(findPatient("stopped")), "\rMSA|AR|stopped|")
	p.run("queue", "start", "queries/index")
	equal(t, "the answer", ask(findPatient("last")), patientFound("last"))
	contains(t, <-queries, "|last|")
	p.run("cancel", "1")
}

// An oracle answers a body with the status that it begins with, and itself. It
// holds a body of "hold" until its sender hangs up.
type oracle struct {
	*httptest.Server
	requests atomic.Int32
	holding  chan struct{}
}

func newOracle(t *testing.T) *oracle {
	o := &oracle{holding: make(chan struct{}, 10)}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		var status int
		if _, err := fmt.Sscan(string(body), &status); err != nil {
			o.holding <- struct{}{}
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "text/x-oracle; v=1")
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
	t.Cleanup(o.Close)
	return o
}

const oracleChannel = `
channels:
	ask:
		source:
			http: {listen: "${SOURCE:-127.0.0.1:0}", reply_from: oracle}
		destinations:
			copy:
				http: {url: %q}
			oracle:
				http: {url: %q}
				queue: {mode: in_order}
				errors: {max_runtime: "${LIMIT:-1m}"}`

func TestAnHTTPQueryGetsTheReplyAsItCame(t *testing.T) {
	t.Parallel()
	o, copies := newOracle(t), newPeer(t, "http", "ok")
	e := newProject(t, oracleChannel, copies.URL(), o.URL).start()
	url := e.source("ask")
	bodies := []string{"404 nobody", "503 busy", "200 \xff" + strings.Repeat("x", 2<<20)}
	for i, status := range []int{404, 503, 200} {
		a := expect(t, status, "POST", url, bodies[i])
		equal(t, "the body and its type", a.body == bodies[i] && a.header.Get("Content-Type") == "text/x-oracle; v=1", true)
	}
	for range 2 {
		equal(t, "the answer under a key", expect(t, 201, "POST", url, "201 once", "Idempotency-Key: k").body, "201 once")
		eventually(t, "the reply is on record", func() bool { return e.destination("ask/oracle").Delivered == 2 })
	}
	equal(t, "attempts counted", e.metrics()[`sluice_attempts_total{channel="ask",destination="oracle",outcome="delivered",queue=""}`], 2)
	expect(t, 400, "POST", url, "a,b\n1,2\n3,4\n", "Content-Type: text/csv")
	e.drained("ask/copy")
	equal(t, "requests and copies", []int{int(o.requests.Load()), len(copies.all())}, []int{4, 4})

	o.Close()
	expect(t, 502, "POST", url, "200 anyone?")
	equal(t, "the queue", e.queue("ask/oracle").State, message.Running)
}

func TestAQueryIsNeverSentLate(t *testing.T) {
	t.Parallel()
	o := newOracle(t)
	p := newProject(t, oracleChannel, newPeer(t, "http", "ok").URL(), o.URL)
	e := p.start()
	url := e.source("ask")
	var held sync.WaitGroup
	held.Go(func() { _, _ = request("POST", url, "hold") })
	<-o.holding
	expect(t, 200, "POST", url, "200 past the one that is held")
	e.kill()
	held.Wait()

	e = p.start()
	expect(t, 200, "POST", e.source("ask"), "200 after the crash")
	contains(t, p.run("show", "2"), "failed", "no reply to the query is on record")
	equal(t, "the backlog and the requests", []int{e.destination("ask/oracle").Backlog, int(o.requests.Load())}, []int{0, 3})
	e.stop()

	p.env = append(p.env, "LIMIT=100ms")
	expect(t, 504, "POST", p.start().source("ask"), "hold")
}

func TestEveryNodeAnswersQueries(t *testing.T) {
	t.Parallel()
	o := newOracle(t)
	database := testenv.SharedPostgres(t).Database(t)
	var nodes [2]*engine // only one of which can hold the destination's lease
	for i := range nodes {
		p := newProject(t, oracleChannel, o.URL, o.URL)
		p.env = append(p.env, "SLUICE_STORE="+database, fmt.Sprint("SLUICE_NODE=", i))
		nodes[i] = p.start()
	}
	for _, e := range nodes {
		equal(t, "the answer", expect(t, 200, "POST", e.source("ask"), "200 here").body, "200 here")
	}
	eventually(t, "both attempts are on record", func() bool {
		return len(lines[ops.Delivery](nodes[0].project, "list", "--destination", "oracle", "--state", "delivered")) == len(nodes)
	})
}
