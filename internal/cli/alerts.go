package cli

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/literelay/literelay/alert"
	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

const alertVariable = "LITERELAY_ALERT_URL"

// receiver has a name of its own, because the database remembers by name what each
// was told, and two alerts may go to one host.
type receiver struct {
	destination
	label string
}

func (r receiver) String() string { return r.destination.String() + " (" + r.label + ")" }

// watchers returns one for each [[alert]], and one for the variable.
func (a *app) watchers(box *outbox.Outbox, log *slog.Logger) (all []*alert.Watcher, err error) {
	add := func(to receiver, backlog config.Period) error {
		w, err := alert.New(a.ctx, box, alert.Config{To: []outbox.Destination{to}, Backlog: time.Duration(backlog), Logger: log})
		all = append(all, w)
		return err
	}
	for i, section := range a.file.Alerts {
		label := config.Label("alert", i)
		to, err := a.fileDestination(section.Target)
		if err == nil {
			err = add(receiver{to, label}, section.BacklogAge)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", a.file.Path, label, err)
		}
	}
	if url := os.Getenv(alertVariable); url != "" {
		to, err := a.destination(config.Target{To: url})
		if err == nil {
			err = add(receiver{to, alertVariable}, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", alertVariable, err)
		}
	}
	return all, nil
}
