// Package signing is what the two ends of a webhook agree on: Standard Webhooks
// signatures under several secrets, and the headers that describe a row.
//
// Most programs want package webhook to send and package consumer to receive.
package signing

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// The headers of a webhook. The signature covers the id, the timestamp and the
// body.
const (
	HeaderID          = "Webhook-Id"
	HeaderTimestamp   = "Webhook-Timestamp"
	HeaderSignature   = "Webhook-Signature"
	HeaderOperation   = "Outbox-Operation"
	HeaderOrderingKey = "Outbox-Ordering-Key"
	HeaderAttempt     = "Outbox-Attempt"
)

// Keys signs and verifies under each of its secrets.
type Keys struct {
	keys []*standardwebhooks.Webhook
}

// New reads secrets, each "whsec_" and then base64. Any other text is refused,
// since receivers would not agree on which bytes it stands for.
func New(secrets []string) (Keys, error) {
	var k Keys
	for i, secret := range secrets {
		secret = strings.TrimSpace(secret)
		key, err := standardwebhooks.NewWebhook(secret)
		if err != nil || !strings.HasPrefix(secret, "whsec_") {
			return Keys{}, fmt.Errorf(`bad secret: secret %d must be "whsec_" and then base64; make one with: echo "whsec_$(openssl rand -base64 32)"`, i+1)
		}
		k.keys = append(k.keys, key)
	}
	return k, nil
}

// Sign returns the value of [HeaderSignature]: a signature for each secret.
func (k Keys) Sign(id string, at time.Time, body []byte) (string, error) {
	signatures := make([]string, len(k.keys))
	for i, key := range k.keys {
		var err error
		if signatures[i], err = key.Sign(id, at, body); err != nil {
			return "", err
		}
	}
	return strings.Join(signatures, " "), nil
}

// Verify returns nil if body was signed under one of the secrets, within five
// minutes of now. With no secrets it accepts nothing.
func (k Keys) Verify(body []byte, header http.Header) error {
	err := errors.New("no secret to verify with")
	for _, key := range k.keys {
		if err = key.Verify(body, header); err == nil {
			break
		}
	}
	return err
}

// Escape makes a key or an operation fit to be a header's value, and
// url.PathUnescape undoes it. It percent-encodes what HTTP would trim or what
// servers decode in different ways, either of which would break the signature:
// bytes outside printable ASCII and a space at either end. It encodes "%" too,
// so that two keys never become one.
func Escape(s string) string {
	var out []byte
	for i := range len(s) {
		c := s[i]
		if c < ' ' || c > '~' || c == '%' || c == ' ' && (i == 0 || i == len(s)-1) {
			if out == nil {
				out = []byte(s[:i])
			}
			out = fmt.Appendf(out, "%%%02X", c)
		} else if out != nil {
			out = append(out, c)
		}
	}
	if out == nil {
		return s
	}
	return string(out)
}
