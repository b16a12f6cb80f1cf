package paddleoutbox

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/limit"
)

// signature is a Paddle-Signature header.
type signature struct {
	stamp string // as it was signed
	at    time.Time
	sums  [][]byte
}

var errSignatureShape = errors.New("no signature: Paddle-Signature must look like ts=SECONDS;h1=HEX")

// parseSignature passes over parts that it does not know, so that Paddle can add
// a scheme beside h1.
func parseSignature(header string) (s signature, err error) {
	if len(header) > limit.Signature {
		return signature{}, errSignatureShape
	}
	for part := range strings.SplitSeq(header, ";") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "ts":
			seconds, err := strconv.ParseUint(value, 10, 36)
			if err != nil || s.stamp != "" {
				return signature{}, errSignatureShape
			}
			s.stamp, s.at = value, time.Unix(int64(seconds), 0)
		case "h1":
			if sum, err := hex.DecodeString(value); err == nil && len(sum) == sha256.Size {
				s.sums = append(s.sums, sum)
			}
		}
	}
	if s.stamp == "" || s.sums == nil {
		return signature{}, errSignatureShape
	}
	return s, nil
}

// signs reports whether any h1 was made from body with any of the secrets.
func (s signature) signs(body []byte, secrets []string) (ok bool) {
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(s.stamp + ":"))
		mac.Write(body)
		want := mac.Sum(nil)
		for _, sum := range s.sums {
			ok = hmac.Equal(sum, want) || ok
		}
	}
	return ok
}
