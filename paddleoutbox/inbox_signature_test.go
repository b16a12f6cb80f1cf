package paddleoutbox

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/paddletest"
)

func FuzzOnlyATrueSignaturePasses(f *testing.F) {
	body, at := []byte(`{"a":1}`), time.Unix(1700000000, 0)
	good := paddletest.Sign("secret", at, body)
	_, sum, _ := strings.Cut(good, "h1=")
	for _, seed := range []string{
		good, good + ";h1=00", " " + good + " ;h2=x", "h1=" + sum + ";ts=1700000000", good + ";ts=1", "ts=1;h1=" + sum,
		"", ";", "=", "ts=;h1=", "ts=-1;h1=" + sum, "ts=99999999999999999999;h1=" + sum, "ts=1700000000;h1=" + sum[:62], "ts=\xff\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		is := is.New(t)
		s, err := parseSignature(header)
		var holdsSum bool
		for _, h1 := range s.sums {
			holdsSum = holdsSum || hex.EncodeToString(h1) == sum
		}
		is.Equal(err == nil, len(s.sums) > 0)
		is.Equal(s.signs(body, []string{"secret"}), holdsSum && s.stamp == "1700000000")
		is.True(!s.signs(body, []string{"another"}))
		is.True(header != good || s.at.Equal(at))
	})
}
