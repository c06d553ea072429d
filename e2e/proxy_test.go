package e2e

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// A cable is a TCP proxy in front of a database. While it is cut, bytes vanish
// and nothing is closed, as when a network fails.
type cable struct {
	url string

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func newCable(t testing.TB, database string) *cable {
	t.Helper()
	u := must(t, func() (*url.URL, error) { return url.Parse(database) })
	l := must(t, func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") })
	target := u.Host
	u.Host = l.Addr().String()
	c := &cable{url: u.String()}
	t.Cleanup(func() {
		l.Close()
		c.mend()
	})
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			c.mu.Lock()
			c.conns = append(c.conns, near, far)
			c.mu.Unlock()
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return c
}

func (c *cable) carry(from, to net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		c.mu.Lock()
		isCut := c.isCut
		c.mu.Unlock()
		if !isCut && err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !isCut {
				to.Close()
			}
			return
		}
	}
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = true
}

// mend resets the connections that have lost bytes, and lets new ones work.
func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.isCut, c.conns = false, nil
}
