package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/literelay/literelay/internal/presence"
)

// board is the stem of the side files that say where dashboards are. Each has a
// posting, and a lock that tells whether its process is alive.
type board string

func boardOf(database string) (board, error) {
	path, err := filepath.EvalSymlinks(database)
	return board(path + "-dashboard"), err
}

func (b board) locks() presence.Beside { return presence.Beside(b) }

func (b board) path(id int64) string { return fmt.Sprintf("%s-%016x", string(b), id) }

func (b board) ids() (ids []int64) {
	entries, _ := os.ReadDir(filepath.Dir(string(b))) // what cannot be listed is not published
	for _, entry := range entries {
		hex, ours := strings.CutPrefix(entry.Name(), filepath.Base(string(b))+"-")
		if id, err := strconv.ParseInt(hex, 16, 64); ours && err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Publish writes the server's address, and its token if it made one, to a file of
// mode 0600 beside the database, for [Published]. It also removes the files that
// killed relays left. Call it once.
func (s *Server) Publish(database string) error {
	b, err := boardOf(database)
	if err != nil {
		return fmt.Errorf("publish the dashboard's address: %w", err)
	}
	for _, id := range b.ids() {
		if !b.locks().Alive(id) {
			_ = os.Remove(b.path(id)) // one that stays is passed over
			b.locks().Remove(id)
		}
	}
	// The lock comes first, so that no other process takes the posting for a dead one's.
	id := rand.Int64()
	leave, err := b.locks().Enter(id)
	if err != nil {
		return fmt.Errorf("publish the dashboard's address: %w", err)
	}
	s.withdraw = sync.OnceFunc(func() {
		_ = os.Remove(b.path(id))
		leave()
	})
	file, err := os.OpenFile(b.path(id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(s.at), file.Close())
	}
	if err != nil {
		s.withdraw()
		return fmt.Errorf("publish the dashboard's address: %w", err)
	}
	return nil
}

// Published returns the [Server.Link] of a live relay on the database, if there is
// one whose file this user may read. It writes nothing.
func Published(database string) (link string, ok bool) {
	b, err := boardOf(database)
	if err != nil {
		return "", false
	}
	for _, id := range b.ids() {
		var p posting
		if data, err := os.ReadFile(b.path(id)); err == nil && json.Unmarshal(data, &p) == nil && b.locks().Alive(id) {
			return p.link(), true
		}
	}
	return "", false
}
