// Command ledgerctl is the command line of a partition ledger.
package main

import (
	"os"

	"github.com/partledger/partledger/internal/cli"
)

func main() { os.Exit(cli.Main()) }
