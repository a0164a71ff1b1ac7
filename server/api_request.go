package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// pathParam returns a decoded part of the path. chi matches on the raw path only if the request has one.
func pathParam(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if r.URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // net/http has checked the escapes
	}
	return value
}

// query reads parameters and keeps the first error.
type query struct {
	url.Values
	err error
}

func queryOf(r *http.Request) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = model.Errorf(symbolize.ErrInvalid, "the query is not valid: %v; percent-encode its values", err)
	}
	return &query{values, err}
}

func queryValue[T any](q *query, name string, otherwise T, want string, parse func(string) (T, error)) T {
	text := q.Get(name)
	if text == "" {
		return otherwise
	}
	value, err := parse(text)
	if err != nil && q.err == nil {
		q.err = model.Errorf(symbolize.ErrInvalid, "%s=%.160q is not %s", name, text, want)
	}
	return value
}

// only is for a route on which a misspelt dry_run would do harm.
func (q *query) only(names ...string) error {
	for name := range q.Values {
		if !slices.Contains(names, name) || name == "dry_run" && q.Get(name) == "" {
			return model.Errorf(symbolize.ErrInvalid, "%.80q is unknown or has no value; this route takes %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (q *query) flag(name string, otherwise bool) bool {
	return queryValue(q, name, otherwise, "true or false", strconv.ParseBool)
}

func (q *query) count(name string) int {
	return int(queryValue(q, name, 0, "a whole number", func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 31) }))
}

func (q *query) address(name string) symbolize.Address {
	return queryValue(q, name, 0, "an address of up to 16 hex digits", symbolize.ParseAddress)
}

func (q *query) labels() model.Labels {
	return model.Labels{Project: q.Get("project"), Version: q.Get("version"), Commit: q.Get("commit")}
}

// requestBody blames the client for a body that breaks off.
type requestBody struct{ io.Reader }

func (b requestBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = model.Errorf(symbolize.ErrInvalid, "the body broke off (%w); send it again", err)
	}
	return n, err
}

// readBody passes the whole body, less a byte order mark, to use, which must not keep it.
func readBody(r *http.Request, limit Limit, use func(body []byte) error) error {
	if err := limit.Check(r.ContentLength); err != nil {
		return err
	}
	pooled := newBuffer()
	defer pooled.free()
	body := bytes.NewBuffer(pooled.b)
	body.Grow(int(min(max(r.ContentLength, 0), 4<<20)) + bytes.MinRead) // the length is only a claim
	size, err := body.ReadFrom(io.LimitReader(requestBody{r.Body}, int64(limit.Size)+1))
	pooled.b = body.Bytes()
	if err := cmp.Or(err, limit.Check(size)); err != nil {
		return err
	}
	// "[{},{},...]" would take a hundred times its size to decode, before anything had counted it.
	count := func(b byte) model.Size { return model.Size(bytes.Count(pooled.b, []byte{b})) }
	if count(',') > limit.Size/16 || count('{') > limit.Size/64 {
		return model.Errorf(symbolize.ErrTooLarge, "the body has more values than %s allows; split it", cmp.Or(limit.Setting, "this route"))
	}
	return use(bytes.TrimPrefix(pooled.b, []byte("\ufeff")))
}

// readJSON decodes the body into value.
func readJSON(r *http.Request, limit Limit, value any) error {
	return readBody(r, limit, func(body []byte) error { return decodeJSON(body, value) })
}

// decodeJSON refuses unknown fields, since a misspelt one would silently have no effect.
func decodeJSON(body []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the first value")
	}
	return explainJSON(err)
}

// explainJSON turns a decoder's error, if any, into one for the client.
func explainJSON(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return model.Errorf(symbolize.ErrInvalid, "%s cannot be a JSON %s; see /api/v1/openapi.json", cmp.Or(mismatch.Field, "the body"), mismatch.Value)
	}
	switch {
	case err == nil || errors.Is(err, symbolize.ErrInvalid):
		return err
	case errors.Is(err, io.EOF):
		return model.Errorf(symbolize.ErrInvalid, "the body is empty; send a JSON object")
	}
	return model.Errorf(symbolize.ErrInvalid, "the body is not the JSON that this route takes: %.200s", strings.TrimPrefix(err.Error(), "json: "))
}
