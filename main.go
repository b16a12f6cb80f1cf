// Command literelay relays a transactional outbox in a SQLite file.
package main

import (
	"os"

	"github.com/literelay/literelay/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
