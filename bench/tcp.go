package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

func (b *bench) tcpRow(ctx context.Context) ([]line, error) {
	return b.againstLibrary(ctx, libraryTrial{connector: "TCP", library: "package net", system: sockets{}, messages: 3000, keepsNothing: true})
}

// sockets is an [outsideSystem] whose places are ports, by their names. A message ends with ETX, and is answered.
type sockets map[string]string

const (
	endOfText = '\x03'
	tcpAnswer = "OK\x03"
)

func (s sockets) source(place string) string {
	return fmt.Sprintf(`tcp: {listen: %q, end: "03", ack: OK}`, s[place])
}

func (s sockets) destination(place string) string {
	return fmt.Sprintf(`tcp: {address: %q, end: "03", expect: OK}`, s[place])
}

func (s sockets) open(_ context.Context, place string) error {
	port, err := freePort()
	s[place] = fmt.Sprint("127.0.0.1:", port)
	return err
}

// put waits until the other side listens.
func (s sockets) put(ctx context.Context, place string, batches [][][]byte, sent func() error) error {
	conn, err := net.Dial("tcp", s[place])
	for tick := time.Tick(time.Millisecond); err != nil && ctx.Err() == nil; <-tick {
		conn, err = net.Dial("tcp", s[place])
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	answer := make([]byte, len(tcpAnswer))
	return putEach(batches, sent, func(body []byte) error {
		if _, err := conn.Write(append(body[:len(body):len(body)], endOfText)); err != nil {
			return err
		}
		_, err := io.ReadFull(conn, answer)
		return err
	})
}

func (s sockets) take(ctx context.Context, place string, n int, keep func([]byte) error) error {
	listener, err := net.Listen("tcp", s[place])
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	frames := bufio.NewReader(conn)
	for range n {
		frame, err := frames.ReadBytes(endOfText)
		if err != nil {
			return err
		}
		if err := keep(frame[:len(frame)-1]); err != nil {
			return err
		}
		if _, err := io.WriteString(conn, tcpAnswer); err != nil {
			return err
		}
	}
	return nil
}
