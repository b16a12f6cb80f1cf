package command

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/literelay/literelay/destination/internal/hide"
)

// ordinary variables are no secret and programs break without them, though a
// configuration may well mention one, as in "${HOME}/app.db".
var ordinary = []string{"HOME", "LANG", "LOGNAME", "PATH", "PWD", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "TZ", "USER", "USERPROFILE"}

// environment returns what a program in dir inherits, and the secret values
// that it does not. Names match in any case, as they do on Windows.
func environment(dir string, hidden []string) (env []string, private hide.List) {
	for _, entry := range (&exec.Cmd{Dir: dir}).Environ() {
		name, value, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name)
		named := slices.ContainsFunc(hidden, func(h string) bool { return strings.EqualFold(h, name) })
		switch {
		case named && !slices.Contains(ordinary, name),
			strings.HasPrefix(name, "PADDLE_API_KEY"),
			strings.HasPrefix(name, "PADDLE_WEBHOOK_SECRET"),
			strings.HasPrefix(name, "LITERELAY_WEBHOOK_SECRET"):
			private.Add(value)
		case !strings.HasPrefix(name, "LITERELAY_"):
			env = append(env, entry)
		}
	}
	return env, private
}
