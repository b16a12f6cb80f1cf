package operation

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

const tokenField = "outbox_token"

// Token returns a row's token. It reveals nothing of the key, survives a restore
// and differs between installs.
func Token(install, key string) string {
	mac := hmac.New(sha256.New, []byte(install))
	mac.Write([]byte(key))
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

func reasonSuffix(token string) string { return " [outbox:" + token + "]" }

// Mark puts the token in the body. With no token it only checks that it could.
func (c *Call) Mark(token string) error {
	switch c.Marker {
	case InCustomData:
		return markCustomData(c.Body, token)
	case InReason:
		reason, _ := c.Body["reason"].(string)
		if strings.TrimSpace(reason) == "" {
			return errors.New(c.Name + " needs reason, as text")
		}
		if token != "" {
			c.Body["reason"] = reason + reasonSuffix(token)
		}
	case InPrices:
		items, _ := c.Body["items"].([]any)
		for _, item := range items {
			object, _ := item.(Object)
			if price, inline := object["price"].(Object); inline {
				if err := markCustomData(price, token); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func markCustomData(in Object, token string) error {
	data, isObject := in["custom_data"].(Object)
	// PHP encodes an empty map as [].
	if list, isList := in["custom_data"].([]any); in["custom_data"] == nil || isList && len(list) == 0 {
		data, isObject = Object{}, true
	}
	if !isObject {
		return errors.New("custom_data must be a JSON object")
	}
	if token != "" {
		data[tokenField], in["custom_data"] = token, data
	}
	return nil
}

// TokenOf returns the token that an entity from Paddle carries, or "".
func (m Marker) TokenOf(entity gjson.Result) string {
	if m != InReason {
		return entity.Get("custom_data." + tokenField).Str
	}
	_, rest, _ := strings.CutLast(entity.Get("reason").Str, " [outbox:")
	if token, closed := strings.CutSuffix(rest, "]"); closed {
		return token
	}
	return ""
}
