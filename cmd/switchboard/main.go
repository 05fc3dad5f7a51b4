// Switchboard turns webhooks into durable work for AI agents.
package main

import (
	"os"

	"github.com/switchboard/switchboard/internal/app/cli"
)

func main() { os.Exit(cli.Main()) }
