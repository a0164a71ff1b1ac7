package stack

import (
	"context"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/names"
)

// placeByName links the frames that a report gives as an offset from a symbol.
func placeByName(ctx context.Context, walks []*walk) error {
	byBuild := map[*Build][]*step{}
	for _, w := range walks {
		for i := range w.steps {
			if st := &w.steps[i]; st.Symbol != nil && st.image.build != nil {
				byBuild[st.image.build] = append(byBuild[st.image.build], st)
			}
		}
	}
	for build, steps := range byBuild {
		starts, err := findSymbols(ctx, build.Index, steps)
		if err != nil {
			return err
		}
		var lined []*step
		for _, st := range steps {
			if hasLine(st.Known) {
				lined = append(lined, st)
			} else {
				st.placeAtSymbol(starts[st.Symbol.Name])
			}
		}
		if err := placeAtLines(ctx, build.Index, lined, starts); err != nil {
			return err
		}
	}
	return nil
}

// findSymbols gives the addresses of the functions that go by each name that the steps use.
func findSymbols(ctx context.Context, ix *index.Index, steps []*step) (map[string][]symbolize.Address, error) {
	catalog, err := ix.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[string][]symbolize.Address{}
	for _, st := range steps {
		wanted[st.Symbol.Name] = nil
	}
	aliased := map[string]string{} // aliases are listed demangled
	for name := range wanted {
		aliased[names.Demangle(name)] = name
	}
	byAlias := map[string][]symbolize.Address{}
	for i := range catalog.Symbols {
		s := &catalog.Symbols[i]
		for _, name := range [...]string{s.Symbol, s.Name, elideTypeArguments(s.Symbol)} {
			if starts, ok := wanted[name]; ok && (len(starts) == 0 || starts[len(starts)-1] != s.Address) {
				wanted[name] = append(starts, s.Address)
			}
		}
		for _, alias := range s.Aliases {
			if name, ok := aliased[alias]; ok {
				byAlias[name] = append(byAlias[name], s.Address)
			}
		}
	}
	for name, starts := range byAlias {
		if wanted[name] == nil {
			wanted[name] = starts
		}
	}
	return wanted, nil
}

// elideTypeArguments spells a generic Go function as a traceback does.
func elideTypeArguments(symbol string) string {
	open, end := strings.IndexByte(symbol, '['), strings.LastIndexByte(symbol, ']')
	if open < 0 || end < open {
		return symbol
	}
	return symbol[:open] + "[...]" + symbol[end+1:]
}

// placeAtSymbol picks the start that agrees with the run-time address, which loading moves by whole pages only.
func (st *step) placeAtSymbol(starts []symbolize.Address) {
	offset := symbolize.Address(st.Symbol.Offset)
	possible := slices.DeleteFunc(slices.Clone(starts), func(start symbolize.Address) bool {
		if st.linked {
			return start+offset != st.link
		}
		return st.Address != 0 && (st.Address-start-offset)%pageSize != 0
	})
	switch {
	case len(possible) == 1:
		st.link, st.linked = possible[0]+offset, true
	case len(possible) == 0 && len(starts) > 0:
		st.image.fit.count(st, "is elsewhere in it")
	}
}

// placeAtLines links the frames whose line the report states, as Go's tracebacks do, where the build gives that
// same line. That tells a generic function's instances apart, and a faulting pc from a return address.
func placeAtLines(ctx context.Context, ix *index.Index, steps []*step, starts map[string][]symbolize.Address) error {
	var queries []index.Query
	first := map[SymbolOffset]int{}
	for _, st := range steps {
		if _, ok := first[*st.Symbol]; !ok {
			first[*st.Symbol] = len(queries)
			for _, start := range starts[st.Symbol.Name] {
				address := start + symbolize.Address(st.Symbol.Offset)
				queries = append(queries, index.Query{Address: address, Return: true}, index.Query{Address: address})
			}
		}
	}
	results, err := ix.Resolve(ctx, queries)
	if err != nil {
		return err
	}
	for _, st := range steps {
		st.linked = false
		physical, fits := st.Known[len(st.Known)-1].Span, false
		for i := first[*st.Symbol]; i < first[*st.Symbol]+2*len(starts[st.Symbol.Name]) && !st.linked; i++ {
			q, frames := queries[i], results.At(i).Frames
			if len(frames) == 0 || !sameLine(frames[len(frames)-1].Span, physical) || st.Address != 0 && (st.Address-q.Address)%pageSize != 0 {
				continue
			}
			// The runtime hides wrappers and some of its own functions. Where the chains differ, its word stands.
			if fits = true; sameLines(frames, st.Known) {
				st.link, st.linked, st.returns = q.Address, true, q.Return
			}
		}
		if fits {
			st.image.fit.count(st, "")
		} else {
			st.image.fit.count(st, "is not at "+physical.String())
		}
	}
	return nil
}

func sameLines(a, b []symbolize.Frame) bool {
	return slices.EqualFunc(a, b, func(a, b symbolize.Frame) bool { return sameLine(a.Span, b.Span) })
}
