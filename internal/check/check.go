// Package check holds the rules for a row's columns. Enqueue applies them
// before the insert, and the relay to rows that were written in SQL.
package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/limit"
)

// Name checks an operation, an idempotency key or an ordering key. These travel
// in headers and environments, where a control character could start another.
func Name(column, s string) error {
	switch {
	case s == "":
		return fmt.Errorf("invalid %s: it is empty", column)
	case len(s) > limit.Name:
		return fmt.Errorf("invalid %s: it is longer than %d bytes", column, limit.Name)
	case !utf8.ValidString(s):
		return fmt.Errorf("invalid %s: it is not UTF-8 text", column)
	case strings.ContainsFunc(s, unicode.IsControl):
		return fmt.Errorf("invalid %s: it holds a control character", column)
	}
	return nil
}

// Size checks the length of a column.
func Size(column string, size, most int) error {
	if size > most {
		return fmt.Errorf("invalid %s: it has %d bytes, and the limit is %d", column, size, most)
	}
	return nil
}

// JSON checks that data is one JSON value within the limits.
func JSON(column string, data []byte, most int) error {
	if err := Size(column, len(data), most); err != nil {
		return err
	}
	if TooDeep(data) {
		return fmt.Errorf("invalid %s: it nests deeper than %d levels", column, limit.Depth)
	}
	if !utf8.Valid(data) {
		return fmt.Errorf("invalid %s: it is not UTF-8 text", column)
	}
	if gjson.ValidBytes(data) {
		return nil
	}
	// Only the slower parser says where.
	where := ""
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		where = fmt.Sprintf(" (%v, at byte %d)", e, e.Offset)
	}
	return fmt.Errorf("invalid %s: it is not JSON%s", column, where)
}

// TooDeep reports whether brackets and braces, outside double quotes, nest past the limit.
func TooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= limit.Depth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= limit.Depth; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > limit.Depth
}
