package lake

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxDepth stops a walk that a symbolic link has led in a circle.
const maxDepth = 32

// ReadTree reads a Hive-style folder tree: a version for each KEY=VALUE folder
// that holds data. Its uri is uriPrefix and the path below root, or else a file: URI.
func ReadTree(ctx context.Context, root, uriPrefix string) (*Source, error) {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	w := &treeWalker{hiveReader: newHiveReader(&Source{name: root}), root: filepath.ToSlash(absolute), uriPrefix: uriPrefix}
	// A root such as lake/date=2026-08-02 lends its keys to all below it.
	for above := w.root; isKeyed(path.Base(above)); above = path.Dir(above) {
		w.rootKeys = path.Join(path.Base(above), w.rootKeys)
	}
	found, err := w.walk(ctx, "", w.rootKeys != "")
	if err != nil {
		w.source.Close()
		return nil, err
	}
	if found.data != "" {
		w.stray.add(found.data)
	}
	w.finish()
	return w.source, nil
}

type treeWalker struct {
	*hiveReader
	root, rootKeys, uriPrefix string
}

// contents is what a folder holds, at any depth.
type contents struct {
	data       string // a data file that no KEY=VALUE folder within has claimed
	partitions bool   // any KEY=VALUE folder
}

func (w *treeWalker) walk(ctx context.Context, folder string, keyed bool) (found contents, err error) {
	if strings.Count(folder, "/") >= maxDepth {
		return found, fmt.Errorf("%s is past the limit of %d folders deep; does a link lead in a circle?", w.local(folder), maxDepth)
	}
	entries, err := os.ReadDir(w.local(folder))
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return found, err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		child := path.Join(folder, entry.Name())
		inner := contents{data: child}
		if w.isFolder(entry, child) {
			if inner, err = w.walk(ctx, child, isKeyed(entry.Name())); err != nil {
				return found, err
			}
		}
		found = contents{cmp.Or(found.data, inner.data), found.partitions || inner.partitions}
	}
	if !keyed {
		return found, nil
	}
	switch {
	case found.partitions && found.data != "":
		w.stray.add(found.data)
	case found.data != "":
		err = w.addFolder(record{folder: folder, uri: w.uri(folder)}, path.Join(w.rootKeys, folder))
	case !found.partitions:
		w.empty.add(path.Join(w.rootKeys, folder))
	}
	return contents{partitions: true}, err
}

func (w *treeWalker) local(name string) string { return filepath.FromSlash(path.Join(w.root, name)) }

// isFolder follows a symbolic link only where it is named like a partition.
func (w *treeWalker) isFolder(entry fs.DirEntry, name string) bool {
	if entry.Type()&fs.ModeSymlink == 0 || !isKeyed(entry.Name()) {
		return entry.IsDir()
	}
	target, err := os.Stat(w.local(name))
	return err != nil || target.IsDir() // a broken link is reported when it is read
}

func (w *treeWalker) uri(folder string) string {
	if w.uriPrefix != "" {
		return joinURI(w.uriPrefix, folder)
	}
	return (&url.URL{Scheme: "file", Path: path.Join("/", w.root, folder)}).String()
}
