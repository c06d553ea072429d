package kafka

import (
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector/secure"
)

// A Cluster holds the keys that say how to reach Kafka's brokers.
type Cluster struct {
	Brokers []string          `key:"brokers" required:"true" doc:"The HOST:PORT of one or more brokers, which name the others."`
	TLS     *secure.ClientTLS `key:"tls" doc:"Turns TLS on: true, or the authorities to trust and the certificate to present."`
	SASL    *SASL             `key:"sasl" doc:"The account to log in with."`
}

// SASL holds the account with which Sluice logs in to a broker.
type SASL struct {
	Mechanism Mechanism      `key:"mechanism" default:"plain" doc:"How the password is proved: plain, scram-sha-256 or scram-sha-512."`
	Username  string         `key:"username" required:"true" doc:"The account's name."`
	Password  setting.Secret `key:"password" required:"true" doc:"The account's password."`
}

// A Mechanism is a way to prove a password.
type Mechanism string

// The mechanisms.
const (
	Plain    Mechanism = "plain"
	SCRAM256 Mechanism = "scram-sha-256"
	SCRAM512 Mechanism = "scram-sha-512"
)

// UnmarshalText reads a mechanism in any letter case, since Kafka's own files have them in capitals.
func (m *Mechanism) UnmarshalText(text []byte) error {
	if *m = Mechanism(strings.ToLower(string(text))); !slices.Contains([]Mechanism{Plain, SCRAM256, SCRAM512}, *m) {
		return errors.New("there is no such mechanism; use plain, scram-sha-256 or scram-sha-512")
	}
	return nil
}

// Check implements [setting.Checker].
func (s *SASL) Check() error {
	switch {
	case s.Username == "":
		return setting.Errorf("username", "it is empty; give the account's name")
	case s.Password == "":
		return setting.Errorf("password", "it is empty; give the account's password")
	}
	return nil
}

func (s *SASL) mechanism() sasl.Mechanism {
	account := scram.Auth{User: s.Username, Pass: string(s.Password)}
	switch s.Mechanism {
	case SCRAM256:
		return account.AsSha256Mechanism()
	case SCRAM512:
		return account.AsSha512Mechanism()
	}
	return plain.Auth{User: account.User, Pass: account.Pass}.AsMechanism()
}

func (c *Cluster) check() error {
	seeds := c.seeds()
	if len(seeds) == 0 {
		return setting.Errorf("brokers", "it names no broker; write HOST:PORT")
	}
	for _, seed := range seeds {
		if err := secure.CheckAddress(seed); err != nil {
			return setting.Errorf("brokers", "%v", err)
		}
		if c.SASL != nil && c.SASL.Mechanism == Plain && c.TLS == nil && !secure.IsLoopback(seed) {
			return setting.Errorf("sasl", "the password would cross the network unencrypted; set tls to true, or to false to allow that")
		}
	}
	return nil
}

// seeds returns the addresses under brokers. Kafka's own tools list them with commas, so that is taken too.
func (c *Cluster) seeds() (addresses []string) {
	for _, list := range c.Brokers {
		for address := range strings.SplitSeq(list, ",") {
			addresses = append(addresses, strings.TrimSpace(address))
		}
	}
	return addresses
}

// url names a topic of the cluster for people to read.
func (c *Cluster) url(topic string) string {
	return name + "://" + strings.Join(c.seeds(), ",") + "/" + topic
}

const topicRule = "a topic's name has up to 249 letters from a to z, digits, dots, hyphens and underscores"

func isTopicName(topic string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return topic != "" && topic != "." && topic != ".." && len(topic) <= 249 && strings.Trim(topic, allowed) == ""
}
