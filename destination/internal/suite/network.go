package suite

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/internal/testport"
)

// Password is the one that tests log in with. Escaped is its form in a URL.
const (
	Password = "hush-hush/p@ss"
	Escaped  = "hush-hush%2Fp%40ss"
)

// Discreet fails if text shows the word that tests put in all that is private.
func Discreet(t testing.TB, text string) {
	t.Helper()
	if strings.Contains(text, "hush") {
		t.Fatalf("a secret is shown in %q", text)
	}
}

// Text returns a JSON string of n bytes that hardly compresses.
func Text(n int) []byte {
	random := make([]byte, n)
	_, _ = rand.Read(random)
	return []byte(`"` + base64.StdEncoding.EncodeToString(random)[:n-2] + `"`)
}

// Network tests what all network destinations promise when no proper server
// answers. A good URL is scheme://user:password@host and then rest.
func Network[D Destination](t *testing.T, scheme, rest string, build func(url, caFile string) (D, error)) {
	url := func(scheme, host string) string { return scheme + "://hush-user:" + Escaped + "@" + host + rest }
	at := func(t *testing.T, host string) D {
		d, err := build(url(scheme, host), "")
		is.New(t).NoErr(err)
		t.Cleanup(func() { _ = d.Close() })
		return d
	}
	t.Run("a server that is down is unreachable, in silence, and does not stop New", func(t *testing.T) {
		Quiet(t, func() {
			host := testport.Free(t)
			d := at(t, host)
			is.New(t).Equal(d.String(), scheme+"://"+host)
			for n := range 3 {
				Fails(t, Send(t, d, Row(n)), retry.Unreachable, "cannot connect")
			}
		})
	})
	t.Run("a server that never speaks costs a time-out", func(t *testing.T) {
		d := at(t, serve(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }))
		Fails(t, sendWithin(t, 100*time.Millisecond, d, Row(1)), retry.Unavailable, "timed out")
	})
	for name, server := range map[string]func(net.Conn){
		"hangs up":    func(net.Conn) {},
		"only echoes": func(c net.Conn) { _, _ = io.Copy(c, c) },
	} {
		t.Run("a server that "+name+" is a failure that shows no secret", func(t *testing.T) {
			err := sendWithin(t, 500*time.Millisecond, at(t, serve(t, server)), Row(1))
			is.New(t).Equal(retry.Classify(err).Kind, retry.Unavailable)
			Discreet(t, err.Error())
		})
	}
	t.Run("a server that never stops speaking is cut off", func(t *testing.T) {
		const ample = 64 << 20
		var heardOut atomic.Bool
		d := at(t, serve(t, func(c net.Conn) {
			if _, err := io.CopyN(c, endless{}, ample); err == nil {
				heardOut.Store(true)
			}
		}))
		is.New(t).Equal(retry.Classify(Send(t, d, Row(1))).Kind, retry.Unavailable)
		is.New(t).True(!heardOut.Load())
	})
	t.Run("bad settings are refused and not repeated", func(t *testing.T) {
		host := testport.Free(t)
		certs := NewCerts(t)
		for _, bad := range [][2]string{
			{""}, {"hush"}, {"hush:hush@" + host}, {url("ftp", host)}, {url(scheme, "")},
			{url(scheme, "127.0.0.1:hush")}, {url(scheme, "127.0.0.1:99999")}, {url(scheme, host) + "#hush"},
			{scheme + "://u:hush/hush@" + host + rest}, {scheme + "://u:hush%zz@" + host + rest},
			{url(scheme, host), certs.CAFile},
			{url(scheme+"s", host), certs.CAFile + ".missing"},
			{url(scheme+"s", host), certs.KeyFile},
		} {
			Rejected(t, func() (D, error) { return build(bad[0], bad[1]) })
		}
	})
	t.Run("its secrets hold the password and nothing short", func(t *testing.T) {
		is := is.New(t)
		secrets := at(t, testport.Free(t)).Secrets()
		is.True(strings.Contains(strings.Join(secrets, " "), Password))
		for _, s := range secrets {
			is.True(len(s) >= 12)
		}
	})
}

// Rejected checks that a constructor fails with a "bad ...:" that shows no secret.
func Rejected[D any](t *testing.T, build func() (D, error)) {
	t.Helper()
	_, err := build()
	if err == nil || !strings.HasPrefix(err.Error(), "bad ") {
		t.Fatalf("got %v, want the settings refused", err)
	}
	Discreet(t, err.Error())
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

// serve runs handle on each connection to a new loopback address.
func serve(t testing.TB, handle func(net.Conn)) string {
	l := listen(t)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				handle(c)
			}()
		}
	}()
	return l.Addr().String()
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	is.New(t).NoErr(err)
	return l
}
