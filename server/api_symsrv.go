package server

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// symbolServerRoutes are the paths that Visual Studio and WinDbg ask for: NAME/KEY/NAME.
func (a *api) symbolServerRoutes() {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		a.router.Method(method, "/symbols/*", a.handle(readers, a.getBySymbolKey))
	}
}

// getBySymbolKey answers 404 to all else that debuggers try, such as index2.txt, NAME.pd_ and file.ptr.
func (a *api) getBySymbolKey(w *reply, r *http.Request) error {
	parts := strings.FieldsFunc(r.URL.Path, func(r rune) bool { return r == '/' })
	if len(parts) != 4 {
		return model.Errorf(model.ErrNotFound, "after /symbols comes NAME/KEY/NAME")
	}
	download, err := a.OpenByKey(r.Context(), parts[2], parts[3])
	if err != nil {
		return err
	}
	w.sendDownload(r, download)
	return nil
}

// OpenByKey opens the file that has this alias and this name, both in any case.
//
// A short key, such as a time and a size, is shared by libraries that were linked in the same second, so the
// whole name must match. One that is long enough to be unique needs only the extension, to tell a program
// from its debug file, and so finds a file that was uploaded under another name.
func (s *Service) OpenByKey(ctx context.Context, key, name string) (*Download, error) {
	const uniqueDigits, maxSharing = 32, 1000
	key = symbolize.NormalizeAlias(key)
	wanted := Wanted{"such file", func(f store.File) bool {
		return slices.Contains(f.Identity.Aliases, key) &&
			(strings.EqualFold(f.Name, name) || len(key) >= uniqueDigits && strings.EqualFold(path.Ext(f.Name), path.Ext(name)))
	}}
	builds, err := s.store.BuildsKnownAs(ctx, key, maxSharing)
	if err != nil {
		return nil, err
	}
	for _, id := range builds {
		if download, err := s.OpenFile(ctx, id, wanted); !errors.Is(err, model.ErrNotFound) {
			return download, err
		}
	}
	return nil, model.Errorf(model.ErrNotFound, "no file named %.200q has the key %.200q; upload it with `wherefrom upload`", name, key)
}
