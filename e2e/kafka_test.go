package e2e

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice-engine/sluice/internal/connector/kafka/kafkatest"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// kafkaSystem is a broker with the topics in and out. It loses every commit of a group.
type kafkaSystem struct{ *kafkatest.Server }

func (k kafkaSystem) source() string {
	return fmt.Sprintf("{kafka: {brokers: %q, topic: in, group: sluice}}", k.Brokers[0])
}

func (k kafkaSystem) destination() string {
	return fmt.Sprintf(`{kafka: {brokers: %q, topic: out, key: "{{PID-3.1}}"}}`, k.Brokers[0])
}

func (k kafkaSystem) put(ctx context.Context, body string) error {
	return k.TryPut(ctx, &kgo.Record{Topic: "in", Value: []byte(body)})
}

func (k kafkaSystem) received(t testing.TB) []string { return k.Values(t, "out") }

func (k kafkaSystem) restart(t testing.TB) {
	k.Restart(t)
	loseCommits(k.Server)
}

func loseCommits(server *kafkatest.Server) {
	server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1})
}

func TestKafkaOrdeal(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	server := kafkatest.Start(t, append(kafkatest.At(address, address), kfake.DataDir(t.TempDir()), kfake.SeedTopics(3, "in", "out"))...)
	loseCommits(server)
	ordeal{messages: 600, kills: 4, takesOnce: true}.run(t, kafkaSystem{server})
}

func TestKafkaPartitionsKeepTheirOrderBetweenNodes(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	const partitions, each = 4, 25
	server, receiver := kafkatest.Start(t, kfake.SeedTopics(partitions, "in")), newPeer(t, "http", "200")
	loseCommits(server)
	database := testenv.SharedPostgres(t).Database(t)
	start := func(name string) *engine {
		p := newProject(t, `
channels:
	feed:
		source:
			kafka: {brokers: %q, topic: in, group: sluice}
		destinations:
			out:
				http: {url: %q}`, server.Brokers[0], "http://"+receiver.address)
		p.env = append(p.env, "SLUICE_STORE="+database, "SLUICE_NODE="+name)
		return p.start()
	}
	var sent [partitions][]string
	load := func() {
		for range each {
			for p := range sent {
				body := fmt.Sprintf("%d %d", p, len(sent[p]))
				sent[p] = append(sent[p], body)
				server.Put(t, "in", int32(p), body)
			}
		}
	}
	arrived := func() {
		eventually(t, "all has arrived", func() bool { return len(firstOfEach(receiver.bodies())) >= partitions*len(sent[0]) })
	}

	first := start("first")
	load()
	second := start("second")
	load()
	server.AwaitMembers(t, "sluice", 2)
	load()
	arrived()

	// The frozen node has asked for records, so it finds some waiting when it thaws.
	second.signal(syscall.SIGSTOP)
	load()
	arrived()
	second.signal(syscall.SIGCONT)
	load()
	server.AwaitMembers(t, "sluice", 2)
	first.stop()
	load()
	arrived()

	equal(t, "messages stored", second.drained("feed/out").Delivered, partitions*len(sent[0]))
	for p := range sent {
		got := slices.DeleteFunc(firstOfEach(receiver.bodies()), func(body string) bool { return !strings.HasPrefix(body, fmt.Sprint(p, " ")) })
		equal(t, fmt.Sprint("partition ", p), got, sent[p])
	}
}

