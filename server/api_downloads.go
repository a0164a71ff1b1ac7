package server

import (
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
)

func (a *api) downloadRoutes() {
	a.route(http.MethodGet, "/builds/{id}/artifacts/{sha256}", readers, a.getArtifact)
}

func (a *api) getArtifact(w *reply, r *http.Request) error {
	download, err := a.OpenFile(r.Context(), pathParam(r, "id"), Hashed(strings.ToLower(pathParam(r, "sha256"))))
	if err != nil {
		return err
	}
	w.sendDownload(r, download)
	return nil
}

// sendDownload streams a file and closes it.
func (w *reply) sendDownload(r *http.Request, download *Download) {
	defer download.Content.Close()
	w.sendContent(r, download.Name, download.SHA256, download.Content)
}

// sendContent answers ranges and conditions too. A file on disk goes out by sendfile.
func (w *reply) sendContent(r *http.Request, name, etag string, content io.ReadSeeker) {
	header := w.Header()
	header["X-Content-Type-Options"] = noSniff
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Set("Cache-Control", "private")
	if etag != "" {
		header.Set("Etag", `"`+etag+`"`)
	}
	http.ServeContent(w, r, "", time.Time{}, content)
}
