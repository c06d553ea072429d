package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/kafka"
	"github.com/sluice-engine/sluice/internal/connector/kafka/kafkatest"
	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

func writingTo(t testing.TB, brokers ...string) *kafka.DestinationSettings {
	return &kafka.DestinationSettings{Cluster: kafka.Cluster{Brokers: brokers}, Topic: ct.Template(t, topic)}
}

// requestWith returns a request whose templates find the given metadata.
func requestWith(id int, body string, meta message.Meta) connector.Request {
	req := ct.Request(id, message.Payload{Bytes: []byte(body), Format: message.Text, ContentType: "text/plain"})
	req.Values = func(path payload.Path) (string, error) {
		name, _ := path.Meta()
		return meta[name], nil
	}
	return req
}

func TestDestinationConformance(t *testing.T) {
	t.Parallel()
	ct.DestinationSuite{Answers: true, New: func(t *testing.T, r *ct.Receiver) ct.DestinationRig {
		address := testenv.FreeAddress(t)
		return ct.DestinationRig{Destination: ct.Open(t, writingTo(t, address), connector.Env{}), Up: func() {
			server := kafkatest.Start(t, append(kafkatest.At(address, address), kfake.SeedTopics(3, topic), kfake.SleepOutOfOrder())...)
			server.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
				server.KeepControl()
				resp, err := answerAs(r, server, req.(*kmsg.ProduceRequest))
				return resp, err, true
			})
		}}
	}}.Run(t)
}

// answerAs answers a request with one record as the receiver says.
func answerAs(r *ct.Receiver, server *kafkatest.Server, req *kmsg.ProduceRequest) (kmsg.Response, error) {
	asked := req.Topics[0]
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(asked.Partitions[0].Records); err != nil {
		return nil, err
	}
	records, err := kfake.BatchRecords(batch)
	if err != nil {
		return nil, err
	}
	var answer ct.Answer
	server.SleepControl(func() { answer = r.Take(records[0].Value) })
	said := kmsg.ProduceResponseTopicPartition{Partition: asked.Partitions[0].Partition}
	switch answer {
	case ct.HangUp:
		return nil, errors.New("hanging up")
	case ct.Refuse:
		said.ErrorCode, said.ErrorMessage = kerr.InvalidRecord.Code, new(ct.Private)
	}
	resp := req.ResponseKind().(*kmsg.ProduceResponse)
	resp.Topics = []kmsg.ProduceResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{said}}}
	return resp, nil
}

func TestBatchConformance(t *testing.T) {
	t.Parallel()
	ct.BatchSuite{New: func(t *testing.T) ct.BatchRig {
		address := testenv.FreeAddress(t)
		relay := ct.NewRelay(t, address)
		server := kafkatest.Start(t, append(kafkatest.At(address, relay.Address), kfake.SeedTopics(3, topic))...)
		return ct.BatchRig{
			Destination: ct.Open(t, writingTo(t, relay.Address), connector.Env{}),
			Received:    func() []string { return server.Values(t, topic) },
			Refused:     message.Payload{Bytes: make([]byte, 2*setting.MB)},
			Down:        relay.Cut, Up: relay.Mend,
			LoseAnswer: func() {
				server.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
					server.DropControl()
					relay.LoseAnswer()
					return nil, nil, false
				})
			},
		}
	}}.Run(t)
}

// sendAll makes attempts as the engine does for one line, and returns the bodies that were refused.
func sendAll(t *testing.T, d connector.Destination, requests []connector.Request) (refused []string, attempts int) {
	t.Helper()
	for ; len(requests) > 0; attempts++ {
		if attempts > 100 {
			t.Fatal("the attempts get nowhere")
		}
		for _, report := range connector.SendAll(t.Context(), d, requests) {
			if report.Outcome == message.SendError {
				break
			} else if report.Outcome == message.Refusal {
				refused = append(refused, string(requests[0].Payload.Bytes))
			}
			requests = requests[1:]
		}
	}
	return refused, attempts
}

