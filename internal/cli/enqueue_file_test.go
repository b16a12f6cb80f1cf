package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func FuzzALineIsReadAsTheStandardLibraryReadsIt(f *testing.F) {
	f.Add(`{"operation":"a.b","payload":{"n":1.10},"idempotency_key":"k\u00e9","ordering_key":7}`)
	f.Add(` {"payload":[1, 2],"meta":"m","operation":"a","next_attempt_at":"2030-01-02 03:04"} `)
	f.Add(`{"operation":"customer.create","payload":{"email":"a@example.com"},"meta":null}`)
	f.Add(`{"operation":"a","oper\u0061tion":"b"}`)
	f.Add(`{"operation":"a","idempotency_key":"\ud800x"}`)
	f.Add(`[{"operation":"a"}]`)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "\n") || strings.Contains(line, "\uFEFF") {
			t.Skip()
		}
		is := is.New(t)
		read := func(file string) (rows []draft, err error) {
			err = new(enqueueCmd).readLines(strings.NewReader(file), draft{Payload: []byte("{}")}, func(d draft) error {
				rows = append(rows, d)
				return nil
			})
			return rows, err
		}
		rows, err := read("\n" + line)
		saved, errSaved := read("\uFEFF\r\n" + line + "\r\n\r\n")
		is.Equal(saved, rows)
		is.Equal(errSaved, err)
		if err != nil {
			is.True(strings.HasPrefix(err.Error(), "line 2: "))
		}
		if len(rows) == 0 {
			return
		}

		var columns map[string]json.RawMessage
		is.NoErr(json.Unmarshal([]byte(strings.TrimSpace(line)), &columns))
		d := rows[0]
		for column, got := range map[string]string{
			"operation": d.Operation, "idempotency_key": d.Key, "ordering_key": d.OrderingKey, "payload": string(d.Payload), "meta": string(d.Meta),
		} {
			want := string(columns[column])
			if want == "" || want == "null" {
				continue
			}
			if column != "payload" && column != "meta" && want[0] == '"' {
				is.NoErr(json.Unmarshal(columns[column], &want))
			}
			is.Equal(got, want)
		}
	})
}
