package instant

import (
	"testing"
	"time"

	"github.com/matryer/is"
)

var spellings = []string{
	"2027-01-31 09:30:00", "2027-01-31 09:30:00.000", "2027-01-31 09:30", "2027-01-31T09:30:00Z", "2027-01-31t09:30:00z",
	"2027-01-31T18:30:00+09:00", "2027-01-31 04:30:00-05", "2027-01-31 15:15:00 +0545 +0545", "2027-01-31 09:30:00 UTC",
	"2027-01-31 01:30:00 -0800 PST m=+0.000012", " 2027-01-31T09:30:00.000000+00:00\n",
	"1801387800", "1801387800.0", "1801387800000", "1.8013878e+12", "1801387800000000", "1801387800000000000", "2461436.8958333335",
}

func TestEverySpellingIsTheSameInstant(t *testing.T) {
	for _, s := range spellings {
		if got, err := Parse(s); err != nil || Format(got) != "2027-01-31 09:30:00.000" {
			t.Errorf("%q: %v, %v", s, got, err)
		}
	}
	got, err := Parse("2027-01-31")
	is.New(t).True(err == nil && got.Equal(time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)))
}

func TestWhatCouldMeanTwoThingsIsRefused(t *testing.T) {
	for _, s := range []string{"", "now", "01/02/2027", "2027-02-30", "2027-01-31 09:30:00 CST", "20270131", "20270131093000", "-1", "NaN", "Inf", "09:30"} {
		if got, err := Parse(s); err == nil {
			t.Errorf("%q was read as %v", s, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range spellings {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := Parse(s)
		if err != nil {
			if Stored(s) {
				t.Fatalf("%q counts as stored and cannot be read", s)
			}
			return
		}
		stored := Format(got)
		if again, err := Parse(stored); err != nil || !Stored(stored) || !again.Equal(got.Truncate(time.Millisecond)) {
			t.Fatalf("%q is stored as %q, which reads as %v, %v", s, stored, again, err)
		}
	})
}