func TestABatchForManyPartitionsKeepsOrderByKeyAndWritesNothingTwice(t *testing.T) {
	t.Parallel()
	poisoned := func(req kmsg.Request) bool {
		return slices.ContainsFunc(req.(*kmsg.ProduceRequest).Topics[0].Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
			return p.Partition == 1 && bytes.Contains(p.Records, []byte("odd one"))
		})
	}
	for name, test := range map[string]struct {
		odd     string
		fault   *kfake.Fault
		refused int
	}{
		"all is well":           {odd: "odd one"},
		"one is too large":      {odd: strings.Repeat("x", 2<<20), refused: 1},
		"one is invalid":        {odd: "odd one", refused: 1, fault: &kfake.Fault{Err: kerr.InvalidRecord, Count: -1}},
		"one partition is away": {odd: "odd one", fault: &kfake.Fault{Err: kerr.NotEnoughReplicas, Count: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := kafkatest.Start(t, kfake.SeedTopics(4, topic))
			if f := test.fault; f != nil {
				f.Keys, f.Partitions, f.When = []kmsg.Key{kmsg.Produce}, []int32{1}, poisoned
				server.Fault(*f)
			}
			settings := writingTo(t, server.Brokers...)
			settings.Partition = ct.Template(t, "{{meta.n}}")
			var requests []connector.Request
			want := map[int32][]string{}
			for n := range 100 {
				body, partition := fmt.Sprint("message ", 100+n), int32(n%4)
				if n == 49 {
					body = test.odd
				}
				if requests = append(requests, requestWith(n, body, message.Meta{"n": fmt.Sprint(partition)})); n != 49 || test.refused == 0 {
					want[partition] = append(want[partition], body)
				}
			}

			refused, attempts := sendAll(t, ct.Open(t, settings, connector.Env{}), requests)
			if len(refused) != test.refused || attempts > 10 {
				t.Errorf("%d were refused in %d attempts, want %d in a few", len(refused), attempts, test.refused)
			}
			got := map[int32][]string{}
			for _, r := range server.Records(t, topic) {
				got[r.Partition] = append(got[r.Partition], string(r.Value))
			}
			equal(t, "the partitions", got, want)
		})
	}
}

func TestNoPartitionTakesARecordBehindOneThatBlocks(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(3, topic))
	settings := writingTo(t, server.Brokers...)
	settings.Partition = ct.Template(t, "{{meta.n}}")
	d := ct.Open(t, settings, connector.Env{})
	var requests []connector.Request
	for id, partition := range []string{"0", "0", "1", "0", "2", "1", "0"} {
		req := requestWith(id, fmt.Sprint(id), message.Meta{"n": partition})
		req.Blocks = true
		requests = append(requests, req)
	}
	server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{2}, Err: kerr.InvalidRecord, Count: -1})

	reports := connector.SendAll(t.Context(), d, requests)
	equal(t, "the number of reports", len(reports), 5)
	ct.WantReport(t, reports[len(reports)-1], message.Refusal, "INVALID_RECORD")
	equal(t, "the topic", slices.Sorted(slices.Values(server.Values(t, topic))), []string{"0", "1", "2", "3"})
}

func TestKcatReadsWhatTheDestinationWrites(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(7, topic))
	settings := writingTo(t, testenv.FreeAddress(t), server.Brokers[0]) // The first seed is down.
	settings.Topic, settings.Key = ct.Template(t, "a{{meta.rest}}"), ct.Template(t, "{{meta.patient}}")
	settings.Headers = map[string]payload.Template{"Ward": ct.Template(t, "{{+meta.ward}}"), "idempotency-key": ct.Template(t, "mine")}
	first := requestWith(1, "a", message.Meta{"rest": "dt", "patient": "7001", "ward": "4B"})
	first.Trace = map[string]string{"traceparent": "00-1-2-01"}
	sendAll(t, ct.Open(t, settings, connector.Env{}), []connector.Request{
		first,
		requestWith(2, "", message.Meta{"rest": "dt", "patient": "7001"}),
		requestWith(3, "", message.Meta{"rest": "dt", "patient": "7001", "tombstone": "true"}),
	})
	// This record gets the next offset only if kcat chooses the same partition for the key.
	kcat(t, server, "7001:z\n", "-P", "-K", ":", "-X", "partitioner=murmur2")

	equal(t, "what kcat read", kcat(t, server, "", "-C", "-e", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10", "-f", `%o %k %S %s %h\n`),
		"0 7001 1 a Ward=4B,idempotency-key=mine,Content-Type=text/plain,traceparent=00-1-2-01\n"+
			"1 7001 0  idempotency-key=mine\n"+
			"2 7001 -1  idempotency-key=mine\n"+
			"3 7001 1 z \n")
}

