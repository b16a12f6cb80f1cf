package redis

import (
	"cmp"
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/outbox"
)

// batchBytes closes a batch, so that a row waits behind little on a slow link.
const batchBytes = 1 << 20

type entry struct {
	ctx    context.Context
	row    outbox.Delivery
	answer chan error
}

// pump sends the rows that gathered during one round trip as the next pipeline.
// Redis then syncs its log once for all of them.
func (r *Destination) pump() {
	defer close(r.done)
	for {
		select {
		case first := <-r.queue:
			r.send(r.gather(first))
		case <-r.open.Done():
			return
		}
	}
}

func (r *Destination) gather(first *entry) []*entry {
	batch := []*entry{first}
	for size := len(first.row.Payload); size < batchBytes; {
		select {
		case e := <-r.queue:
			batch, size = append(batch, e), size+len(e.row.Payload)
		default:
			return batch
		}
	}
	return batch
}

func (r *Destination) send(batch []*entry) {
	ctx, cancel := context.WithDeadline(r.open, lastDeadline(batch))
	defer cancel()
	pipe := r.client.Pipeline()
	cmds := make([]*goredis.StringCmd, len(batch))
	for i, e := range batch {
		args := append(make([]any, 0, 13), "xadd", r.stream, "*")
		for name, value := range remote.Labels(e.row) {
			args = append(args, name, value)
		}
		cmds[i] = goredis.NewStringCmd(ctx, append(args, "payload", []byte(e.row.Payload))...)
		_ = pipe.Process(ctx, cmds[i]) // only queues it
	}
	_, err := pipe.Exec(ctx)
	for i, e := range batch {
		// Only an id is an acknowledgement: a command never sent has no error either.
		if cmds[i].Val() != "" {
			e.answer <- nil
		} else {
			e.answer <- cmp.Or(cmds[i].Err(), err, errors.New("the entry was given no id"))
		}
	}
}

// lastDeadline returns when no one will be waiting for the batch any more.
func lastDeadline(batch []*entry) (last time.Time) {
	for _, e := range batch {
		deadline, ok := e.ctx.Deadline()
		if !ok {
			// A dead connection must not hold up later batches for ever.
			deadline = time.Now().Add(time.Minute)
		}
		if deadline.After(last) {
			last = deadline
		}
	}
	return last
}
