package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A flameGraph has callers above their callees, each as wide as its share of the weight.
type flameGraph struct {
	Total     string
	Height    int
	Cells     []flameCell
	Unzoom    string
	Cut       bool // some cells were left out, and zooming in shows them
	Functions []*functionCost
}

type flameCell struct {
	X, Width    float64
	Y           int
	Title, Link string
	Label       string // empty where none would fit
	Colour      int
}

type functionCost struct {
	Name        string
	Self, Total amount
	Hottest     *hotLine
	lastStack   *stack.Trace // so that recursion counts once
}

// A hotLine is where a function spends its own weight.
type hotLine struct {
	symbolize.Span
	Build    symbolize.BuildID
	function *functionCost
}

// An amount is a part of a profile's weight.
type amount struct {
	weight, whole int64
	unit          string
}

// Share is between 0 and 1.
func (a amount) Share() float64 { return float64(a.weight) / float64(max(a.whole, 1)) }

// Percent is the share for a reader.
func (a amount) Percent() string { return fmt.Sprintf("%.1f%%", 100*a.Share()) }

func (a amount) String() string {
	switch a.unit {
	case "bytes":
		return humanize.IBytes(uint64(a.weight))
	case "nanoseconds":
		return time.Duration(a.weight).Round(time.Microsecond).String()
	}
	return comma(a.weight) + " " + a.unit
}

// A call is one path from the root of the graph.
type call struct {
	name, module string
	inlined      bool
	id           uint64 // a hash of the path, which a zoom's URL holds
	weight       int64
	cost         *functionCost
	parent       *call
	children     []*call
}

const (
	flameRow      = 20  // pixels
	flameColumns  = 160 // characters, at the usual width
	flameDepth    = 64
	flameCells    = 2500
	narrowestCell = 0.002
)

// callsOf appends a stack's functions from the outermost in, each cycle once so that deep recursion stays in view.
func callsOf(r *stack.Report, t *stack.Trace, calls []call) []call {
	for n := range t.Shown {
		e := &t.Entries[n]
		for i := range e.Frames {
			f := &e.Frames[i]
			calls = append(calls, call{name: f.Title(), module: cmp.Or(f.Module, f.Span.File, f.Title()), inlined: f.Inlined})
		}
		switch {
		case len(e.Frames) > 0:
		case e.SignalFrame:
			calls = append(calls, call{name: "[signal]"})
		case e.Image > 0:
			calls = append(calls, call{name: "[" + r.Images[e.Image-1].Title() + "]"})
		default:
			calls = append(calls, call{name: "[unknown]"})
		}
	}
	slices.Reverse(calls)
	return calls
}

// A callTree is a profile's stacks, merged.
type callTree struct {
	root  call
	unit  string
	byID  map[uint64]*call
	costs map[string]*functionCost
	lines map[hotLine]int64
}

func mergeStacks(r *stack.Report) *callTree {
	tree := &callTree{root: call{name: "all"}, byID: map[uint64]*call{}, costs: map[string]*functionCost{}, lines: map[hotLine]int64{}}
	var path []call
	for i := range r.Stacks {
		if t := &r.Stacks[i]; t.Weight > 0 {
			path = callsOf(r, t, path[:0])
			tree.add(r, t, path)
		}
	}
	return tree
}

func (tree *callTree) add(r *stack.Report, t *stack.Trace, path []call) {
	at := &tree.root
	at.weight, tree.unit = at.weight+t.Weight, t.Unit
	var cost *functionCost
	for _, step := range path {
		id := xxh3.HashStringSeed(step.name, at.id)
		next := tree.byID[id]
		if next == nil {
			if tree.costs[step.name] == nil {
				tree.costs[step.name] = &functionCost{Name: step.name}
			}
			next = &call{name: step.name, module: step.module, inlined: step.inlined, id: id, parent: at, cost: tree.costs[step.name]}
			tree.byID[id], at.children = next, append(at.children, next)
		}
		at, cost = next, next.cost
		if at.weight += t.Weight; cost.lastStack != t {
			cost.lastStack, cost.Total.weight = t, cost.Total.weight+t.Weight
		}
	}
	if cost == nil {
		return
	}
	cost.Self.weight += t.Weight
	if e := &t.Entries[0]; len(e.Frames) > 0 && e.Frames[0].Span.Line > 0 {
		span := e.Frames[0].Span
		line := hotLine{symbolize.Span{File: span.File, Line: span.Line}, buildOf(r, e), cost}
		if tree.lines[line] += t.Weight; cost.Hottest == nil || tree.lines[line] > tree.lines[*cost.Hottest] {
			cost.Hottest = &line
		}
	}
}

