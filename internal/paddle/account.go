package paddle

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/literelay/literelay/internal/retry"
)

var environments = []struct{ name, prefix, host string }{
	{"live", "pdl_live_", "api.paddle.com"},
	{"sandbox", "pdl_sdbx_", "sandbox-api.paddle.com"},
}

// account is a key and where it is sent.
type account struct {
	key, base   string
	environment string // empty if neither the key nor the address tells
}

// keyring remembers every key that was used, so that all stay out of errors.
type keyring struct {
	mu   sync.Mutex
	seen []string
}

// Secrets returns every key that the client has used.
func (c *Client) Secrets() []string {
	c.keys.mu.Lock()
	defer c.keys.mu.Unlock()
	return slices.Clone(c.keys.seen)
}

// HasKey reports whether a key or a key file was given.
func (c *Client) HasKey() bool {
	return strings.TrimSpace(c.cfg.APIKey) != "" || c.cfg.APIKeyFile != ""
}

// Environment returns sandbox or live, or "" if the key and the address do not tell.
func (c *Client) Environment() (string, error) {
	a, err := c.account()
	return a.environment, err
}

func (c *Client) configure() error {
	if c.cfg.APIKey != "" && c.cfg.APIKeyFile != "" {
		return errors.New("both a Paddle key and a key file are set; keep one")
	}
	if c.cfg.URL != "" {
		u, err := url.Parse(c.cfg.URL)
		if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return errors.New("the Paddle URL must look like https://host, with no user, query or fragment")
		}
		if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
			return fmt.Errorf("the Paddle URL http://%s would carry the key unencrypted; use https, or a loopback address", u.Host)
		}
		c.base = u
	}
	if _, err := c.account(); err != nil && strings.TrimSpace(c.cfg.APIKey) != "" {
		return err // unlike a file, this key cannot be put right while we run
	}
	return nil
}

var keyShape = regexp.MustCompile(`^[!-~]{1,512}$`)

// account reads a key file on every call, so that a new key takes effect at once.
func (c *Client) account() (account, error) {
	a, err := c.readAccount()
	if err != nil {
		return a, retry.As(retry.Unauthorized, err)
	}
	return a, nil
}

func (c *Client) readAccount() (a account, err error) {
	if a.key, err = ReadSecret(c.cfg.APIKey, c.cfg.APIKeyFile); err != nil {
		return a, fmt.Errorf("no Paddle key: %w", err)
	}
	if a.key == "" {
		return a, errors.New("no Paddle key: set PADDLE_API_KEY, or put it in the file that PADDLE_API_KEY_FILE names")
	}
	if !keyShape.MatchString(a.key) {
		return a, errors.New("malformed Paddle key: it must be one word of ASCII; give only the key")
	}
	c.keys.mu.Lock()
	if !slices.Contains(c.keys.seen, a.key) {
		c.keys.seen = append(c.keys.seen, a.key)
	}
	c.keys.mu.Unlock()

	var byHost string
	for _, e := range environments {
		if strings.HasPrefix(a.key, e.prefix) {
			a.environment, a.base = e.name, "https://"+e.host
		}
		if c.base != nil && strings.EqualFold(c.base.Hostname(), e.host) {
			byHost = e.name
		}
	}
	switch {
	case c.base == nil && a.base == "":
		return a, errors.New("unknown Paddle key: it starts with neither pdl_live_ nor pdl_sdbx_, so give its address with --paddle-url")
	case byHost != "" && a.environment != "" && byHost != a.environment:
		return a, fmt.Errorf("wrong Paddle key: it is for %s, and the URL is for %s", a.environment, byHost)
	case c.base != nil:
		a.base, a.environment = strings.TrimRight(c.base.String(), "/"), cmp.Or(a.environment, byHost)
	}
	return a, nil
}

// ReadSecret returns value, or the text of file if one is named, as an editor
// may have saved it.
func ReadSecret(value, file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(value), nil
	}
	if strings.HasPrefix(file, "pdl_") {
		return "", errors.New("the name of the file looks like a key; give its path")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return strings.TrimSpace(string(data)), err
}

// SameEnvironment refuses a key that is not for the environment of the file.
func SameEnvironment(file, key string) error {
	if key == "" || file == key {
		return nil
	}
	return retry.As(retry.Unauthorized, fmt.Errorf("wrong Paddle environment: this file has spoken to %s, and the key is for %s; "+
		"use a key for %[1]s, or run `literelay switch-paddle %[2]s`", file, key))
}