func TestKafkaRecordsThatCannotGoOnLeaveTheirNeighboursAlone(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(1, "in"))
	check(t, server.CreateTopic("copy-of-in", 1, map[string]string{"max.message.bytes": "500"}))
	padded := func(n int) []byte { return fmt.Appendf(nil, "%q", strings.Repeat("x", n)) }
	var records []*kgo.Record
	for _, value := range [][]byte{[]byte("1"), []byte("{not JSON"), []byte("2"), padded(2000), padded(600), nil, []byte("3")} {
		records = append(records, &kgo.Record{Topic: "in", Key: []byte("k\xff"), Value: value, Headers: []kgo.RecordHeader{{Key: "Ward", Value: []byte("4B")}}})
	}
	check(t, server.TryPut(t.Context(), records...))
	e := newProject(t, `
channels:
	feed:
		format: json
		max_message_size: 1KB
		source:
			kafka: {brokers: %[1]q, topic: in, group: sluice, tombstones: deliver}
		destinations:
			out:
				kafka:
					brokers: %[1]q
					topic: copy-of-{{meta.topic}}
					key: "{{+meta.record_key}}"
					headers: {from: "{{meta.header.ward}} {{meta.partition}}/{{meta.offset}}"}`, server.Brokers[0]).start()

	eventually(t, "four are delivered", func() bool { return e.destination("feed/out").Delivered == 4 })
	equal(t, "unreadable and refused", []int{e.channel("feed").Unreadable, e.destination("feed/out").Failed}, []int{2, 1})
	var got []string
	for _, r := range server.Records(t, "copy-of-in") {
		got = append(got, fmt.Sprintf("%q %s %s, tombstone %t", r.Key, r.Headers[0].Value, r.Value, r.Value == nil))
	}
	equal(t, "the records", got, []string{
		`"k\xff" 4B 0/0 1, tombstone false`, `"k\xff" 4B 0/2 2, tombstone false`, `"k\xff" 4B 0/5 , tombstone true`, `"k\xff" 4B 0/6 3, tombstone false`,
	})

	const oversize = "4" // Each record has had one ID.
	e.run("retry", oversize)
	eventually(t, "the oversize record has reached the broker, which refuses it too", func() bool { return e.destination("feed/out").Failed == 2 })
}

func TestKafkaSendsBatchesByDefaultAndNothingPassesABlock(t *testing.T) {
	t.Parallel()
	const records, refused = 200, 150
	server := kafkatest.Start(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "in", "usual", "careful", "blocking"))
	var mu sync.Mutex
	requests := map[[16]byte]int{}
	server.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		requests[req.(*kmsg.ProduceRequest).Topics[0].TopicID]++
		return nil, nil, false
	})
	requestsTo := func(topic string) int {
		id := server.TopicInfo(topic).TopicID
		mu.Lock()
		defer mu.Unlock()
		return requests[id]
	}
	blocking := server.TopicInfo("blocking").TopicID
	server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{0}, Err: kerr.InvalidRecord, Count: -1, When: func(req kmsg.Request) bool {
		topic := req.(*kmsg.ProduceRequest).Topics[0]
		return topic.TopicID == blocking && slices.ContainsFunc(topic.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
			return bytes.Contains(p.Records, fmt.Appendf(nil, `"n":%d,`, refused))
		})
	}})
	var values []string
	for n := range records {
		values = append(values, fmt.Sprintf(`{"n":%d,"to":%d}`, n, n%2))
	}
	server.Put(t, "in", 0, values...)
	e := newProject(t, `
channels:
	feed:
		source:
			kafka: {brokers: %[1]q, topic: in, group: sluice}
		destinations:
			usual: {kafka: {brokers: %[1]q, topic: usual, partition: "{{$.to}}"}}
			careful: {kafka: {brokers: %[1]q, topic: careful}, errors: {on_no_reply: fail}}
			blocking: {kafka: {brokers: %[1]q, topic: blocking, partition: "{{$.to}}"}, queue: {mode: in_order}}`, server.Brokers[0]).start()

	eventually(t, "all that can be is delivered", func() bool {
		return e.destination("feed/usual").Delivered == records && e.destination("feed/careful").Delivered == records && e.destination("feed/blocking").Failed == 1
	})
	if n := requestsTo("usual"); n == 0 || n > records/4 {
		t.Errorf("%d records went in %d requests", records, n)
	}
	equal(t, "requests under on_no_reply: fail", requestsTo("careful"), records)
	equal(t, "records in the blocked topic", len(server.Values(t, "blocking")), refused)
}

