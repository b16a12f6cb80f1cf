// Package testport finds ports for servers that tests start as other programs.
package testport

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// Free returns a loopback address on which nothing listens, and which no other
// test is given before this one ends.
//
// A port from Listen(":0") will not do: once closed, it may go to any other
// socket before the server binds it. These lie below the range that the kernel
// hands out.
func Free(t testing.TB) string {
	const first, end = 20000, 32768
	for range 1000 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(first+rand.IntN(end-first)))
		// Holding the UDP port of that number tells other test processes that it is taken.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if l, err := net.Listen("tcp", address); err == nil {
			_ = l.Close()
			return address
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return ""
}
