package server

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// metadata is the answer of debuginfod's search for files.
type metadata struct {
	Results  []metadataFile `json:"results"`
	Complete bool           `json:"complete"`
}

type metadataFile struct {
	Type    fileKind          `json:"type"`
	BuildID symbolize.BuildID `json:"buildid"`
	File    string            `json:"file"`
}

func (m *metadata) AppendText(dst []byte) []byte {
	for _, file := range m.Results {
		dst = fmt.Appendf(dst, "%s %-10s %s\n", file.BuildID, file.Type, symbolize.Printable(file.File))
	}
	return dst
}

var wildcards = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[*?]|\\.|\[.*\]`) })

// getMetadata compares only the last part of a path, since an artifact has a name and no folder.
func (a *api) getMetadata(w *reply, r *http.Request) (err error) {
	q := queryOf(r)
	value := q.Get("value")
	name := value[strings.LastIndexByte(value, '/')+1:]
	if err := model.CheckText("value", name); err != nil {
		return err
	}
	pattern := strings.ReplaceAll(name, "[!", "[^")
	_, badPattern := path.Match(pattern, "")
	var files []store.File
	switch key := q.Get("key"); {
	case key == "file":
		files, err = a.store.FilesNamed(r.Context(), name, maxPageSize)
	case key == "glob" && badPattern == nil:
		files, err = a.store.FilesNamedLike(r.Context(), wildcards().Split(name, -1), maxPageSize)
	default:
		return model.Errorf(symbolize.ErrInvalid, "ask for ?key=file&value=PATH or ?key=glob&value=PATTERN, with a pattern as a shell takes it")
	}
	if err != nil {
		return err
	}
	found := &metadata{Results: []metadataFile{}, Complete: len(files) < maxPageSize}
	for _, file := range files {
		matches, _ := path.Match(pattern, file.Name)
		for _, kind := range fileKinds {
			if (matches || file.Name == name) && kind.wanted().Matches(file) {
				found.Results = append(found.Results, metadataFile{kind, file.Identity.BuildID, file.Name})
			}
		}
	}
	return w.send(http.StatusOK, found)
}
