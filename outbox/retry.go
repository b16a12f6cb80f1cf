package outbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/literelay/literelay/internal/db"
)

// Selection is what a retry would take.
type Selection struct {
	Rows    []Row     `json:"rows"` // the oldest first
	LeftOut []LeftOut `json:"left_out"`
}

// LeftOut is a row that was asked for, or that matched, and is not to be retried.
type LeftOut struct {
	ID     int64  `json:"id"`
	Reason string `json:"reason"`
}

// Retryable returns the failed rows that match f, for [Outbox.Retry]; a Limit
// takes the oldest. Unless f names them by id, it leaves out discarded rows and
// rows that a later one with their ordering key has overtaken, since an old "5
// seats" must not replace today's 9. It changes no row.
func (o *Outbox) Retryable(ctx context.Context, f Filter) (Selection, error) {
	s := Selection{Rows: []Row{}, LeftOut: []LeftOut{}}
	if err := f.check(); err != nil {
		return s, err
	}
	if err := o.store.CatchUp(ctx); err != nil {
		return s, db.Explain(err)
	}
	err := db.Patiently(ctx, func() error {
		ids, unmatched, err := o.candidates(f)
		if err != nil {
			return err
		}
		s.Rows, s.LeftOut = make([]Row, 0, min(len(ids), cmp.Or(f.Limit, len(ids)))), unmatched
		return o.pick(&s, ids, len(f.IDs) > 0)
	})
	return s, err
}

// candidates returns the rows to consider, the oldest first, and the ids in f
// that give none.
func (o *Outbox) candidates(f Filter) (ids []int64, unmatched []LeftOut, err error) {
	statuses := []string{f.Status}
	if f.Status == "" && len(f.IDs) == 0 {
		statuses = []string{Failed, Discarded}
	}
	f.Limit = 0
	for _, f.Status = range statuses {
		found, err := o.store.Find(db.Filter(f))
		if err != nil {
			return nil, nil, err
		}
		ids = append(ids, found...)
	}
	slices.Sort(ids)
	ids, unmatched = slices.Compact(ids), []LeftOut{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(f.IDs))) {
		if _, found := slices.BinarySearch(ids, id); found {
			continue
		}
		other, err := o.store.Records([]int64{id})
		if err != nil {
			return nil, nil, err
		}
		why := "there is no such row"
		if len(other) > 0 {
			why = "it does not match the other filters"
		}
		unmatched = append(unmatched, LeftOut{id, why})
	}
	return ids, unmatched, nil
}

// pick reads rows into s, a few at a time, until s.Rows is full.
func (o *Outbox) pick(s *Selection, ids []int64, named bool) error {
	for part := range slices.Chunk(ids, 256) {
		records, err := o.store.Records(part)
		if err != nil {
			return err
		}
		for i := range records {
			if len(s.Rows) == cap(s.Rows) {
				return nil
			}
			c := &records[i]
			why, err := whyNotRetry(o.store.Reader, c, named)
			if err != nil {
				return err
			}
			if why != "" {
				s.LeftOut = append(s.LeftOut, LeftOut{c.ID, why})
				continue
			}
			row := rowOf(c)
			row.named = named
			s.Rows = append(s.Rows, row)
		}
	}
	return nil
}

func whyNotRetry(from db.Reader, c *db.Record, named bool) (string, error) {
	switch {
	case c.Status != Failed:
		return "it is " + c.Status + ", not failed", nil
	case named:
		return "", nil
	case !c.DiscardedAt.IsZero():
		return "it was discarded; only a retry by id sends it", nil
	}
	overtaken, err := from.Overtaken(c)
	if overtaken {
		return "it was overtaken by a later row with its ordering key; only a retry by id sends it", err
	}
	return "", err
}

// Retry makes rows from [Outbox.Retryable] pending and due, with no attempts, and
// returns the ids of those that it reset. It passes over a row that has changed
// since it was selected.
//
// A row keeps its history. One that may have reached Paddle is looked up before it
// is sent; only [Outbox.Resend] overrides that.
func (o *Outbox) Retry(ctx context.Context, rows []Row) (reset []int64, err error) {
	reset = []int64{}
	for len(rows) > 0 {
		part := rows[:min(len(rows), o.store.Batch())]
		var ids []int64
		err := o.write(ctx, func(tx *db.Tx) (err error) {
			tx.Full()
			if ids, err = stillRetryable(tx, part); err != nil {
				return err
			}
			return tx.Retry(ids)
		})
		if err != nil {
			return reset, err
		}
		reset, rows = append(reset, ids...), rows[len(part):]
	}
	return reset, nil
}

func stillRetryable(tx *db.Tx, rows []Row) (still []int64, err error) {
	ids, shown := make([]int64, len(rows)), make(map[int64]*Row, len(rows))
	for i := range rows {
		ids[i], shown[rows[i].ID] = rows[i].ID, &rows[i]
	}
	records, err := tx.Records(ids)
	if err != nil {
		return nil, err
	}
	for i := range records {
		c := &records[i]
		was := shown[c.ID]
		why, err := whyNotRetry(tx.Reader, c, was.named)
		if err != nil {
			return nil, err
		}
		if why == "" && c.Revision == was.revision && c.DiscardedAt.Equal(was.DiscardedAt) {
			still = append(still, c.ID)
		}
	}
	return still, nil
}
