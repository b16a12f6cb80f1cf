package check

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/limit"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestNestingIsCountedOutsideStrings(t *testing.T) {
	is := is.New(t)
	is.NoErr(JSON("payload", []byte(nested(limit.Depth)), limit.Payload))
	is.True(JSON("payload", []byte(nested(limit.Depth+1)), limit.Payload) != nil)
	is.NoErr(JSON("payload", []byte(`["\"`+strings.Repeat("[", 1000)+`"]`), limit.Payload))
	is.NoErr(JSON("payload", []byte(`[`+strings.Repeat("{},", 1000)+`1]`), limit.Payload))
}

func TestInputPastALimitIsRefusedWithNoCopyOfIt(t *testing.T) {
	for _, data := range [][]byte{[]byte(nested(limit.Payload / 2)), make([]byte, 16*limit.Payload)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := JSON("payload", data, limit.Payload)
		runtime.ReadMemStats(&after)
		is.New(t).True(err != nil && after.TotalAlloc-before.TotalAlloc < 1<<20)
	}
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a":[1,2.5e3,null]}`, `"\ud800"`, `01`, `{"a":1}x`, "\ufeff{}", ` true `, `[1,]`, "\"\t\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := JSON("payload", data, limit.Payload) == nil; !TooDeep(data) && got != (json.Valid(data) && utf8.Valid(data)) {
			t.Fatalf("%q: accepted is %v", data, got)
		}
	})
}
