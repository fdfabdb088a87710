package delta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

const maxReaderVersion = 3

// knownFeatures are the reader features that this package follows, or that bear only on the rows inside files.
var knownFeatures = []string{
	"columnMapping", "deletionVectors", "v2Checkpoint", "vacuumProtocolCheck", "timestampNtz",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

// state is the table after some version.
type state struct {
	protocol *protocol
	metadata *metadata
	// files is by the fingerprint of a file's path and deletion vector, which together identify it.
	files  map[table.Digest]liveFile
	groups map[string]*group
}

// group is what the files with the same partition values share.
type group struct {
	// values is by the columns' physical names.
	values map[string]string
	folder string
}

type liveFile struct {
	group *group
	// rows is -1 without statistics.
	size, rows, modified int64
}

func newState() *state {
	return &state{files: map[table.Digest]liveFile{}, groups: map[string]*group{}}
}

func (f *fileAction) identity() table.Digest {
	return table.DigestOf(hive.Unescape(f.Path), f.DeletionVector.id(), 0, 0)
}

func (f *fileAction) groupName() string {
	var name []byte
	for _, column := range slices.Sorted(maps.Keys(f.PartitionValues)) {
		name = strconv.AppendQuote(strconv.AppendQuote(name, column), f.PartitionValues[column])
	}
	return string(name)
}

func (f *fileAction) rows() int64 {
	var stats struct {
		NumRecords *int64 `json:"numRecords"`
	}
	if json.Unmarshal([]byte(f.Stats), &stats) != nil || stats.NumRecords == nil {
		return -1
	}
	if f.DeletionVector != nil {
		return *stats.NumRecords - f.DeletionVector.Cardinality
	}
	return *stats.NumRecords
}

// applyCommit removes before it adds, as the actions of one commit have no order.
// It fills in the partition values that a removal leaves out.
func (s *state) applyCommit(actions []*action) {
	for _, a := range actions {
		if a.Remove == nil {
			continue
		}
		identity := a.Remove.identity()
		if file, live := s.files[identity]; live {
			a.Remove.PartitionValues = file.group.values
			delete(s.files, identity)
		}
	}
	for _, a := range actions {
		s.take(a)
	}
}

// take applies any action but a removal.
func (s *state) take(a *action) {
	if a.Protocol != nil && a.Protocol.MinReaderVersion > 0 {
		s.protocol = a.Protocol
	}
	if a.MetaData != nil && a.MetaData.SchemaString != "" {
		s.metadata = a.MetaData
	}
	if a.Add == nil || a.Add.Path == "" {
		return
	}
	name := a.Add.groupName()
	if s.groups[name] == nil {
		s.groups[name] = &group{values: a.Add.PartitionValues}
		if folder := path.Dir(hive.Unescape(a.Add.Path)); folder != "." && !strings.Contains(a.Add.Path, ":/") {
			s.groups[name].folder = folder
		}
	}
	s.files[a.Add.identity()] = liveFile{s.groups[name], a.Add.Size, a.Add.rows(), a.Add.ModificationTime}
}

func (s *state) check() error {
	if s.protocol == nil || s.metadata == nil {
		return errors.New("its log has no protocol or no metaData")
	}
	if s.protocol.MinReaderVersion > maxReaderVersion {
		return fmt.Errorf("it needs reader version %d, and only those up to %d are read", s.protocol.MinReaderVersion, maxReaderVersion)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(knownFeatures, feature) {
			return fmt.Errorf("it uses the table feature %s, which is not read", feature)
		}
	}
	return nil
}

// column is a partition column. With column mapping, the log calls it by its physical name.
type column struct{ name, physical string }

type columns []column

func (s *state) columns() (columns, error) {
	var schema struct {
		Fields []struct {
			Name     string `json:"name"`
			Metadata struct {
				PhysicalName string `json:"delta.columnMapping.physicalName"`
			} `json:"metadata"`
		} `json:"fields"`
	}
	if err := json.Unmarshal([]byte(s.metadata.SchemaString), &schema); err != nil {
		return nil, fmt.Errorf("its schema cannot be read: %w", err)
	}
	mode := strings.ToLower(s.metadata.Configuration["delta.columnMapping.mode"])
	var found columns
	for _, name := range s.metadata.PartitionColumns {
		c := column{name, name}
		for _, field := range schema.Fields {
			if (mode == "name" || mode == "id") && strings.EqualFold(field.Name, name) {
				c.physical = cmp.Or(field.Metadata.PhysicalName, name)
			}
		}
		found = append(found, c)
	}
	return found, nil
}

// fields reports whether values has every column.
func (cs columns) fields(values map[string]string) (fields []table.Field, whole bool) {
	whole = true
	for _, c := range cs {
		value, found := values[c.physical]
		if value == hive.NullValue {
			value = ""
		}
		fields, whole = append(fields, table.Field{Name: c.name, Value: value}), whole && found
	}
	return fields, whole
}

func (s *state) partitions(cs columns) []*table.Partition {
	byGroup := map[*group]*table.Partition{}
	for identity, file := range s.files {
		p := byGroup[file.group]
		if p == nil {
			p = &table.Partition{Folder: file.group.folder}
			p.Fields, _ = cs.fields(file.group.values)
			byGroup[file.group] = p
		}
		p.Add(table.Contents{Files: 1, Bytes: file.size, Digest: identity, Newest: time.UnixMilli(file.modified), Rows: file.rows, RowsUnknown: file.rows < 0})
	}
	return slices.Collect(maps.Values(byGroup))
}
