package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

// outputFile is where a verb saves bytes: a path, or "-" for stdout.
type outputFile struct {
	path  string
	force bool
}

func (o *outputFile) addForce(command *cobra.Command) {
	command.Flags().BoolVar(&o.force, "force", false, "replace the file if it exists")
}

func (o outputFile) isStdout() bool { return o.path == "-" }

// save gives the file its name only once fill has succeeded and the bytes are on disk.
func (a *app) save(o outputFile, permissions fs.FileMode, fill func(io.Writer) error) error {
	if o.isStdout() {
		return fill(a.stdout)
	}
	if err := o.checkFree(); err != nil {
		return err
	}
	partial := filepath.Join(filepath.Dir(o.path), ".partial-"+events.NewID())
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(partial) }() // gone already after a rename
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close(), o.checkFree()); err != nil {
		return err
	}
	return os.Rename(partial, o.path)
}

func (o outputFile) checkFree() error {
	switch info, err := os.Stat(o.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a folder or device; name a file, or - for stdout", o.path)
	case !o.force:
		return fmt.Errorf("%s exists; choose another name, or replace it with --force", o.path)
	}
	return nil
}
