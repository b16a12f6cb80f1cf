package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/internal/cli/input"
	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
)

type enqueueCmd struct {
	Operation string  `arg:"" optional:"" predictor:"operation" help:"A Paddle call such as customer.create, or an event of your own."`
	Payload   *string `arg:"" optional:"" name:"json" help:"The payload, @FILE, or - for standard input; {} by default."`

	File        string           `predictor:"file" placeholder:"PATH" help:"JSON Lines, or - for standard input: all rows or none. With no operation, each line is an object with the table's column names."`
	Key         *string          `placeholder:"KEY" help:"The idempotency key. A repeat with the same content gives the first row."`
	At          *string          `xor:"time" placeholder:"TIME" help:"Send no earlier than this; UTC unless it has an offset."`
	In          *config.Duration `xor:"time" placeholder:"DURATION" help:"Send no earlier than this long from now."`
	OrderingKey string           `placeholder:"KEY" help:"Rows that share it go out one at a time, in order."`
	Meta        string           `placeholder:"JSON" help:"Your own JSON, or @FILE. Hooks get it; it is never sent."`
	Wait        bool             `help:"Wait for a relay, and print the result. Exit 1 if the row fails."`
	Timeout     config.Period    `placeholder:"DURATION" help:"The longest to wait; no limit by default."`
	paddleNames
	jsonFlag
}

func (c *enqueueCmd) Validate() error {
	switch {
	case c.File == "" && c.Operation == "":
		return errors.New("give an operation, or --file")
	case c.File != "" && c.Payload != nil:
		return errors.New("give a payload or --file, not both")
	case c.File != "" && c.Key != nil:
		return errors.New("--key names one row; with --file, leave the operation out and give each line its idempotency_key")
	case c.Timeout != 0 && !c.Wait:
		return errors.New("--timeout needs --wait")
	}
	return nil
}

func (c *enqueueCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	d, err := c.fromFlags(box.Now())
	if err != nil {
		return err
	}
	if c.File != "" {
		return c.runFile(a, box, d)
	}
	if err := d.check(c.NoPaddle); err != nil {
		return err
	}
	ids, err := (&spool{last: []draft{d}}).commit(a.ctx, box)
	if err != nil {
		return err
	}
	if !c.Wait {
		return c.report(a, map[string]int64{"id": ids[0]}, "%d", ids[0])
	}
	return c.waitForOne(a, box, ids[0])
}

func (c *enqueueCmd) fromFlags(now time.Time) (d draft, err error) {
	d = draft{Operation: c.Operation, OrderingKey: c.OrderingKey, Payload: []byte("{}")}
	if c.Key != nil {
		// An empty one is likely an unset variable, and would let a repeat through.
		if d.Key = *c.Key; d.Key == "" {
			return d, check.Name("idempotency_key", d.Key)
		}
	}
	if c.In != nil {
		d.At = now.Add(time.Duration(*c.In))
	}
	if c.At != nil {
		if d.At, err = instant.Parse(*c.At); err != nil {
			return d, fmt.Errorf("--at: %w", err)
		}
	}
	if c.Meta != "" {
		if d.Meta, err = jsonArgument("meta", c.Meta, limit.Meta); err != nil {
			return d, err
		}
	}
	if c.Payload != nil {
		d.Payload, err = jsonArgument("payload", *c.Payload, limit.Payload)
	}
	return d, err
}

// jsonArgument returns the JSON that an argument is, or names as @FILE or as -.
func jsonArgument(column, arg string, most int) (data []byte, err error) {
	data = []byte(arg)
	if path, isFile := strings.CutPrefix(arg, "@"); isFile || arg == "-" {
		if data, err = input.File(path, most+len("\r\n")); err != nil {
			return nil, fmt.Errorf("read the %s: %w", column, err)
		}
		data = bytes.TrimSpace(data)
	}
	return data, check.JSON(column, data, most)
}

// draft is a row that is yet to be written.
type draft struct {
	Line                        int // of the file; 0 if there is none
	Operation, Key, OrderingKey string
	Payload, Meta               []byte
	At                          time.Time
}

// check refuses what the relay could never send. Which fields a body needs is for
// Paddle to say.
func (d draft) check(noPaddle bool) error {
	err := check.Name("operation", d.Operation)
	if err == nil && d.OrderingKey != "" {
		err = check.Name("ordering_key", d.OrderingKey)
	}
	if err = cmp.Or(err, check.Size("meta", len(d.Meta), limit.Meta)); err != nil {
		return err
	}
	op := operation.Find(d.Operation)
	if op == nil || noPaddle {
		return check.JSON("payload", d.Payload, limit.Payload)
	}
	body, err := operation.Decode(d.Payload)
	if err == nil {
		_, err = op.Split(body)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.Operation, err)
	}
	return nil
}

func (d draft) message() outbox.Message {
	m := outbox.Message{Operation: d.Operation, Key: d.Key, OrderingKey: d.OrderingKey, Payload: d.Payload, At: d.At}
	if len(d.Meta) > 0 {
		m.Meta = d.Meta
	}
	return m
}

// await calls each with every row, once it is delivered or has failed.
func (c *enqueueCmd) await(a *app, box *outbox.Outbox, ids []int64, each func(outbox.Row)) error {
	ctx := a.ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.Timeout))
		defer cancel()
	}
	for _, id := range ids {
		row, err := box.Wait(ctx, id)
		if _, failed := errors.AsType[*outbox.FailedError](err); err != nil && !failed {
			if d, unreadable := box.Inspect(a.ctx, id); ctx.Err() != nil && unreadable == nil {
				return fmt.Errorf("gave up waiting for row %d after %s; it stays in the outbox. %s %s", id, time.Duration(c.Timeout), d.Standing, d.Advice)
			}
			return fmt.Errorf("row %d is enqueued, but waiting for it failed: %w", id, err)
		}
		each(row)
	}
	return nil
}

func (c *enqueueCmd) waitForOne(a *app, box *outbox.Outbox, id int64) error {
	if a.notes.width > 0 {
		a.notes.say("Enqueued row %d; waiting for a relay.", id)
		a.notes.Flush()
	}
	row := outbox.Row{ID: id, Status: outbox.Pending}
	err := c.await(a, box, []int64{id}, func(r outbox.Row) { row = r })
	switch row.Status {
	case outbox.Failed:
		err = &outbox.FailedError{Row: row}
	case outbox.Pending:
		if now, err := box.Get(a.ctx, id); err == nil {
			row = now
		}
	}
	switch {
	case c.JSON:
		return errors.Join(err, a.out.json(row))
	case err == nil && len(row.Result) > 0:
		a.out.document(row.Result)
	case err == nil:
		a.out.say("Row %d is delivered.", id)
	}
	return err
}
