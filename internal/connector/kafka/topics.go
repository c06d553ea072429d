package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// layoutLifetime is how long a layout is used before the cluster is asked again.
	layoutLifetime = time.Minute
	// creationTime is how long a broker may call a topic unknown while it is making that topic.
	creationTime = 500 * time.Millisecond
	// mostTopics bounds the cache, since messages can name topics.
	mostTopics = 10_000
)

// A knownTopic is what a destination has learnt of a topic.
type knownTopic struct {
	layout
	asked        time.Time
	unknownSince time.Time // zero unless the cluster has called it unknown each time since then
	largestTaken int       // the most bytes of content that a partition has taken at once
}

// isMissing reports whether the topic has been unknown for so long that no broker is making it.
func (t knownTopic) isMissing() bool {
	return !t.unknownSince.IsZero() && t.asked.Sub(t.unknownSince) >= creationTime
}

// A topicCache holds the topics that a destination writes to. It is safe for concurrent use.
type topicCache struct {
	pool *pool

	mu    sync.Mutex
	known map[string]knownTopic
}

func newTopicCache(p *pool) *topicCache { return &topicCache{pool: p, known: map[string]knownTopic{}} }

// get returns a topic, and asks the cluster unless it has a sound and recent answer.
func (c *topicCache) get(ctx context.Context, topic string) (knownTopic, error) {
	c.mu.Lock()
	t := c.known[topic]
	c.mu.Unlock()
	if t.fault == nil && time.Since(t.asked) < layoutLifetime {
		return t, nil
	}

	layouts, err := c.pool.layouts(ctx, true, topic)
	if err != nil {
		return t, err
	}
	if t.layout, t.asked = layouts[topic], time.Now(); t.fault != kerr.UnknownTopicOrPartition {
		t.unknownSince = time.Time{}
	} else if t.unknownSince.IsZero() {
		t.unknownSince = t.asked
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.known) >= mostTopics {
		clear(c.known)
	}
	c.known[topic] = t
	return t, nil
}

// forget drops what is known of a topic, after a sign that it may have changed.
func (c *topicCache) forget(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.known, topic)
}

// noteTaken notes that a partition of a topic has taken so many bytes at once.
func (c *topicCache) noteTaken(topic string, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t, ok := c.known[topic]; ok && size > t.largestTaken {
		t.largestTaken = size
		c.known[topic] = t
	}
}
