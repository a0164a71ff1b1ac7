package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/internal/debuginfod"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/elf"
)

// debuginfodRoutes are elfutils' protocol. A client whose URL ends in a slash doubles the first one.
func (a *api) debuginfodRoutes() {
	for _, root := range []string{"/", "//"} {
		for _, method := range []string{http.MethodGet, http.MethodHead} {
			a.router.Method(method, root+"buildid/*", a.handle(readers, a.getByBuildID))
			a.router.Method(method, root+"metadata", a.handle(readers, a.getMetadata))
		}
	}
}

// getByBuildID splits the decoded path itself, since clients differ in which of its slashes they escape.
func (a *api) getByBuildID(w *reply, r *http.Request) error {
	_, rest, _ := strings.Cut(r.URL.Path, "buildid/")
	text, rest, _ := strings.Cut(rest, "/")
	kind, argument, _ := strings.Cut(rest, "/")
	id, err := symbolize.ParseBuildID(text)
	switch kind := fileKind(kind); {
	case err != nil:
		return err
	case slices.Contains(fileKinds[:], kind) && argument == "":
		download, err := a.openOrFetch(r, id, kind)
		if err != nil {
			return err
		}
		defer download.Content.Close()
		return w.sendToDebugger(r, download.Name, download.SHA256, download.Content)
	case kind == "section" && argument != "":
		return a.getSection(w, r, id, argument)
	case kind == "source" && argument != "":
		return a.getDebuggerSource(w, r, id, argument)
	}
	return model.Errorf(model.ErrNotFound, "after the build ID comes debuginfo, executable, section/NAME or source/PATH")
}

// openOrFetch waits for upstream as long as the client does, which would take any refusal for a miss.
func (a *api) openOrFetch(r *http.Request, id symbolize.BuildID, kind fileKind) (*Download, error) {
	download, err := a.OpenFile(r.Context(), string(id), kind.wanted())
	if errors.Is(err, model.ErrNotFound) && a.upstream.await(r.Context(), string(id), kind, debuginfod.RouteOf(r.Header)) {
		return a.OpenFile(r.Context(), string(id), kind.wanted())
	}
	return download, err
}

func (a *api) getSection(w *reply, r *http.Request, id symbolize.BuildID, name string) error {
	for _, kind := range fileKinds {
		download, err := a.openOrFetch(r, id, kind)
		if errors.Is(err, model.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		defer download.Content.Close()
		offset, size, err := elf.FindStored(seeking{download.Content}, name)
		if err != nil {
			return &model.Outage{Part: "the object store", Cause: err}
		}
		if size > 0 {
			return w.sendToDebugger(r, download.Name, "", &window{file: download.Content, start: int64(offset), size: int64(size)})
		}
	}
	return model.Errorf(model.ErrNotFound, "no file of build %s has the section %.200q", id, name)
}

// seeking gives a blob the ReadAt that it lacks, for one caller at a time.
type seeking struct{ file io.ReadSeeker }

func (s seeking) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := s.file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.ReadFull(s.file, p)
}

// window is a part of a file for http.ServeContent, which seeks before it reads and stops at the
// end by itself. An io.SectionReader would cost S3 a request for each read.
type window struct {
	file        io.ReadSeeker
	start, size int64
}

func (w *window) Read(p []byte) (int, error) { return w.file.Read(p) }

func (w *window) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekEnd {
		return w.size + offset, nil
	}
	_, err := w.file.Seek(w.start+offset, io.SeekStart)
	return offset, err
}

func (a *api) getDebuggerSource(w *reply, r *http.Request, id symbolize.BuildID, name string) error {
	absolute := path.Clean("/" + name)
	content, err := a.OpenSource(r.Context(), string(id), absolute)
	if errors.Is(err, model.ErrNotFound) {
		// The protocol makes every path absolute, also one that the tables have as ./a.c or ../a.c.
		if other, otherErr := a.OpenSource(r.Context(), string(id), strings.TrimLeft(name, "/")); !errors.Is(otherErr, model.ErrNotFound) {
			content, err = other, otherErr
		}
	}
	if errors.Is(err, model.ErrNotFound) || errors.Is(err, model.ErrIndexing) {
		if fetched := a.upstream.source(r.Context(), string(id), absolute, debuginfod.RouteOf(r.Header)); fetched != nil {
			content, err = fetched, nil
		}
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return w.sendToDebugger(r, absolute, "", content)
}

// sendToDebugger adds the protocol's headers, in the capitals that older clients need.
func (w *reply) sendToDebugger(r *http.Request, name, etag string, content io.ReadSeeker) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return &model.Outage{Part: "the object store", Cause: err}
	}
	if most, _ := strconv.ParseInt(r.Header.Get("X-Debuginfod-Maxsize"), 10, 64); most > 0 && size > most {
		w.Header()["Content-Type"] = typeText
		return w.sendBytes(http.StatusNotAcceptable, fmt.Appendf(nil, "the file has %d bytes, and DEBUGINFOD_MAXSIZE is %d\n", size, most))
	}
	w.Header()["X-DEBUGINFOD-SIZE"] = []string{strconv.FormatInt(size, 10)}
	w.Header()["X-DEBUGINFOD-FILE"] = []string{symbolize.Printable(name)}
	w.sendContent(r, path.Base(name), etag, content)
	return nil
}
