// Package remote holds what the network destinations share: reading a URL
// without showing it, TLS settings, and the classing of network failures.
package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/literelay/literelay/destination/internal/hide"
)

// Address is a destination's URL, checked.
type Address struct {
	URL     *url.URL
	TLS     *tls.Config // nil for the plain scheme
	Private hide.List   // starts with the URL's password
}

// Parse reads a URL whose scheme is the given one, or that with an "s" for
// TLS. The certificates in caFile, if it is named, replace the system's.
// No error repeats any of raw.
func Parse(raw, scheme, caFile string) (*Address, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil:
		return nil, errors.New("bad URL: it cannot be read; check the port, and percent-encode any of / ? # % or a space in a password")
	case u.Scheme != scheme && u.Scheme != scheme+"s":
		return nil, fmt.Errorf("bad URL: it must start with %s:// or %[1]ss://", scheme)
	case u.Hostname() == "":
		return nil, errors.New("bad URL: it names no host")
	case strings.Contains(raw, "#"):
		return nil, errors.New("bad URL: what follows a # would not be sent; write it as %23")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("bad URL: the port must be from 1 to 65535")
	}
	a := &Address{URL: u}
	if password, ok := u.User.Password(); ok {
		_, escaped, _ := strings.Cut(u.User.String(), ":")
		a.Private.Add(password, escaped)
	}
	if u.Scheme == scheme {
		if caFile != "" {
			return nil, fmt.Errorf("bad CA file: %s:// does not use TLS; use %[1]ss://", scheme)
		}
		return a, nil
	}
	a.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("bad CA file: %w", err)
		}
		a.TLS.RootCAs = x509.NewCertPool()
		if !a.TLS.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF"))) {
			return nil, fmt.Errorf("bad CA file: %s holds no PEM certificate", caFile)
		}
	}
	return a, nil
}

// String returns the scheme and host, which is all of a URL that may be shown.
func (a *Address) String() string { return a.URL.Scheme + "://" + a.URL.Host }

// HostPort returns the address to dial.
func (a *Address) HostPort(defaultPort string) string {
	if a.URL.Port() != "" {
		return a.URL.Host
	}
	return net.JoinHostPort(a.URL.Hostname(), defaultPort)
}

// Options returns the query of a broker's URL, and refuses any option but the
// known ones.
func (a *Address) Options(known ...string) (url.Values, error) {
	// In user:12/ab@host the user and half the password would pass for a host.
	if a.URL.User == nil && strings.Contains(a.URL.EscapedPath()+a.URL.RawQuery, "@") {
		return nil, errors.New("bad URL: an @ follows the host; percent-encode it, and any / or ? in a password")
	}
	options, err := url.ParseQuery(a.URL.RawQuery)
	if err != nil {
		return nil, errors.New("bad URL: its options cannot be read; write ?name=value&name=value")
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("bad URL: it has an unknown option; %s:// takes only %s", a.URL.Scheme, strings.Join(known, ", "))
		}
		if len(options[name]) > 1 || options.Get(name) == "" {
			return nil, fmt.Errorf("bad URL: the option %s needs exactly one value", name)
		}
	}
	return options, nil
}
