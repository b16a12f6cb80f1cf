package paddleoutbox

import (
	"bytes"
	"encoding/json"
)

// Optional is a field that can be absent, null or set. The zero value is absent:
// it is not sent, and Paddle keeps what it has.
type Optional[T any] struct {
	value   *T
	present bool
}

// Set returns a field that is sent as v, even if v is false, 0 or "".
func Set[T any](v T) Optional[T] { return Optional[T]{value: &v, present: true} }

// Null returns a field that is sent as null, which clears it in Paddle.
func Null[T any]() Optional[T] { return Optional[T]{present: true} }

// IsZero reports whether the field is absent.
func (o Optional[T]) IsZero() bool { return !o.present }

// MarshalJSON writes the value or null. The omitzero tag leaves out an absent field.
func (o Optional[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.value) }

// UnmarshalJSON keeps null apart from absent, and the digits of numbers in custom data.
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	*o = Null[T]()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(&o.value)
}
