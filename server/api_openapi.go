package server

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"sync"

	"go.yaml.in/yaml/v3"
)

// The OpenAPI document is the merge of these files, one for each resource.
//
//go:embed openapi/*.yaml
var openAPIFiles embed.FS

var openAPIDocument = sync.OnceValues(func() ([]byte, error) {
	names, err := fs.Glob(openAPIFiles, "openapi/*.yaml")
	if err != nil {
		return nil, err
	}
	document := map[string]any{}
	for _, name := range names {
		text, err := openAPIFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		var part map[string]any
		if err := yaml.Unmarshal(text, &part); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		mergeObjects(document, part)
	}
	return json.MarshalIndent(document, "", "  ")
})

func mergeObjects(into, from map[string]any) {
	for key, value := range from {
		have, _ := into[key].(map[string]any)
		if more, ok := value.(map[string]any); ok && have != nil {
			mergeObjects(have, more)
		} else {
			into[key] = value
		}
	}
}

func (a *api) openAPIRoutes() {
	a.route(http.MethodGet, "/openapi.json", anyToken, func(w *reply, _ *http.Request) error {
		document, err := openAPIDocument()
		if err != nil {
			return err
		}
		w.setType(typeJSON)
		return w.sendBytes(http.StatusOK, document)
	})
}
