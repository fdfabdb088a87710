// Command ledgerctl is the command line of a partition ledger.
package main

import (
	"os"

	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/program/gcpace"
)

func main() {
	gcpace.Start()
	os.Exit(cli.Main())
}
