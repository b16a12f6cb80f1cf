package paddletest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// An object is decoded JSON. Its numbers are json.Number, so none is rounded.
type object = map[string]any

func decode(raw []byte) (object, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return object{}, nil
	}
	var o object
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	if !json.Valid(raw) || d.Decode(&o) != nil {
		return nil, errors.New("the body is not a JSON object")
	}
	return o, nil
}

// encode is for values built from decoded JSON and literals, which always marshal.
func encode(v any) []byte { return must(json.Marshal(v)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("paddletest: %w", err))
	}
	return v
}

// The accessors below give the zero value for a missing field or another type.

func str(v any) string { s, _ := v.(string); return s }

func obj(v any) object { o, _ := v.(object); return o }

func arr(v any) []any { a, _ := v.([]any); return a }

// num reads a whole number, or one of Paddle's amounts, which are strings.
func num(v any) int64 { n, _ := strconv.ParseInt(fmt.Sprint(v), 10, 64); return n }

func amount(n int64) string { return strconv.FormatInt(n, 10) }

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999Z") }

func instant(v any) time.Time { t, _ := time.Parse(time.RFC3339, str(v)); return t }
