package iceberg

import (
	"context"
	"io"
	"math"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/partledger/partledger/internal/cli/lake/store"
)

// readRows visits the rows of an Avro file, with the file's schema, and returns the file's size.
func readRows[Row any](ctx context.Context, s store.Store, name string, visit func(schema any, row *Row)) (size int64, err error) {
	err = store.Read(ctx, s, name, func(file io.Reader) error {
		counted := &io.LimitedReader{R: file, N: math.MaxInt64}
		defer func() { size = math.MaxInt64 - counted.N }()
		var schema any
		reader, err := ocf.NewReader(counted, ocf.WithReaderSchemaFunc(func(header *ocf.Reader) (*avro.Schema, error) {
			if err := json.Unmarshal(header.Metadata()["avro.schema"], &schema); err != nil {
				return nil, err
			}
			keepFields(schema, reflect.TypeFor[Row]())
			text, err := json.Marshal(schema)
			if err != nil {
				return nil, err
			}
			return avro.Parse(string(text))
		}))
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }()
		for {
			var row Row
			if err := reader.Decode(&row); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			visit(schema, &row)
		}
	})
	return size, err
}

// recordFields lists the fields of a record's schema. It is empty for any other schema.
func recordFields(schema any) (fields []map[string]any) {
	record, _ := schema.(map[string]any)
	list, _ := record["fields"].([]any)
	for _, item := range list {
		if field, ok := item.(map[string]any); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

// keepFields cuts a record's schema down to the fields that a struct has, so
// that the decoder skips the column statistics, which are most of a manifest.
func keepFields(schema any, wanted reflect.Type) {
	record, isRecord := schema.(map[string]any)
	if !isRecord || wanted.Kind() != reflect.Struct {
		return
	}
	kept := []any{}
	for _, field := range recordFields(schema) {
		for member := range wanted.Fields() {
			if member.Tag.Get("avro") == field["name"] {
				keepFields(field["type"], member.Type)
				kept = append(kept, field)
			}
		}
	}
	record["fields"] = kept
}

// fieldNames lists in order the fields of the record that a path of fields leads to.
func fieldNames(schema any, path ...string) (names []string) {
	for _, field := range recordFields(schema) {
		name, _ := field["name"].(string)
		if len(path) == 0 {
			names = append(names, name)
		} else if name == path[0] {
			return fieldNames(field["type"], path[1:]...)
		}
	}
	return names
}
