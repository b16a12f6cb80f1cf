package outbox

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// archive writes every prunable row to a new file, and returns their ids once the
// file would survive a power cut.
func (o *Outbox) archive(ctx context.Context, p Pruning) (ids idRuns, err error) {
	file, err := os.OpenFile(p.Archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("the archive %s exists, and is never overwritten; name a new file", p.Archive)
	}
	if err != nil {
		return nil, fmt.Errorf("create the archive: %w", err)
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	lines := json.NewEncoder(zipped)
	lines.SetEscapeHTML(false)
	err = o.eachPrunable(ctx, p.Before, func(batch []int64) error {
		records, err := o.store.Whole(batch)
		for i := 0; i < len(records) && err == nil; i++ {
			ids, err = ids.add(records[i].ID), lines.Encode(rowOf(&records[i]))
		}
		return err
	})
	if err = errors.Join(err, zipped.Close(), file.Sync(), file.Close(), syncFolder(p.Archive)); err != nil {
		_ = os.Remove(p.Archive) // it is ours, and not whole
		return nil, fmt.Errorf("write the archive (nothing was deleted): %w", err)
	}
	return ids, nil
}

// syncFolder makes a new file's name durable. Windows needs and allows no such step.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// idRuns is a set of rising ids, as runs of neighbours.
type idRuns [][2]int64

func (r idRuns) add(id int64) idRuns {
	if n := len(r); n > 0 && r[n-1][1] == id-1 {
		r[n-1][1] = id
		return r
	}
	return append(r, [2]int64{id, id})
}

// only returns those of ids that are in the set.
func (r idRuns) only(ids []int64) []int64 {
	return slices.DeleteFunc(ids, func(id int64) bool {
		_, found := slices.BinarySearchFunc(r, id, func(run [2]int64, id int64) int {
			switch {
			case run[1] < id:
				return -1
			case run[0] > id:
				return 1
			}
			return 0
		})
		return !found
	})
}
