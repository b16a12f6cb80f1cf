package main

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	writerGap     = time.Second / 200
	writerCommits = 1000
)

// writes is what the application's writer met.
type writes struct {
	Took []float64 // ms, for each commit and each busy error
	Busy int
}

// writeSteadily is the application: it has nothing but SQLite's busy time-out.
func writeSteadily(ctx context.Context, j job) {
	db := connect(j.path())
	must(db.Exec(`CREATE TABLE orders (id INTEGER PRIMARY KEY, body TEXT NOT NULL)`))
	reply("ready")
	var w writes
	body := string(payload(0, payloadBytes))
	for tick := time.Tick(writerGap); len(w.Took) == 0 || ctx.Err() == nil; <-tick {
		start := time.Now()
		err := transact(db, func(tx *sql.Tx) error {
			_, err := tx.Exec(`INSERT INTO orders (body) VALUES (?)`, body)
			return err
		})
		w.Took = append(w.Took, ms(time.Since(start)))
		if e, ok := errors.AsType[*modernc.Error](err); ok && e.Code()&0xff == sqlite3.SQLITE_BUSY {
			w.Busy++
		} else {
			check(err)
		}
	}
	reply(w)
}

// beside runs work while the writer writes, and adds what it met to w.
func (w *writes) beside(j job, work func()) {
	writer := spawn(j, "writer")
	check(writer.read(new(string)))
	work()
	var more writes
	writer.finish(&more)
	w.Took, w.Busy = append(w.Took, more.Took...), w.Busy+more.Busy
}

func (w *writes) figures() []figure {
	return []figure{
		{"writer p50 ms", quantile(w.Took, 0.5)}, {writerP99, quantile(w.Took, 0.99)}, {"writer max ms", quantile(w.Took, 1)},
		{busyErrors, float64(w.Busy)}, {"writer commits", float64(len(w.Took) - w.Busy)},
	}
}

// measureBusy drains backlogs, each in a new file, until the writer has made its
// commits. A peer, which may starve the writer, stops once it has had time to.
func measureBusy(j job) []figure {
	var w writes
	want := scaled(writerCommits, j.Scale)
	enough := time.Duration(want) * writerGap
	if j.System == limit {
		w.beside(j, func() { time.Sleep(enough) })
		return w.figures()
	}
	var total span
	for dir := j.Dir; len(w.Took) < want && (j.System == us || total.took < enough); {
		j.Dir = must(os.MkdirTemp(dir, ""))
		q := openQueue(j)
		q.fill()
		w.beside(j, func() {
			s := q.drain()
			total = span{total.rows + s.rows, total.took + s.took, total.commits + s.commits}
		})
	}
	return append(total.figures(), w.figures()...)
}
