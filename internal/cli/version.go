package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	sqlite3 "modernc.org/sqlite/lib"
)

// A release sets these with -ldflags -X.
var version, commit string

type versionCmd struct{ jsonFlag }

func (c *versionCmd) Run(a *app) error {
	v := struct {
		Version  string `json:"version"`
		Commit   string `json:"commit"`
		SQLite   string `json:"sqlite"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version, commit, sqlite3.SQLITE_VERSION, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		v.Version = cmp.Or(v.Version, build.Main.Version)
		for _, s := range build.Settings {
			if s.Key == "vcs.revision" {
				v.Commit = cmp.Or(v.Commit, s.Value)
			}
		}
	}
	return c.report(a, v, "literelay %s (commit %.12s, SQLite %s, %s, %s)", v.Version, cmp.Or(v.Commit, "unknown"), v.SQLite, v.Go, v.Platform)
}
