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

	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A flameGraph has callers above their callees, each as wide as its share of the weight.
type flameGraph struct {
	Total     string
	Height    int
	Cells     []flameCell
	Unzoom    string
	Cut       bool // some cells were left out, and zooming in shows them
	Functions []functionCost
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
	lastStack   int // so that recursion counts once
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
	parent       *call
	children     []*call
}

const (
	flameRow      = 20 // pixels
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
			calls = append(calls, call{name: f.Title(), module: cmp.Or(f.Module, f.Title()), inlined: f.Inlined})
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

func (v *visit) flameGraph(r *stack.Report) (*flameGraph, pager) {
	root := &call{name: "all"}
	byID, costs := map[uint64]*call{}, map[string]*functionCost{}
	var path []call
	var unit string
	for i := range r.Stacks {
		t := &r.Stacks[i]
		if t.Weight <= 0 {
			continue
		}
		at := root
		root.weight, unit, path = root.weight+t.Weight, t.Unit, callsOf(r, t, path[:0])
		for depth, step := range path {
			id := xxh3.HashStringSeed(step.name, at.id)
			if byID[id] == nil {
				byID[id] = &call{name: step.name, module: step.module, inlined: step.inlined, id: id, parent: at}
				at.children = append(at.children, byID[id])
			}
			at = byID[id]
			at.weight += t.Weight
			cost := costs[step.name]
			if cost == nil {
				cost = &functionCost{Name: step.name}
				costs[step.name] = cost
			}
			if cost.lastStack != i+1 {
				cost.lastStack, cost.Total.weight = i+1, cost.Total.weight+t.Weight
			}
			if depth == len(path)-1 {
				cost.Self.weight += t.Weight
			}
		}
	}
	whole := amount{root.weight, root.weight, unit}
	graph := &flameGraph{Total: whole.String()}
	zoom, _ := strconv.ParseUint(v.param("zoom"), 36, 64) // a path that new symbols have renamed shows the whole
	if byID[zoom] != nil {
		graph.Unzoom = v.here("zoom", "")
	}
	v.drawFlames(graph, cmp.Or(byID[zoom], root), whole)

	ranked, pages := paginate(v, slices.SortedFunc(maps.Values(costs), func(a, b *functionCost) int {
		return cmp.Or(cmp.Compare(b.Self.weight, a.Self.weight), cmp.Compare(b.Total.weight, a.Total.weight), strings.Compare(a.Name, b.Name))
	}), 25)
	for _, cost := range ranked {
		graph.Functions = append(graph.Functions, functionCost{Name: cost.Name, Self: whole.part(cost.Self.weight), Total: whole.part(cost.Total.weight)})
	}
	return graph, pages
}

func (a amount) part(weight int64) amount { return amount{weight, a.whole, a.unit} }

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
			if name := splitName(p.name); p.width > 0.02 {
				cell.Label = fmt.Sprintf("%.160s", onlyIf(p.width*140 > float64(len(name.Before+name.Main)), name.Before)+name.Main)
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