func (v *visit) flameGraph(r *stack.Report) (*flameGraph, pager) {
	tree := mergeStacks(r)
	whole := amount{tree.root.weight, tree.root.weight, tree.unit}
	graph := &flameGraph{Total: whole.String()}
	zoom, _ := strconv.ParseUint(v.param("zoom"), 36, 64) // a path that new symbols have renamed shows the whole
	if tree.byID[zoom] != nil {
		graph.Unzoom = v.here("zoom", "")
	}
	v.drawFlames(graph, cmp.Or(tree.byID[zoom], &tree.root), whole)

	var pages pager
	graph.Functions, pages = paginate(v, slices.SortedFunc(maps.Values(tree.costs), func(a, b *functionCost) int {
		return cmp.Or(cmp.Compare(b.Self.weight, a.Self.weight), cmp.Compare(b.Total.weight, a.Total.weight), strings.Compare(a.Name, b.Name))
	}), 25)
	for _, cost := range graph.Functions {
		cost.Self, cost.Total = whole.part(cost.Self.weight), whole.part(cost.Total.weight)
	}
	return graph, pages
}

func (a amount) part(weight int64) amount { return amount{weight, a.whole, a.unit} }

// flameLabel gives a function's own name, after as much of its scope as there is room for.
func flameLabel(name string, room int) string {
	parts := splitName(name)
	scope := []rune(parts.Before)
	if room -= len(parts.Main); room < min(len(scope), 4) || len(scope) == 0 {
		scope = nil
	} else if room < len(scope) {
		scope = append([]rune("…"), scope[len(scope)-room+1:]...)
	}
	return fmt.Sprintf("%.*s", flameColumns, string(scope)+parts.Main)
}

// drawFlames draws a call at full width under its nearest callers. It goes row by row, so that the bound on cells costs only depth.
func (v *visit) drawFlames(graph *flameGraph, focus *call, whole amount) {
	type placed struct {
		*call
		x, width float64
	}
	draw := func(row []placed) {
		for _, p := range row {
			share := whole.part(p.weight)
			cell := flameCell{
				X: p.x, Width: p.width, Y: graph.Height, Colour: colours,
				Title: fmt.Sprintf("%.300s%s: %s, %s", p.name, onlyIf(p.inlined, " (inlined)"), share, share.Percent()),
				Link:  v.here("zoom", onlyIf(p.parent != nil, strconv.FormatUint(p.id, 36))),
			}
			if p.module != "" {
				cell.Colour = int(xxh3.HashString(p.module) % colours)
			}
			if p.width > 0.02 {
				cell.Label = flameLabel(p.name, int(p.width*flameColumns)-1)
			}
			graph.Cells = append(graph.Cells, cell)
		}
		graph.Height += flameRow
	}
	var callers []*call
	for c := focus.parent; c != nil && len(callers) < 4; c = c.parent {
		callers = append(callers, c)
	}
	for _, c := range slices.Backward(callers) {
		draw([]placed{{c, 0, 1}})
	}
	for row := []placed{{focus, 0, 1}}; len(row) > 0; {
		if graph.Height >= flameDepth*flameRow || len(graph.Cells)+len(row) > flameCells {
			graph.Cut = true
			return
		}
		draw(row)
		var next []placed
		for _, p := range row {
			slices.SortFunc(p.children, func(a, b *call) int { return cmp.Or(cmp.Compare(b.weight, a.weight), strings.Compare(a.name, b.name)) })
			x := p.x
			for _, child := range p.children {
				width := float64(child.weight) / float64(focus.weight)
				if width < narrowestCell {
					graph.Cut = true
					break
				}
				next, x = append(next, placed{child, x, width}), x+width
			}
		}
		row = next
	}
}
