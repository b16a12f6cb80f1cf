package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

const (
	// TokenVariable is the environment variable that holds the token.
	TokenVariable = "LITERELAY_DASHBOARD_TOKEN"
	// AnyPort is a free port on loopback.
	AnyPort = "127.0.0.1:0"
)

// Server is a dashboard on a listener of its own.
type Server struct {
	http     *http.Server
	at       posting
	stopped  chan struct{}
	withdraw func()
}

// Listen serves the dashboard at addr, in the background, until [Server.Close].
// If cfg has no Token, it makes one.
func Listen(addr string, box *outbox.Outbox, cfg Config) (*Server, error) {
	s := &Server{stopped: make(chan struct{}), withdraw: func() {}}
	if cfg.Token == "" {
		cfg.Token = rand.Text()
		s.at.Token = cfg.Token
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.Default()
	}
	handler, err := New(box, cfg)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serve the dashboard: %w; give a free HOST:PORT, such as 127.0.0.1:8080", err)
	}
	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1) // a browser cannot open "every address"
	}
	s.at.Address = bound.String()
	s.http = &http.Server{
		Handler: handler, MaxHeaderBytes: limit.DashboardRequest, ErrorLog: slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
	}
	go func() {
		defer close(s.stopped)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			cfg.Logger.Error("the dashboard stopped", "error", err)
		}
	}()
	return s, nil
}

// URL is the dashboard's address. It holds no secret, and may be logged.
func (s *Server) URL() string { return posting{Address: s.at.Address}.link() }

// Link is the address to print for a person. It holds the token if [Listen] made
// it. A token that the owner chose is never printed: the page asks for it.
func (s *Server) Link() string { return s.at.link() }

// Close removes what [Server.Publish] wrote, gives requests two seconds to finish
// and stops the server.
func (s *Server) Close() error {
	s.withdraw()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx) // Close ends whatever is left
	err := s.http.Close()
	<-s.stopped
	return err
}

// posting is how to reach a dashboard.
type posting struct {
	Address string `json:"address"`
	Token   string `json:"token,omitempty"`
}

func (p posting) link() string {
	link := url.URL{Scheme: "http", Host: p.Address, Path: "/"}
	if p.Token != "" {
		link.RawQuery = url.Values{"token": {p.Token}}.Encode()
	}
	return link.String()
}
