package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/cli/input"
	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

type enqueued struct {
	IDs    []int64 `json:"ids"`
	Failed []int64 `json:"failed,omitzero"` // with --wait
}

func (c *enqueueCmd) runFile(a *app, box *outbox.Outbox, defaults draft) error {
	file, err := input.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	var rows spool
	defer rows.close()
	var done enqueued
	if err = c.readLines(file, defaults, rows.add); err == nil {
		done.IDs, err = rows.commit(a.ctx, box)
	}
	if err != nil {
		name := c.File
		if name == "-" {
			name = "standard input"
		}
		return fmt.Errorf("nothing was enqueued: %s: %w", name, err)
	}
	if !c.Wait {
		return c.report(a, done, "Enqueued %s.", rowCount(len(done.IDs)))
	}
	done.Failed = []int64{}
	delivered := 0
	err = c.await(a, box, done.IDs, func(r outbox.Row) {
		if r.Status == outbox.Failed {
			done.Failed = append(done.Failed, r.ID)
		} else {
			delivered++
		}
	})
	if len(done.Failed) > 0 {
		err = errors.Join(err, fmt.Errorf("%s failed; run `literelay show %d` for the first", rowCount(len(done.Failed)), done.Failed[0]))
	}
	return errors.Join(err, c.report(a, done, "Enqueued %s: %d delivered, %d failed.", rowCount(len(done.IDs)), delivered, len(done.Failed)))
}

func (c *enqueueCmd) readLines(file io.Reader, defaults draft, add func(draft) error) error {
	lines := bufio.NewScanner(input.Text(file))
	lines.Buffer(make([]byte, 64<<10), limit.Line)
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined have a byte order mark where each began.
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		d, err := c.parseLine(bytes.Clone(text), defaults)
		if err != nil {
			return fmt.Errorf("line %d: %w%s", number, err, lineHint(text))
		}
		d.Line = number
		if err := add(d); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is too long; the limit of a payload is %d bytes", number, limit.Payload)
	}
	return lines.Err()
}

func lineHint(text []byte) string {
	switch {
	case !utf8.Valid(text), bytes.IndexByte(text, 0) >= 0:
		return "; save the file as UTF-8"
	case text[0] == '[':
		return "; if the file is one JSON array, turn it into lines with jq -c '.[]'"
	case !json.Valid(text): // gjson's check recurses, however deep the line is
		return "; each line must be one whole JSON value, and end with LF or CRLF"
	}
	return ""
}

func (c *enqueueCmd) parseLine(text []byte, d draft) (draft, error) {
	if c.Operation != "" {
		d.Payload = text
	} else if err := d.unwrap(text); err != nil {
		return d, err
	}
	return d, d.check(c.NoPaddle)
}

var columns = []string{"operation", "payload", "idempotency_key", "ordering_key", "next_attempt_at", "meta"}

// unwrap reads a line that has the table's column names. A null is as if absent.
func (d *draft) unwrap(text []byte) (err error) {
	if err := check.JSON("line", text, limit.Line); err != nil {
		return err
	}
	line := gjson.ParseBytes(text)
	if !line.IsObject() || !line.Get("operation").Exists() {
		return errors.New(`it has no "operation"; if each line is a payload, name the operation on the command line`)
	}
	seen := map[string]bool{}
	line.ForEach(func(key, value gjson.Result) bool {
		if seen[key.Str] {
			err = fmt.Errorf("%s is given twice", key.Str)
		} else {
			seen[key.Str], err = true, d.set(key.Str, value)
		}
		return err == nil
	})
	return err
}

func (d *draft) set(column string, value gjson.Result) (err error) {
	text := value.Str
	if value.Type == gjson.Number {
		text = value.Raw
	}
	switch {
	case !slices.Contains(columns, column):
		return input.UnknownKey(column, columns)
	case value.Type == gjson.Null:
	case column == "payload":
		d.Payload = []byte(value.Raw)
	case column == "meta":
		d.Meta = []byte(value.Raw)
	case value.Type != gjson.String && value.Type != gjson.Number:
		return fmt.Errorf("invalid %s: it must be text", column)
	case column == "operation":
		d.Operation = text
	case column == "ordering_key":
		d.OrderingKey = text
	case column == "idempotency_key":
		d.Key, err = text, check.Name(column, text)
	default:
		if d.At, err = instant.Parse(text); err != nil {
			return fmt.Errorf("invalid %s: %w", column, err)
		}
	}
	return err
}
