package cli

import (
	"os"

	"github.com/literelay/literelay/internal/demo"
)

type demoCmd struct {
	Serve  bool    `help:"Keep the shop trading and serve the dashboard, until Ctrl-C."`
	Listen address `placeholder:"ADDR" help:"The dashboard's address; by default, a free port on loopback."`
}

func (c *demoCmd) Run(a *app) error {
	if c.Listen != "" && !c.Serve {
		return usageError("--listen needs --serve")
	}
	a.finishOnSignal(nil) // so that its temporary files are removed
	return demo.Run(a.ctx, os.Stdout, demo.Options{Serve: c.Serve, Listen: string(c.Listen)})
}
