package index

import (
	"cmp"

	"github.com/wherefrom/wherefrom/symbolize"
)

// At is the answer to query i. The next call reuses the location and its slice of frames; the strings stay valid.
func (r *Results) At(i int) *symbolize.Location {
	h, l := r.hit(i), &r.location
	*l = symbolize.Location{Address: r.queries[i].Address, Status: symbolize.StatusOK, Frames: l.Frames[:0]}
	if h.block == nil {
		l.Status, l.Hint = r.blocks.index.summary.explainMiss(r.queries[i])
		return l
	}
	unit := r.unit(h)
	for w := r.walk(h); w.next(l); {
		l.Frames = append(l.Frames, w.def.frame)
		f := &l.Frames[len(l.Frames)-1]
		f.Module, f.Span, f.Inlined = cmp.Or(f.Module, unit), w.span, w.inlined()
		if w.inOwnFile {
			f.Span.File = w.def.frame.Span.File
		}
	}
	return l
}

// AppendJSON appends what [Results.At] gives, under another address. It is several times as fast as
// rendering that, because most of each frame is copied from text that is kept with its definition.
func (r *Results) AppendJSON(dst []byte, i int, address symbolize.Address) []byte {
	h, l := r.hit(i), symbolize.Location{Address: address, Status: symbolize.StatusOK}
	if h.block == nil {
		l.Status, l.Hint = r.blocks.index.summary.explainMiss(r.queries[i])
		return l.AppendJSON(dst)
	}
	dst = append(l.AppendJSONHead(append(dst, '{')), symbolize.JSONFrames...)
	unit := ""
	for w := r.walk(h); w.next(&l); {
		if unit == "" && w.def.json.LacksModule() {
			unit = r.unit(h)
		}
		dst = append(w.def.json.Append(dst, unit, &w.span, w.inOwnFile, w.inlined()), ',')
	}
	dst[len(dst)-1] = ']'
	return append(l.AppendJSONTail(dst), '}')
}

// hit expects to be asked in order.
func (r *Results) hit(i int) hit {
	if i%groupSize == 0 {
		r.blocks.warmDefs(r.hits[i:min(i+groupSize, len(r.hits))])
	}
	return r.hits[i]
}

// unit is the module of a hit's frames that have none.
func (r *Results) unit(h hit) string {
	s := &h.block.scopes[h.scope]
	for s.parent != NoScope {
		s = &h.block.scopes[s.parent]
	}
	return r.blocks.file(s.call.file)
}

// A frameWalk goes through a hit's frames, from the most inlined outward.
type frameWalk struct {
	blocks  *blockSet
	hit          // its row moves on to the next frame
	hasLine bool // the first frame has

	def       *definition
	span      symbolize.Span // without its file if that is the definition's
	inOwnFile bool
}

func (r *Results) walk(h hit) frameWalk {
	return frameWalk{blocks: &r.blocks, hit: h, hasLine: h.at.file != noSpan}
}

func (w *frameWalk) inlined() bool { return w.scope != NoScope }

// next moves to the next frame. After the last, it gives the location what follows from that.
func (w *frameWalk) next(l *symbolize.Location) bool {
	if w.scope == NoScope {
		l.Inexact, l.Hint = w.def.keyed && w.ranged, w.def.hint
		if !w.hasLine {
			l.Hint = w.def.hintIfNoLine
		}
		return false
	}
	s := &w.block.scopes[w.scope]
	w.def = w.blocks.def(s.def)
	w.span, w.inOwnFile = w.block.span(w.at, w.def.line), w.at.file == ownFile
	if w.at.file < noSpan {
		w.span.File = w.blocks.file(w.at.file)
	}
	w.scope, w.at = s.parent, s.call
	return true
}

func (s *Summary) explainMiss(q Query) (symbolize.Status, string) {
	if q.Return {
		q.Address = s.StepBack(q.Address)
	}
	switch {
	case len(s.Tables) == 0 && len(s.Code) == 0:
		return symbolize.StatusNoTables, s.NoTablesHint
	case !s.Code.Contains(q.Address):
		return symbolize.StatusNotFound, ""
	case s.Described.Contains(q.Address):
		return symbolize.StatusNotFound, s.NotFoundHint
	}
	return symbolize.StatusNoTables, s.NoTablesHint
}
