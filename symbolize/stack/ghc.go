package stack

import (
	"context"
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A GHCFrame is what an entry of a GHC stack has beside its location.
type GHCFrame struct {
	Word      int           `json:"word"` // where its info pointer is among the stack's words, counted from 0
	Size      int           `json:"size"` // in words, with the info pointer
	FrameType string        `json:"frame_type"`
	Payload   []PayloadWord `json:"payload,omitempty"`
}

// A PayloadWord is one of the words that follow a frame's info pointer.
type PayloadWord struct {
	Value symbolize.Address `json:"value"`
	Kind  string            `json:"kind"`
	Field string            `json:"field,omitempty"` // its name, in the runtime's own frames
	// Closure describes what a pointer leads to, if that is a static closure.
	Closure *symbolize.Frame `json:"closure,omitempty"`
}

// The kinds of payload word.
const (
	PayloadPointer = "pointer"
	PayloadPlain   = "word"
	PayloadUnknown = "unknown" // an argument of a function that is on the heap
)

// A ghcWalk splits one stack's words into frames.
type ghcWalk struct {
	space   *space
	process *process
	words   []symbolize.Address
	payload []PayloadWord // one for each word, which the frames share out
	layouts map[*loadedImage]*ghc.Layouts
	frames  []GHCFrame
}

func (s *space) decodeGHCWords(ctx context.Context, raw *Stack, trace *Trace) error {
	w := &ghcWalk{space: s, process: s.in(raw.Process), words: raw.GHCWords, payload: make([]PayloadWord, len(raw.GHCWords)), layouts: map[*loadedImage]*ghc.Layouts{}}
	if err := w.prefetch(ctx); err != nil {
		return err
	}
	obstacle, err := w.walk(ctx)
	if err != nil {
		return err
	}
	if obstacle != "" {
		s.warn("%s", obstacle)
	}

	queries := make([]index.Query, len(w.frames))
	for i := range w.frames {
		queries[i] = index.Query{Address: w.words[w.frames[i].Word], Return: true}
	}
	if trace.Entries, err = s.locate(ctx, w.process, queries); err != nil {
		return err
	}
	for i := range trace.Entries {
		trace.Entries[i].GHCFrame = &w.frames[i]
	}
	trace.layout = appendGHCStack
	return w.resolveClosures(ctx)
}

// prefetch gets all the layouts that the walk may need, so that it does not wait for them one by one.
func (w *ghcWalk) prefetch(ctx context.Context) error {
	inCode := map[*loadedImage][]uint64{}
	for _, word := range w.words {
		if m := w.process.find(word); m != nil && m.build != nil {
			if w.layouts[m] == nil {
				w.layouts[m] = ghc.OpenLayouts(m.build.Index)
			}
			if m.build.Index.Summary().Code.Contains(word - m.bias) {
				inCode[m] = append(inCode[m], uint64(word-m.bias))
			}
		}
	}
	for m, addresses := range inCode {
		if err := w.layouts[m].Prefetch(ctx, addresses); err != nil {
			return err
		}
	}
	return nil
}

// walk goes as far as it can. Unless that is a stop frame in the last word, it says what was in the way.
func (w *ghcWalk) walk(ctx context.Context) (obstacle string, err error) {
	last := ghc.RetSmall
	for at := 0; at < len(w.words); at += w.frames[len(w.frames)-1].Size {
		if last == ghc.StopFrame {
			return fmt.Sprintf("the GHC stack goes on for %d words after its stop frame; they were not read", len(w.words)-at), nil
		}
		var layout ghc.Layout
		if layout, obstacle, err = w.layoutAt(ctx, at); obstacle != "" || err != nil {
			return fmt.Sprintf("the walk of the GHC stack stopped at word %d, %s: %s", at, w.words[at], obstacle), err
		}
		if err := w.addFrame(ctx, at, layout); err != nil {
			return "", err
		}
		last = layout.Type
	}
	switch {
	case last == ghc.UnderflowFrame:
		return "the GHC stack ends at an underflow frame; append the words of the next chunk to see the frames beyond it", nil
	case last != ghc.StopFrame && len(w.words) > 0:
		return "the GHC stack ends before its stop frame, so its outer frames are missing", nil
	}
	return "", nil
}

// retFunFields is the number of words between a RET_FUN frame's info pointer and the function's arguments.
const retFunFields = 2

// layoutAt describes the frame that begins at a word, or else says why it cannot.
func (w *ghcWalk) layoutAt(ctx context.Context, at int) (layout ghc.Layout, obstacle string, err error) {
	m := w.process.find(w.words[at])
	switch {
	case m == nil:
		return layout, "it is in no image; list the program and its libraries, libHSrts among them, each with its load bias", nil
	case m.build == nil:
		return layout, fmt.Sprintf("it is in the image %s %s, and %s", m.Name, m.BuildID, m.status.Explain()), nil
	case !m.build.Index.Summary().HasCode:
		return layout, fmt.Sprintf("build %s has only a debug file, and frame sizes are in the code; upload the executable", m.build.ID), nil
	case w.layouts[m].Empty():
		return layout, fmt.Sprintf("build %s holds no Haskell stack frames", m.build.ID), nil
	}
	layout, found, err := w.layouts[m].Frame(ctx, w.words[at]-m.bias)
	left := len(w.words) - at - 1
	switch {
	case !found:
		return layout, fmt.Sprintf("it is not the info pointer of a stack frame in build %s; check the build, its load bias, and that the words begin at the top of the stack", m.build.ID), err
	case layout.Type == ghc.RetBCO:
		return layout, "it is a frame of the interpreter, whose size is on the heap", nil
	case layout.Type == ghc.RetFun && (left < retFunFields || uint64(w.words[at+1]) > uint64(left-retFunFields)), layout.Words > left:
		return layout, fmt.Sprintf("its %s frame is longer than the %d words that are left", layout.Type, left+1), nil
	}
	return layout, "", nil
}

func (w *ghcWalk) addFrame(ctx context.Context, at int, layout ghc.Layout) error {
	size := 1 + layout.Words
	if layout.Type == ghc.RetFun {
		size = 1 + retFunFields + int(w.words[at+1])
	}
	payload := w.payload[at+1 : at+size : at+size]
	for i := range payload {
		payload[i] = PayloadWord{Value: w.words[at+1+i], Kind: PayloadUnknown}
	}
	w.frames = append(w.frames, GHCFrame{Word: at, Size: size, FrameType: layout.Type.String(), Payload: payload})
	if layout.Type != ghc.RetFun {
		classify(payload, layout.Bitmap)
		nameFields(payload, layout.Type)
		return nil
	}

	payload[0].Field, payload[0].Kind = "size", PayloadPlain
	payload[1].Field, payload[1].Kind = "function", PayloadPointer
	if m := w.process.find(payload[1].Value); w.layouts[m] != nil {
		arguments, found, err := w.layouts[m].Arguments(ctx, payload[1].Value-m.bias)
		if found && arguments.Words == len(payload)-retFunFields {
			classify(payload[retFunFields:], arguments)
		}
		return err
	}
	return nil
}

func classify(payload []PayloadWord, bitmap ghc.Bitmap) {
	for i := range payload {
		if payload[i].Kind = PayloadPlain; bitmap.IsPointer(i) {
			payload[i].Kind = PayloadPointer
		}
	}
}

// nameFields names the words of the runtime's fixed frames, if their number is one that is known.
func nameFields(payload []PayloadWord, frameType ghc.ClosureType) {
	var fields []string
	switch frameType {
	case ghc.UpdateFrame:
		fields = []string{"updatee"}
	case ghc.CatchFrame:
		if fields = []string{"exceptions_blocked", "handler"}; len(payload)%2 == 1 {
			fields = fields[1:] // newer runtimes keep the mask in a frame of its own
		}
	case ghc.AtomicallyFrame:
		fields = []string{"code", "result"}
	case ghc.CatchSTMFrame:
		fields = []string{"code", "handler"}
	case ghc.CatchRetryFrame:
		fields = []string{"running_alt_code", "first_code", "alt_code"}
	case ghc.UnderflowFrame:
		fields = []string{"next_chunk"}
	case ghc.AnnFrame:
		fields = []string{"annotation"}
	case ghc.StopFrame:
	default:
		return
	}
	if profiling := []string{"cost_centre_stack", "profiling"}; len(payload) == len(profiling)+len(fields) {
		fields = slices.Concat(profiling, fields)
	}
	if len(payload) == len(fields) {
		for i, field := range fields {
			payload[i].Field = field
		}
	}
}

// resolveClosures names the pointers that lead into an image. All others lead to the heap, which is gone.
func (w *ghcWalk) resolveClosures(ctx context.Context) error {
	var queries []index.Query
	asked := map[symbolize.Address]int{}
	for _, word := range w.payload {
		closure := ghc.Untag(word.Value)
		if _, seen := asked[closure]; word.Kind == PayloadPointer && !seen && w.layouts[w.process.find(closure)] != nil {
			asked[closure], queries = len(queries), append(queries, index.Query{Address: closure})
		}
	}
	closures, err := w.space.locate(ctx, w.process, queries)
	if err != nil {
		return err
	}
	for i := range w.payload {
		word := &w.payload[i]
		if n, found := asked[ghc.Untag(word.Value)]; found && word.Kind == PayloadPointer && len(closures[n].Frames) > 0 && !closures[n].Inexact {
			word.Closure = &closures[n].Frames[0]
		}
	}
	return nil
}
