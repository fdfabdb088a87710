package api_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestOpenAPIListsEveryRouteAndParameter(t *testing.T) {
	s := ledgertest.Start(t)
	document := loadOpenAPI(t, s)
	served := map[string]bool{}
	for _, route := range s.API.Routes() {
		served[strings.Replace(route.Pattern, "...}", "}", 1)] = true
		operation := operationOf(document, route.Pattern)
		if operation == nil {
			if !isWebUI(route.Pattern) {
				t.Errorf("%s is not in openapi/paths*.yaml", route.Pattern)
			}
			continue
		}
		var described []string
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == openapi3.ParameterInQuery {
				described = append(described, strings.Replace(parameter.Value.Name, "selection", "p.KEY", 1))
			}
		}
		if slices.Sort(described); !slices.Equal(described, slices.Sorted(slices.Values(route.Params))) {
			t.Errorf("%s takes %v, and is said to take %v", route.Pattern, route.Params, described)
		}
	}
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			if !served[method+" "+path] {
				t.Errorf("%s %s is described, and not served", method, path)
			}
		}
	}
}

// A member that has no type was named in schemas.yaml, and is not in the Go type.
func TestOpenAPIDescribesOnlyRealMembers(t *testing.T) {
	schemas := loadOpenAPI(t, ledgertest.Start(t)).Components.Schemas
	for name, schema := range schemas {
		for member, property := range schema.Value.Properties {
			if property.Ref == "" && property.Value.Type == nil {
				t.Errorf("%s has no member %s", name, member)
			}
		}
	}
	if got, want := len(schemas["Request"].Value.OneOf), len(events.RequestKinds); got != want {
		t.Errorf("%d of %d kinds of request are described", got, want)
	}
}

func TestRealCallsFitOpenAPI(t *testing.T) {
	s, own, _ := startTeams(t)
	document := loadOpenAPI(t, s)
	for _, schema := range document.Components.Schemas {
		if v := schema.Value; len(v.Properties) > 0 && v.AdditionalProperties.Has == nil {
			v.AdditionalProperties.Has = new(false)
		}
	}
	fits := func(got answer, content openapi3.Content, mediaType, body string) {
		t.Helper()
		var value any
		if content.Get(mediaType) == nil {
			t.Errorf("%s: %s is not described", got, mediaType)
		} else if strings.Contains(mediaType, "json") {
			orPanic(0, json.Unmarshal([]byte(body), &value))
			if err := content.Get(mediaType).Schema.Value.VisitJSON(value); err != nil {
				t.Errorf("%s: %.600v", got, err)
			}
		}
	}
	refused := []stop{
		{"GET", "/v1/artifacts/@raw/versions/odd", ""}, {"POST", "/v1/events", `{"type":"declare","artifact":"@raw","keys":{}}`},
		{"POST", "/v1/restore/begin", `{"head":{"ledger":"","position":0,"hash":"","commits":0}}`}, {"POST", "/v1/restore/load", "not a backup"},
	}
	unvisited := map[string]bool{}
	for _, route := range s.API.Routes() {
		unvisited[route.Pattern] = !isWebUI(route.Pattern)
	}
	for _, template := range slices.Concat(tour, refused, []stop{{"POST", "/v1/restore/end", ""}}) {
		at := own.at(template)
		pattern, got := patternOf(s, at), visit(t, s, adminSecret, at)
		if slices.Contains(tour, template) && got.StatusCode >= 300 || slices.Contains(refused, template) && got.StatusCode < 400 {
			t.Errorf("unexpected: %s", got)
		}
		delete(unvisited, pattern)
		operation := operationOf(document, pattern)
		if operation == nil {
			continue
		}
		if strings.HasPrefix(at.body, "{") || strings.HasPrefix(at.body, "[") {
			fits(got, operation.RequestBody.Value.Content, "application/json", at.body)
		}
		described := operation.Responses.Status(got.StatusCode)
		if described == nil {
			described = operation.Responses.Default()
		}
		if got.StatusCode != 204 {
			fits(got, described.Value.Content, got.Header.Get("Content-Type"), got.body)
		}
	}
	for pattern, matters := range unvisited {
		if matters {
			t.Errorf("the tour passes by %s", pattern)
		}
	}
}
