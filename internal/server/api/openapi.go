package api

import (
	"bytes"
	_ "embed"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

var (
	//go:embed openapi/paths.yaml
	openAPIPaths string
	//go:embed openapi/paths_runs.yaml
	openAPIRunPaths string
	//go:embed openapi/paths_admin.yaml
	openAPIAdminPaths string
	//go:embed openapi/components.yaml
	openAPIComponents string
	//go:embed openapi/schemas.yaml
	openAPISchemas []byte
)

var openAPIDocument = sync.OnceValues(func() ([]byte, error) {
	var document, written object
	if err := yaml.Unmarshal([]byte(openAPIPaths+openAPIRunPaths+openAPIAdminPaths+openAPIComponents), &document); err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(openAPISchemas, &written); err != nil {
		return nil, err
	}
	document["components"].(object)["schemas"] = deriveSchemas(written)
	return json.Marshal(document, json.Deterministic(true))
})

func getOpenAPI(c *call) error {
	document, err := openAPIDocument()
	if err != nil {
		return err
	}
	// Anyone may ask, so all calls send the one copy, and it counts against no token's share of the answers.
	c.response.Header()["Content-Type"] = jsonType
	http.ServeContent(c.response, c.request, "", time.Time{}, bytes.NewReader(document))
	return nil
}
