package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"

	"github.com/literelay/literelay/internal/limit"
)

var errEndless = errors.New("the reply does not end; is the server Redis?")

// bounded is a connection that reads only so much after each write. The client
// would hold a line of any length in memory.
type bounded struct {
	net.Conn
	socket *net.TCPConn
	read   int
}

func (r *Destination) dial(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := &bounded{Conn: socket, socket: socket.(*net.TCPConn)}
	if r.addr.TLS != nil {
		secure := tls.Client(socket, r.addr.TLS)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = socket.Close()
			return nil, err
		}
		conn.Conn = secure
	}
	return conn, nil
}

func (c *bounded) Write(p []byte) (int, error) {
	c.read = 0
	return c.Conn.Write(p)
}

func (c *bounded) Read(p []byte) (int, error) {
	if c.read > limit.RedisReply {
		return 0, errEndless
	}
	n, err := c.Conn.Read(p)
	c.read += n
	return n, err
}

// SyscallConn lets the client see, before it sends, that an idle connection
// was closed from the other end.
func (c *bounded) SyscallConn() (syscall.RawConn, error) { return c.socket.SyscallConn() }
