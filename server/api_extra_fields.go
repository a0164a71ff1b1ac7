package server

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// decodeLookup is decodeJSON for a request that a crash handler writes, with fields of its own such as a
// thread's ID. Those are ignored, but for one that seems meant to place addresses: that would give wrong lines.
func decodeLookup[T any](body []byte, request *T) error {
	given := *request
	strict := decodeJSON(body, request)
	if strict == nil || !json.Valid(body) {
		return strict
	}
	if err := checkExtraFields(body, reflect.TypeFor[T]()); err != nil {
		return err
	}
	*request = given
	return explainJSON(json.Unmarshal(body, request))
}

var (
	wordStart    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z])([A-Z])`) })
	placingWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)bias|addr|return|(^|[^a-z])(base|load|slide|offset)([^a-z]|$)|^(start|end|build.?id)$`)
	})
)

// checkExtraFields looks at the fields of value that its type lacks. A value of the wrong shape is the decoder's to refuse.
func checkExtraFields(value json.RawMessage, t reflect.Type) error {
	switch {
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items)
		for _, item := range items {
			if err := checkExtraFields(item, t.Elem()); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct:
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(value, &fields)
		for name, inner := range fields {
			if known := fieldType(t, name); known != nil {
				if err := checkExtraFields(inner, known); err != nil {
					return err
				}
			} else if placingWords().MatchString(wordStart().ReplaceAllString(name, "${1}_${2}")) {
				return model.Errorf(symbolize.ErrInvalid, "the field %.80q is not known here, and to ignore it could give wrong lines; see /api/v1/openapi.json", name)
			}
		}
	}
	return nil
}

// fieldType finds a field as encoding/json does, or gives nil.
func fieldType(t reflect.Type, name string) reflect.Type {
	for _, field := range reflect.VisibleFields(t) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(tag, name) {
			return field.Type
		}
	}
	return nil
}
