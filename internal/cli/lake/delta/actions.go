package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// action is a line of a commit or a row of a checkpoint, with the members that say what is live.
type action struct {
	Add *fileAction `json:"add" parquet:"add,optional"`
	// A checkpoint's removals are only tombstones.
	Remove     *fileAction `json:"remove" parquet:"-"`
	MetaData   *metadata   `json:"metaData" parquet:"metaData,optional"`
	Protocol   *protocol   `json:"protocol" parquet:"protocol,optional"`
	Sidecar    *sidecar    `json:"sidecar" parquet:"sidecar,optional"`
	CommitInfo *struct {
		Timestamp int64 `json:"timestamp"`
	} `json:"commitInfo" parquet:"-"`
}

type fileAction struct {
	Path             string            `json:"path" parquet:"path,optional"`
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues,optional"`
	Size             int64             `json:"size" parquet:"size,optional"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime,optional"`
	DataChange       bool              `json:"dataChange" parquet:"-"`
	Stats            string            `json:"stats" parquet:"stats,optional"`
	DeletionVector   *deletionVector   `json:"deletionVector" parquet:"deletionVector,optional"`
}

type deletionVector struct {
	StorageType    string `json:"storageType" parquet:"storageType,optional"`
	PathOrInlineDv string `json:"pathOrInlineDv" parquet:"pathOrInlineDv,optional"`
	Offset         int32  `json:"offset" parquet:"offset,optional"`
	Cardinality    int64  `json:"cardinality" parquet:"cardinality,optional"`
}

// id is empty for a file without a deletion vector.
func (v *deletionVector) id() string {
	if v == nil || v.StorageType == "" {
		return ""
	}
	return fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDv, v.Offset)
}

type metadata struct {
	ID               string            `json:"id" parquet:"id,optional"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString,optional"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list,optional"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration,optional"`
}

type protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion,optional"`
	ReaderFeatures   []string `json:"readerFeatures" parquet:"readerFeatures,list,optional"`
}

type sidecar struct {
	Path string `json:"path" parquet:"path,optional"`
}

// readActions visits the actions of a commit, a checkpoint or a sidecar.
func readActions(ctx context.Context, s store.Store, path string, visit func(*action)) error {
	return store.Read(ctx, s, path, func(file io.Reader) error {
		if strings.HasSuffix(path, ".json") {
			return readJSON(file, visit)
		}
		return readParquet(file, visit)
	})
}

func readJSON(file io.Reader, visit func(*action)) error {
	decoder := jsontext.NewDecoder(file, jsontext.AllowDuplicateNames(true))
	for count := 0; ; count++ {
		var next action
		switch err := json.UnmarshalDecode(decoder, &next); {
		case err == io.EOF && count > 0:
			return nil
		case err == io.EOF, errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the file is cut short; if a commit is under way, try again")
		case err != nil:
			return err
		}
		visit(&next)
	}
}

func readParquet(file io.Reader, visit func(*action)) (err error) {
	var whole textfile.Spool
	defer whole.Close()
	if _, err := io.Copy(&whole, file); err != nil {
		return err
	}
	defer func() {
		// The library panics where a column has a type that it cannot convert.
		if value := recover(); value != nil {
			err = fmt.Errorf("the file is not a checkpoint: %v", value)
		}
	}()
	opened, err := parquet.OpenFile(&whole, whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	reader := parquet.NewGenericReader[action](opened)
	defer func() { _ = reader.Close() }()
	for {
		rows := make([]action, 256)
		count, err := reader.Read(rows)
		for i := range count {
			visit(&rows[i])
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
