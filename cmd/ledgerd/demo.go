package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/demo"
	"github.com/partledger/partledger/internal/program/envflag"
	"github.com/partledger/partledger/internal/server/daemon"
)

// checkDemoFlags keeps the example out of a real ledger, and its own client able to connect.
func checkDemoFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		switch f.Name {
		case "data", "nats", "replay", "repair-from", "salvage", "tls-cert", "admin-token-file":
			err = fmt.Errorf("--demo runs a throwaway ledger of its own; leave out --%s and unset $%s", f.Name, envflag.Name(f.Name))
		}
	})
	return err
}

// serveDemo serves the example pipeline from a folder that it removes afterwards.
func serveDemo(ctx context.Context, config daemon.Config, stdout io.Writer) (err error) {
	if config.Data, err = os.MkdirTemp("", "partledger-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.Data)) }()
	d, err := start(ctx, config, stdout)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	c, err := client.New(client.Config{URLs: []string{d.URL}, Token: config.AdminToken})
	if err != nil {
		return err
	}
	defer c.Close()
	_, _ = fmt.Fprintf(stdout, "\nOpen %s to watch an example pipeline. Ctrl-C stops it and removes its data.\n", d.URL)
	return demo.Run(ctx, c)
}
