package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// mqttSystem is the topics in and out at a broker.
type mqttSystem struct {
	testenv.MosquittoServer
	published func() []*paho.Publish
}

func newMQTTSystem(t *testing.T) mqttSystem {
	server := testenv.Mosquitto(t)
	return mqttSystem{server, server.Watch(t, "out/#")}
}

func (s mqttSystem) source() string { return fmt.Sprintf("{mqtt: {url: %q, topic: in}}", s.URL()) }

func (s mqttSystem) destination() string {
	return fmt.Sprintf("{mqtt: {url: %q, topic: out}}", s.URL())
}

func (s mqttSystem) put(ctx context.Context, body string) error {
	return s.Publish(ctx, &paho.Publish{Topic: "in", QoS: 1, Payload: []byte(body)})
}

func (s mqttSystem) received(testing.TB) (bodies []string) {
	for _, p := range s.published() {
		bodies = append(bodies, string(p.Payload))
	}
	return bodies
}

// restart lets Mosquitto save its sessions, since it would lose them in a crash.
func (s mqttSystem) restart(t testing.TB) {
	s.Stop()
	s.Start(t)
}

func TestMQTTOutlivesKillsAndARestart(t *testing.T) {
	t.Parallel()
	ordeal{messages: 600, kills: 4}.run(t, newMQTTSystem(t))
}

func TestEachMQTTSourceHasALastingSessionOfItsOwn(t *testing.T) {
	t.Parallel()
	s, lab := newMQTTSystem(t), newPeer(t, "http", "ok")
	const channel = `
	%s:
		source: %s
		destinations:
			lab: {http: {url: "%s/%[1]s/{{meta.topic}}"}}`
	config := "channels:" + fmt.Sprintf(channel, "a", s.source(), lab.URL()) + fmt.Sprintf(channel, "b", s.source(), lab.URL())
	projects := []*project{newProject(t, "%s", config), newProject(t, "%s", config)}
	for _, p := range projects {
		e := p.start()
		e.source("a")
		e.source("b")
		e.kill()
	}
	check(t, s.put(t.Context(), "while all are down"))
	for _, p := range projects {
		p.start()
	}
	lab.await(4)
	requests := strings.Join(lab.requests(), "\n")
	equal(t, "messages by channel", []int{strings.Count(requests, "/a/in while"), strings.Count(requests, "/b/in while")}, []int{2, 2})
}

func TestMQTTInAStreamScriptThroughAReload(t *testing.T) {
	t.Parallel()
	s := newMQTTSystem(t)
	e := startScript(t, `
		CREATE SOURCE Readings WITH (type='mqtt', url='tcp://%[1]s', username='%[2]s', password='%[3]s', topic='before', client.id='ward',
			quality.of.service='1', clean.session='false', keep.alive='60', map.type='json') (ward string);
		CREATE SINK Copy WITH (type='mqtt', url='tcp://%[1]s', username='%[2]s', password='%[3]s', topic='out/{{ward}}',
			message.retain='true', clean.session='true', map.type='json') AS SELECT ward FROM Readings;`, s.Address, s.User, s.Password)
	e.source("ward")
	e.editScript("'before'", "'after'")
	eventually(t, "it has the new topic", func() bool { return strings.HasSuffix(e.source("ward"), "after") })
	for _, topic := range []string{"before", "after"} {
		check(t, s.Publish(t.Context(), &paho.Publish{Topic: topic, QoS: 1, Payload: fmt.Appendf(nil, `{"ward": %q}`, topic)}))
	}
	eventually(t, "an event is published", func() bool { return len(s.published()) > 0 })
	first := s.published()[0]
	equal(t, "topic, retain and unreadable messages", fmt.Sprint(first.Topic, " ", first.Retain, e.channel("ward").Unreadable), "out/after true 0")

	e.editScript(s.Password, "hunter2")
	e.awaitOutput("the username or password is wrong")
	lacks(t, e.output.String()+e.run("status"), "hunter2", s.Password)
}

func TestCheckRefusesWrongMQTTSettings(t *testing.T) {
	t.Parallel()
	const config = `
channels:
	a:
		source:
			mqtt: {url: "mqtt://127.0.0.1", topic: "ward/#", client_id: ward}
		destinations:
			out:
				mqtt: {url: "tcp://localhost:1883", %s}`
	for keys, words := range map[string]string{
		`topic: "out/#"`:              "sluice.yaml:7:",
		`topic: out, qos: 3`:          "qos",
		`topic: out, client_id: ward`: "client_id ward at 127.0.0.1:1883/ is already taken",
		`topic: "ward/{{PID-3.1}}"`:   "for ever",
	} {
		contains(t, newProject(t, config, keys).refused(1, "check"), words)
	}
}

func TestBackPressureLeavesMessagesWithTheMQTTBroker(t *testing.T) {
	t.Parallel()
	s, lab := newMQTTSystem(t), newPeer(t, "http", "ok")
	lab.Down()
	e := newProject(t, `
channels:
	adt:
		source: %s
		max_message_size: 1KB
		errors: {max_backlog: 3, max_retry_delay: 10ms}
		destinations:
			lab: {http: {url: %q}}`, s.source(), lab.URL()).start()
	e.source("adt")
	var sent []string
	for n := range 20 {
		if n == 3 {
			e.awaitPushingBack("adt", true)
		}
		sent = append(sent, admission(n, "7001"))
		check(t, s.put(t.Context(), sent[n]))
	}
	equal(t, "the backlog", e.destination("adt/lab").Backlog, 3)
	check(t, lab.Up())
	lab.await(len(sent))

	large := admission(len(sent), strings.Repeat("7", 2000))
	check(t, s.put(t.Context(), large))
	eventually(t, "the large message is in the error queue", func() bool { return e.channel("adt").Unreadable == 1 })
	e.run("retry", fmt.Sprint(listedIDs(e.project, "--state", "failed")[0]))
	lab.await(len(sent) + 1)
	equal(t, "messages", lab.bodies(), append(sent, large))
}

func TestAnMQTTSessionMovesBetweenNodes(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	s := newMQTTSystem(t)
	f := newFleet(t, testenv.SharedPostgres(t).Database(t), `
channels:
	adt:
		source: %s
		destinations: {a: %s, b: {log: {}}, c: {log: {}}}`, s.source(), s.destination())
	eventually(t, "a node has subscribed", func() bool {
		return slices.ContainsFunc(f.nodes[:], func(e *engine) bool { return e.channel("adt").Sources[0].Address != "" })
	})
	var sent []string
	for node := range f.nodes { // Whichever has the session has to give it up.
		f.nodes[node].stop()
		sent = append(sent, admission(node, "7001"))
		check(t, s.put(t.Context(), sent[node]))
		eventually(t, "the message has passed", func() bool { return len(s.received(t)) > node })
		f.nodes[node] = f.projects[node].start()
	}
	equal(t, "messages", s.received(t), sent)
}
