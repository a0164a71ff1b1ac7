package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/internal/model"
)

//go:embed templates static
var embedded embed.FS

// templates has each page by its name, with the layout and the parts that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions()).ParseFS(embedded, "templates/shared/*.html"))
	files, _ := fs.Glob(embedded, "templates/*.html") // the pattern is valid
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(embedded, file))
	}
	return pages
})

// assetVersion changes with any asset, so that browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	files, _ := fs.Glob(embedded, "static/*") // the pattern is valid
	for _, file := range files {
		content, _ := embedded.ReadFile(file) // it was just listed
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func (v *visit) asset() error {
	if v.param("v") == assetVersion() {
		v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(v.w, v.r, embedded, "static/"+path.Base(v.r.PathValue("name")))
	return nil
}

// layout is the data of the template around every page.
type layout struct {
	Name, Title string
	Token       *model.Token
	Page        any
}

func (v *visit) render(name, title string, page any) error {
	return v.renderStatus(http.StatusOK, name, title, page)
}

// renderStatus writes nothing until the whole page is made, so that an error page can take its place.
func (v *visit) renderStatus(status int, name, title string, page any) error {
	var body bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&body, "layout", layout{name, title, v.token, page}); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // a browser that has left cannot be told
	return nil
}
