package iceberg

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/cli/lake/store"
)

const (
	metadataFolder   = "metadata/"
	maxFormatVersion = 3
)

// metadata is the part of a table's metadata file that says what is live.
type metadata struct {
	FormatVersion     int             `json:"format-version"`
	UUID              string          `json:"table-uuid"`
	Location          string          `json:"location"`
	LastUpdated       int64           `json:"last-updated-ms"`
	CurrentSnapshotID *int64          `json:"current-snapshot-id"`
	Snapshots         []*snapshot     `json:"snapshots"`
	Schemas           []schema        `json:"schemas"`
	Specs             []partitionSpec `json:"partition-specs"`
	DefaultSpecID     int             `json:"default-spec-id"`
	EncryptionKeys    []struct{}      `json:"encryption-keys"`
	// Format version 1 may have only these.
	Schema schema           `json:"schema"`
	Spec   []partitionField `json:"partition-spec"`
}

type snapshot struct {
	ID           int64  `json:"snapshot-id"`
	ParentID     *int64 `json:"parent-snapshot-id"`
	Timestamp    int64  `json:"timestamp-ms"`
	ManifestList string `json:"manifest-list"`
	Summary      struct {
		Operation string `json:"operation"`
	} `json:"summary"`
}

// IsMetadataFile reports whether a path names the file at the top of a table's metadata.
func IsMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

// metadataNumber reads the 7 of 00007-UUID.metadata.json, or of v7.metadata.json.
func metadataNumber(name string) (int, bool) {
	digits := strings.TrimPrefix(path.Base(name), "v")
	number, err := strconv.Atoi(digits[:max(strings.IndexAny(digits, "-."), 0)])
	return number, err == nil && IsMetadataFile(name) && path.Dir(name)+"/" == metadataFolder
}

// findMetadata reads the metadata file with the highest number, since no catalog is asked.
func findMetadata(ctx context.Context, s store.Store) (*metadata, error) {
	var highest []string
	var newest store.Entry
	top := -1
	err := s.Walk(ctx, metadataFolder, func(entry store.Entry) error {
		number, numbered := metadataNumber(entry.Path)
		if !numbered {
			return nil
		}
		if number > top {
			top, highest = number, nil
		}
		if number == top {
			highest = append(highest, entry.Path)
		}
		if entry.Modified.After(newest.Modified) {
			newest = entry
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(highest) == 0:
		return nil, errors.New("it has no numbered metadata file; give the current metadata file as the location")
	}
	current, err := readMetadata(ctx, s, highest[0])
	if err != nil {
		return nil, err
	}
	// A table that is dropped and made again leaves its files behind, and counts from 0.
	if newest.Path != highest[0] && newest.Path != "" {
		if other, err := readMetadata(ctx, s, newest.Path); err != nil {
			return nil, err
		} else if other.UUID != current.UUID && other.LastUpdated > current.LastUpdated {
			return other, nil
		}
	}
	if len(highest) > 1 {
		return nil, fmt.Errorf("%s and %s have the same number, and only the catalog knows which was committed; try again, or give the current one as the location", highest[0], highest[1])
	}
	return current, nil
}

func readMetadata(ctx context.Context, s store.Store, name string) (*metadata, error) {
	m := new(metadata)
	return m, store.Read(ctx, s, name, func(file io.Reader) (err error) {
		buffered := bufio.NewReader(file)
		file = buffered
		if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
			if file, err = gzip.NewReader(buffered); err != nil {
				return err
			}
		}
		if err = json.UnmarshalRead(file, m); errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the file is cut short; if a commit is under way, try again")
		}
		return err
	})
}

func (m *metadata) check() error {
	switch {
	case m.FormatVersion < 1 || m.FormatVersion > maxFormatVersion:
		return fmt.Errorf("it has format version %d, and only 1 to %d are read", m.FormatVersion, maxFormatVersion)
	case len(m.EncryptionKeys) > 0:
		return errors.New("it uses encryption, which is not read")
	}
	return nil
}

// relative finds a metadata file below the store's root, even if the table has been copied there.
func (m *metadata) relative(s store.Store, uri string) (string, error) {
	for _, root := range []string{s.URI(), m.Location} {
		if name, found := store.Below(root, uri); found && filepath.IsLocal(name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s lies outside the table's location, and write.metadata.path is not read", uri)
}
