package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxDepth stops a walk that a symbolic link has led in a circle.
	maxDepth = 32
	// localReaders is how many folders are read at once, which hides a network file system's latency.
	localReaders = 8
	// entriesPerRead bounds the memory that one large folder takes.
	entriesPerRead = 1024
)

// local is an absolute path, in the system's spelling.
type local string

func openLocal(folder string) (Store, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	return local(absolute), local(absolute).check()
}

func (l local) check() error {
	info, err := os.Stat(string(l))
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", string(l))
	}
	return err
}

// localPath undoes [local.URI], which puts a slash before a Windows drive.
func localPath(slashed string) string {
	if drive := strings.TrimPrefix(slashed, "/"); filepath.VolumeName(drive) != "" {
		slashed = drive
	}
	return filepath.FromSlash(slashed)
}

func (l local) URI() string {
	return "file://" + strings.TrimSuffix(path.Join("/", filepath.ToSlash(string(l))), "/")
}

func (l local) Now() time.Time { return time.Now() }

func (l local) Parent() Store {
	if parent := local(filepath.Dir(string(l))); parent != l {
		return parent
	}
	return nil
}

func (l local) file(name string) string { return filepath.Join(string(l), filepath.FromSlash(name)) }

func (l local) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(l.file(name))
}

func (l local) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(localReaders)
	w := &localWalk{root: l, ctx: ctx, group: group, visit: visit}
	group.Go(func() error { return w.start(prefix) })
	// A root that has gone, such as a lost mount, must not pass for an empty one.
	return cmp.Or(group.Wait(), l.check())
}

type localWalk struct {
	root  local
	ctx   context.Context
	group *errgroup.Group
	mutex sync.Mutex // held while visit runs
	visit func(Entry) error
}

func (w *localWalk) start(prefix string) error {
	folder, namePrefix := path.Split(prefix)
	if namePrefix != "" || folder == "" {
		return w.read(folder, namePrefix)
	}
	info, err := os.Stat(w.root.file(folder))
	if err != nil || !info.IsDir() {
		return unlessVanished(err)
	}
	return w.emit([]Entry{{Path: folder, Modified: info.ModTime()}})
}

// unlessVanished forgives a file or folder for being removed during the walk.
func unlessVanished(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (w *localWalk) read(folder, namePrefix string) error {
	if strings.Count(folder, "/") > maxDepth {
		return fmt.Errorf("%s is past the limit of %d folders deep; does a link lead in a circle?", w.root.file(folder), maxDepth)
	}
	dir, err := os.Open(w.root.file(folder))
	if err != nil {
		return unlessVanished(err)
	}
	defer func() { _ = dir.Close() }()
	for w.ctx.Err() == nil {
		infos, err := readInfos(dir, namePrefix)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return unlessVanished(err)
		}
		entries := make([]Entry, len(infos))
		for i, info := range infos {
			if entries[i], err = w.describe(folder+info.Name(), info); err != nil {
				return err
			}
		}
		if err := w.emit(entries); err != nil {
			return err
		}
	}
	return context.Cause(w.ctx)
}

// readInfos reads some more of a folder. It asks the details only of the names that are wanted.
func readInfos(dir *os.File, namePrefix string) (infos []fs.FileInfo, err error) {
	if namePrefix == "" {
		return dir.Readdir(entriesPerRead)
	}
	names, err := dir.Readdirnames(entriesPerRead)
	for _, name := range names {
		if !strings.HasPrefix(name, namePrefix) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(dir.Name(), name)); err == nil {
			infos = append(infos, info)
		} else if unlessVanished(err) != nil {
			return nil, err
		}
	}
	return infos, err
}

// describe follows a symbolic link to a folder only where the link is named like a partition.
func (w *localWalk) describe(name string, info fs.FileInfo) (Entry, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		keyed := strings.IndexByte(info.Name(), '=') > 0
		if target, err := os.Stat(w.root.file(name)); err != nil && keyed {
			return Entry{}, err
		} else if err == nil && (keyed || !target.IsDir()) {
			info = target
		}
	}
	if info.IsDir() {
		return Entry{Path: name + "/", Modified: info.ModTime()}, nil
	}
	return Entry{Path: name, Size: info.Size(), Modified: info.ModTime()}, nil
}

// emit visits entries, and then reads the folders among them.
func (w *localWalk) emit(entries []Entry) error {
	folders, err := w.visitAll(entries)
	for i := 0; i < len(folders) && err == nil; i++ {
		if !w.group.TryGo(func() error { return w.read(folders[i], "") }) {
			err = w.read(folders[i], "")
		}
	}
	return err
}

func (w *localWalk) visitAll(entries []Entry) (folders []string, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, entry := range entries {
		switch err := w.visit(entry); {
		case errors.Is(err, fs.SkipDir):
		case err != nil:
			return nil, err
		case strings.HasSuffix(entry.Path, "/"):
			folders = append(folders, entry.Path)
		}
	}
	return folders, nil
}
