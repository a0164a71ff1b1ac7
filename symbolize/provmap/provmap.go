// Package provmap reads provenance maps: text that says where addresses come from, for runtimes that have
// no table in a binary. A map is JSON Lines of a frame's fields or of SML/NJ's registered text,
//
//	{"address": "0x1000", "size": 64, "name": "Cart.total", "span": {"file": "cart.ss", "line": 12}}
//	{"address": "0x2", "text": "lexer.sml:4.7-6.67: Lexer.start"}
//
// or a perf-PID.map, whose lines are a start and a size in hex, and a name:
//
//	7f3a10 1c0 JS:*total /app/cart.js:12:3
package provmap

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The origins of a map's frames. The first two are also the names of the formats.
const (
	OriginJSON  symbolize.Origin = "provenance-map"
	OriginPerf  symbolize.Origin = "perf-map"
	OriginSMLNJ symbolize.Origin = "smlnj-registry" // its frames' symbol is the registered text
)

// headSize is how much of a file decides whether it is a map.
const headSize = 16 << 10

// Open tells a map by its first lines. See [object.File].
func Open(in object.Input) ([]*object.File, error) {
	head := bytes.TrimSpace(decodeText(in.Data[:min(len(in.Data), headSize)]))
	format, read := OriginJSON, readJSON
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return nil, nil
	case isJSONMap(head):
	case isPerfMap(head):
		format, read = OriginPerf, readPerf
	case bytes.HasPrefix(head, []byte("{")):
		return nil, fmt.Errorf(`%w: this is JSON, but no provenance map, each of whose lines is an object with an "address"`, symbolize.ErrUnsupported)
	default:
		return nil, nil
	}
	return []*object.File{{
		Identity: symbolize.Identity{Format: string(format), DebugInfo: true},
		Read: func(b *index.Builder, p *object.Program) error {
			entries := b.NewEntries(index.RankLanguage)
			if err := read(decodeText(in.Data), entries, &b.Summary); err != nil {
				return err
			}
			b.Add(entries)
			if b.Summary.AddTable(string(format)); len(p.Code) == 0 {
				b.Summary.NoTablesHint = "upload a provenance map that has this address"
			}
			return nil
		},
	}}, nil
}

// decodeText makes a copy that follows any byte order mark, and has spaces for the lines that are comments.
func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	for line := range bytes.Lines(text) {
		if content := bytes.TrimSpace(line); bytes.HasPrefix(content, []byte("#")) || bytes.HasPrefix(content, []byte("//")) {
			copy(content, bytes.Repeat([]byte(" "), len(content)))
		}
	}
	return text
}

// mostLines reports whether at least half of the first lines pass a test, so that a map with a bad line is still a map.
func mostLines(head []byte, test func(line []byte) bool) bool {
	const enough = 20
	lines, passed := 0, 0
	for line := range bytes.Lines(head) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if test(line) {
			passed++
		}
		if lines++; lines == enough {
			break
		}
	}
	return passed > 0 && 2*passed >= lines
}

func badLine(format symbolize.Origin, number int, cause error) error {
	name := "provenance map"
	if format == OriginPerf {
		name = "perf map"
	}
	return fmt.Errorf("%w: line %d of the %s: %w", symbolize.ErrDamaged, number, name, cause)
}

// extent is the addresses of an entry. It is empty for one that answers only at its own address.
func extent(start symbolize.Address, size uint64) (symbolize.Range, error) {
	r := symbolize.Range{Start: start, End: start + symbolize.Address(size)}
	if r.End < r.Start {
		return r, fmt.Errorf("%d bytes from %s reach past the last address", size, start)
	}
	return r, nil
}

func add(entries *index.Entries, r symbolize.Range, def index.Def) {
	site := index.Site{Def: entries.Define(def), Span: def.At}
	if r.Size() == 0 {
		entries.AddKey(index.KeyAny, r.Start, site)
	} else {
		entries.AddRange(r, site)
	}
}
