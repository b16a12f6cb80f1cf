package cli

import (
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/outbox"
)

// spool keeps rows until all are read, so that a slow pipe never holds the write
// lock. One batch is in memory, and those before it are in a temporary file.
type spool struct {
	last    []draft
	size    int // of last's content
	file    *os.File
	encoder *gob.Encoder
	batches int // in file
}

const (
	spoolRows  = 4096
	spoolBytes = 4 << 20
)

func (s *spool) add(d draft) error {
	if len(s.last) == spoolRows || s.size >= spoolBytes {
		if err := s.spill(); err != nil {
			return fmt.Errorf("keep the rows in a temporary file: %w; set TMPDIR to a folder with room", err)
		}
	}
	s.last, s.size = append(s.last, d), s.size+len(d.Payload)+len(d.Meta)
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "literelay-"); err != nil {
			return err
		}
		// So that a kill leaves no payloads behind. Windows refuses, and waits for close.
		_ = os.Remove(s.file.Name())
		s.encoder = gob.NewEncoder(s.file)
	}
	err = s.encoder.Encode(s.last)
	s.last, s.size, s.batches = s.last[:0], 0, s.batches+1
	return err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// commit writes all the rows in one transaction, or none, and returns their ids.
func (s *spool) commit(ctx context.Context, box *outbox.Outbox) (ids []int64, err error) {
	var tx *sql.Tx
	if err := db.Patiently(ctx, func() (err error) { tx, err = box.DB().BeginTx(ctx, nil); return err }); err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after the commit
	ids = []int64{}
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for n := range s.batches + 1 {
		var batch []draft
		if n == s.batches {
			batch = s.last
		} else if err := decoder.Decode(&batch); err != nil {
			return nil, fmt.Errorf("read the temporary file: %w", err)
		}
		added, err := insert(ctx, box, tx, batch)
		if err != nil {
			return nil, err
		}
		ids = append(ids, added...)
	}
	return ids, db.Explain(tx.Commit())
}

func insert(ctx context.Context, box *outbox.Outbox, tx *sql.Tx, batch []draft) ([]int64, error) {
	messages := make([]outbox.Message, len(batch))
	for i, d := range batch {
		messages[i] = d.message()
	}
	ids, err := box.EnqueueMany(ctx, tx, messages)
	// To find the line, go again one by one. Only after a conflict: after a full
	// disk SQLite may have rolled back, and each row would then commit by itself.
	if errors.Is(err, outbox.ErrKeyConflict) && batch[0].Line > 0 {
		for i, m := range messages {
			if _, err := box.Enqueue(ctx, tx, m); err != nil {
				return nil, fmt.Errorf("line %d: %w", batch[i].Line, err)
			}
		}
	}
	return ids, err
}
