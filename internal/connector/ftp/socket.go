package ftp

import (
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"time"
)

// A socket is a TCP connection on which each read and write must make progress in time, so that a
// slow transfer goes on and a silent one ends.
type socket struct {
	net.Conn
	timeout time.Duration
}

// writeStep is how much must be written within one timeout.
const writeStep = 32 << 10

func (s socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.timeout)) // If this fails, so does the read.
	return s.Conn.Read(p)
}

func (s socket) Write(p []byte) (written int, _ error) {
	for step := range slices.Chunk(p, writeStep) {
		_ = s.SetWriteDeadline(time.Now().Add(s.timeout)) // If this fails, so does the write.
		n, err := s.Conn.Write(step)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// A secureData is a data connection with TLS. Its handshake comes with its first use, since a
// server does not begin one until it has been told what to transfer.
type secureData struct {
	*tls.Conn
	socket    socket
	isReading bool
}

func (d *secureData) Read(p []byte) (int, error) {
	d.isReading = true
	return d.Conn.Read(p)
}

// Close waits for the server to hang up on an upload. The server has sent session tickets, and closing
// with those unread would reset the connection, which can lose the end of the file.
func (d *secureData) Close() error {
	if d.isReading || !d.ConnectionState().HandshakeComplete {
		_ = d.Conn.Close() // A server that has sent all need not wait for this.
		return nil
	}
	defer d.socket.Close()
	err := cmp.Or(d.CloseWrite(), d.socket.Conn.(*net.TCPConn).CloseWrite())
	if err == nil {
		_, _ = io.Copy(io.Discard, d.socket) // The server's reply says how the upload went.
	}
	return err
}