func TestWhatAMessageGetsWrongRefusesOnlyThatMessage(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(1, topic))
	settings := writingTo(t, server.Brokers...)
	settings.Topic, settings.Partition = ct.Template(t, "{{meta.to}}"), ct.Template(t, "{{+meta.n}}")
	d := ct.Open(t, settings, connector.Env{})
	for words, meta := range map[string]message.Meta{
		"no value for {{meta.to}}":      {},
		"a name that no topic can have": {"to": "Zoë " + ct.Private},
		"no whole number":               {"to": topic, "n": "-1"},
		"the topic does not have":       {"to": topic, "n": "1"},
		"no such topic":                 {"to": ct.Private},
	} {
		report := d.Send(t.Context(), requestWith(1, "a", meta))
		for report.Outcome == message.SendError && strings.Contains(report.Problem.Cause, "no such topic") { // A broker may be making it.
			report = d.Send(t.Context(), requestWith(1, "a", meta))
		}
		if ct.WantReport(t, report, message.Refusal, words); strings.Contains(report.Problem.Cause, ct.Private) {
			t.Errorf("the cause %q shows private text", report.Problem.Cause)
		}
	}

	settings = writingTo(t, server.Brokers...)
	settings.Topic = ct.Template(t, "misspelt")
	ct.WantReport(t, ct.Open(t, settings, connector.Env{}).Send(t.Context(), requestWith(1, "a", nil)), message.SendError, "no such topic")
}

func TestDestinationFollowsALeaderThatMoves(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.SeedTopics(1, topic))
	d := ct.Open(t, writingTo(t, server.Brokers[0]), connector.Env{})
	sendAll(t, d, []connector.Request{requestWith(1, "a", nil)})
	ct.Must(t, server.MoveTopicPartition(topic, 0, (server.LeaderFor(topic, 0)+1)%3))
	sendAll(t, d, []connector.Request{requestWith(2, "b", nil)})
	equal(t, "the topic", server.Values(t, topic), []string{"a", "b"})
}

func TestLogins(t *testing.T) {
	t.Parallel()
	certs := ct.NewCerts(t)
	for _, mechanism := range []kafka.Mechanism{kafka.Plain, kafka.SCRAM256, kafka.SCRAM512} {
		t.Run(string(mechanism), func(t *testing.T) {
			t.Parallel()
			r := newReading(t, kfake.TLS(ct.TLSConfig(t, certs.Server())), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(string(mechanism)), "sluice", "right"))
			send := func(tls *secure.ClientTLS, password setting.Secret) message.Report {
				settings := writingTo(t, r.server.Brokers...)
				if settings.TLS = tls; password != "" {
					settings.SASL = &kafka.SASL{Mechanism: mechanism, Username: "sluice", Password: password}
				}
				r.settings.Cluster = settings.Cluster
				return ct.Open(t, settings, connector.Env{}).Send(t.Context(), requestWith(1, "a", nil))
			}

			ct.WantReport(t, send(nil, "right"), message.SendError, "tls")
			ct.WantReport(t, send(new(secure.ClientTLS), "right"), message.SendError, "certificate")
			ct.WantReport(t, send(certs.Client(), ""), message.SendError, "sasl")
			ct.WantReport(t, send(certs.Client(), "hunter2"), message.SendError, "password is wrong")
			if err := r.start().Wait(); err == nil || !strings.Contains(err.Error(), "password is wrong") {
				t.Errorf("Run returned %v, want a wrong password", err)
			}
			ct.WantReport(t, send(certs.Client(), "right"), message.Success, "")
			r.start()
			r.wantStored("a")
		})
	}
}

// Kafka answers a wrong password with a code, where kfake hangs up.
func TestALoginThatIsRefusedWithACode(t *testing.T) {
	t.Parallel()
	server := kafkatest.Start(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "sluice", "right"))
	server.ControlKey(int16(kmsg.SASLAuthenticate), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		resp.ErrorCode, resp.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("Authentication failed")
		return resp, nil, true
	})
	settings := writingTo(t, server.Brokers[0])
	settings.SASL = &kafka.SASL{Mechanism: kafka.Plain, Username: "sluice", Password: "hunter2"}
	ct.WantReport(t, ct.Open(t, settings, connector.Env{}).Send(t.Context(), requestWith(1, "a", nil)), message.SendError, "refused the login")
}