func TestKafkaInAStreamScript(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(2, "north", "south", "alarms"))
	p := newProject(t, "channels: {alarms: {script: alarms.sql}}")
	p.write("alarms.sql", fmt.Sprintf(`
CREATE SOURCE Readings WITH (type='kafka', bootstrap.servers='%[1]s', topic.list='north,south', group.id='g', threading.option='single.thread',
	optional.configuration='auto.offset.reset:earliest', map.type='json', map.attributes="pulse='$.pulse', device='trp:key', ward='trp:topic'")
	(pulse int, device string, ward string);
CREATE SINK Alarms WITH (type='kafka', bootstrap.servers='%[1]s', topic='alarms', key='{{device}}', partition.no='1', map.type='json')
	(device string, ward string);
INSERT INTO Alarms SELECT device, ward FROM Readings WHERE pulse > 150;`, strings.Join(server.Brokers, ",")))
	check(t, server.TryPut(t.Context(),
		&kgo.Record{Topic: "north", Key: []byte("a"), Value: []byte(`{"pulse":70}`)},
		&kgo.Record{Topic: "south", Key: []byte("b"), Value: []byte(`{"pulse":170}`)}))
	e := p.start()
	eventually(t, "the alarm is delivered", func() bool { return e.destination("alarms/Alarms").Delivered == 1 })
	r := server.Records(t, "alarms")[0]
	equal(t, "partition and key", fmt.Sprintf("%d %s", r.Partition, r.Key), "1 b")
	contains(t, string(r.Value), `"device":"b"`, `"ward":"south"`)
}

func TestKafkaSaysThatAPasswordIsWrong(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "sluice", "right, really"), kfake.SeedTopics(1, "in"))
	p := newProject(t, "channels: {right: {script: right.sql}, wrong: {script: wrong.sql}}")
	for name, password := range map[string]string{"right": "right, really", "wrong": "hunter2"} {
		p.write(name+".sql", fmt.Sprintf(`CREATE SOURCE S WITH (type='kafka', bootstrap.servers='%s', topic.list='in', group.id='%s', optional.configuration=
'security.protocol:SASL_PLAINTEXT,sasl.mechanism:SCRAM-SHA-256,sasl.jaas.config:ScramLoginModule required username="sluice" password="%s";') (n int);`,
			server.Brokers[0], name, password))
	}
	e := p.start()
	e.source("right")
	e.awaitOutput("password is wrong")
	status := p.try("status").stdout
	contains(t, status, "password is wrong")
	lacks(t, status, "hunter2")
}

func TestCheckRefusesWrongKafkaSettings(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
channels:
	a:
		source:
			kafka: {brokers: "127.0.0.1:9092", topic: adt, group: g, grup: x}
		destinations:
			port: {kafka: {brokers: localhost, topic: t}}
			name: {kafka: {brokers: "127.0.0.1:9092", topic: "a b"}}
			plain: {kafka: {brokers: "kafka.invalid:9092", topic: t, sasl: {username: u, password: hunter2}}}
			kerberos: {kafka: {brokers: "127.0.0.1:9092", topic: t, sasl: {mechanism: GSSAPI, username: u, password: hunter2}}}`)
	out := p.refused(1, "check")
	contains(t, out, "sluice.yaml:4:", "grup", "has no port", "a topic's name", "unencrypted", "scram-sha-512")
	lacks(t, out, "hunter2")

	const channel = `
	%s:
		source: {kafka: {brokers: "127.0.0.1:9092", topic: adt, group: g}}
		destinations: {d: {kafka: {brokers: "127.0.0.1:9092", topic: %s}}}`
	p.configure("channels:"+channel+channel, "a", "x", "b", "y")
	contains(t, p.refused(1, "check"), "topic adt on group g", "already taken by channel a")
	p.configure("channels:"+channel, "a", "adt")
	contains(t, p.refused(1, "check"), "messages would go round for ever", "where Sluice itself takes messages")
}
