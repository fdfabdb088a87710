package iceberg

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/partition"
)

type schema struct {
	Fields []struct {
		ID int `json:"id"`
		// Type is the name of a primitive type, or an object.
		Type jsontext.Value `json:"type"`
	} `json:"fields"`
}

// addTypes notes each column's type by its id, those within structs too.
func (s schema) addTypes(types map[int]string) {
	for _, field := range s.Fields {
		var name string
		var inner schema
		if json.Unmarshal(field.Type, &name) == nil {
			types[field.ID] = name
		} else if json.Unmarshal(field.Type, &inner) == nil {
			inner.addTypes(types)
		}
	}
}

type partitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	FieldID   int    `json:"field-id"`

	sourceType string
}

// specs returns each partition spec by its id. A field that has been renamed has its present name in all.
func (m *metadata) specs() map[int]partitionSpec {
	types := map[int]string{}
	for _, s := range append([]schema{m.Schema}, m.Schemas...) {
		s.addTypes(types)
	}
	specs := map[int]partitionSpec{0: {Fields: m.Spec}}
	for _, spec := range m.Specs {
		specs[spec.ID] = spec
	}
	for _, spec := range specs {
		for i := range spec.Fields {
			field := &spec.Fields[i]
			field.sourceType = types[field.SourceID]
			for _, present := range specs[m.DefaultSpecID].Fields {
				if present.SourceID == field.SourceID && present.Transform == field.Transform && present.FieldID == field.FieldID {
					field.Name = present.Name
				}
			}
		}
	}
	return specs
}

// periods are the time transforms, finest first, and how their values are spelled.
var periods = []struct {
	transform, layout string
	kind              partition.Kind
}{
	{"hour", "2006-01-02T15", partition.Hour},
	{"day", time.DateOnly, partition.Day},
	{"month", "2006-01", partition.Month},
	{"year", "2006", ""},
}

// fields spells the values of a file's partition, which are in the spec's order.
func (s partitionSpec) fields(values []any) (fields []table.Field, err error) {
	var implied []table.Field
	for i, field := range s.Fields {
		switch transform, _, _ := strings.Cut(field.Transform, "["); transform {
		case "void": // what is left of a dropped field
		case "identity", "bucket", "truncate":
			fields = append(fields, table.Field{Name: field.Name, Value: field.spell(values[i])})
		case "hour", "day", "month", "year":
			spelled := field.spellPeriods(values[i])
			fields, implied = append(fields, spelled[0]), append(implied, spelled[1:]...)
		default:
			return nil, fmt.Errorf("its partition field %s uses the transform %s, which is not read", field.Name, field.Transform)
		}
	}
	for _, field := range implied {
		if !slices.ContainsFunc(fields, func(f table.Field) bool { return f.Name == field.Name }) {
			fields = append(fields, field)
		}
	}
	return fields, nil
}

// spellPeriods gives the field, and then the longer periods that it implies:
// ts_hour gives ts_day. So an artifact by day outlives its table's move to hours.
func (f partitionField) spellPeriods(value any) (fields []table.Field) {
	start, isDate := value.(time.Time)
	if count, isCount := value.(int32); isCount {
		epoch := time.Unix(0, 0).UTC()
		start, isDate = map[string]time.Time{
			"hour": time.Unix(int64(count)*3600, 0).UTC(), "day": epoch.AddDate(0, 0, int(count)),
			"month": epoch.AddDate(0, int(count), 0), "year": epoch.AddDate(int(count), 0, 0),
		}[f.Transform], true
	}
	for _, period := range periods {
		if period.transform != f.Transform && fields == nil {
			continue
		}
		field := table.Field{Name: f.Name, Kind: period.kind, Implied: fields != nil}
		if field.Implied {
			field.Name = strings.TrimSuffix(f.Name, "_"+f.Transform) + "_" + period.transform
		}
		if isDate {
			field.Value = start.Format(period.layout)
		}
		if isDate && period.transform == "hour" {
			field.Value += ":00" + f.zone()
		}
		fields = append(fields, field)
	}
	return fields
}

// zone is the suffix of the field's times, which a column without a zone leaves to the artifact's key.
func (f partitionField) zone() string {
	if strings.HasPrefix(f.sourceType, "timestamptz") {
		return "Z"
	}
	return ""
}

func (f partitionField) spell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case time.Time:
		if f.sourceType == "date" {
			return value.Format(time.DateOnly)
		}
		return value.Format("2006-01-02T15:04:05.999999999") + f.zone()
	case time.Duration:
		return time.Time{}.Add(value).Format("15:04:05.999999")
	case *big.Rat:
		var precision, scale int
		_, _ = fmt.Sscanf(strings.ReplaceAll(f.sourceType, " ", ""), "decimal(%d,%d)", &precision, &scale) // the specification fixes this form
		return value.FloatString(scale)
	case [16]byte:
		return f.spell(value[:])
	case []byte:
		if f.sourceType == "uuid" && len(value) == 16 {
			return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
		}
		return hex.EncodeToString(value)
	}
	return fmt.Sprint(value)
}
