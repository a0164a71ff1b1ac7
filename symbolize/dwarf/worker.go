package dwarf

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A worker decodes one unit at a time, in memory that it reuses.
type worker struct {
	*reader
	*result

	abbrevs, splitAbbrevs abbrevParser
	outliner              outliner
	speller               speller

	// Of the current unit:
	unit         *unit
	marks        []mark
	unitFile     index.FileID
	fileIDs      []index.FileID         // by the line table's numbers; 0 until first used
	foreignFiles bulk.Map[index.FileID] // by another unit, and its table's number
	lines        lineTable
	functions    []function
	ranges       []symbolize.Range // of its functions
	scopes       []index.ScopeID   // of each mark, plus one
	origins      bulk.Map[index.DefID]
	targets      bulk.Map[calls.Site]

	inlined []index.Inlined
	scratch []symbolize.Range
}

func (w *worker) decodeAll(j job) {
	for _, u := range j.units {
		if u.typeOffset != 0 {
			continue
		}
		w.units++
		if err := w.decode(u); err != nil {
			w.addDamage(fmt.Errorf("the DWARF unit at %#x: %w", u.offset, err))
		}
	}
	if j.damage != nil {
		w.units++
		w.addDamage(j.damage)
	}
}

func (w *worker) decode(u *unit) (err error) {
	defer cursor.Catch(&err, "its functions")
	u.open(&w.abbrevs)
	if u.isSkeleton {
		if split := w.splits.join(u); split != nil {
			u = split
			u.open(&w.splitAbbrevs)
		} else {
			w.missingSplits++
		}
	}
	if w.addNamedCode(u) {
		return nil
	}
	w.start(u)
	w.findFunctions()
	if len(w.functions) > 0 || u.root.tag != tagPartialUnit {
		w.readLines()
	}
	for _, f := range w.functions {
		w.addFunction(f)
	}
	w.addUndescribedCode()
	for _, m := range w.marks {
		if m.role == roleVariable {
			w.addVariable(m)
		}
	}
	return nil
}

func (w *worker) start(u *unit) {
	w.unit, w.marks, w.unitFile = u, u.outlineWith(&w.outliner).marks, w.entries.File(u.fileName())
	w.scopes, w.fileIDs = bulk.Zeroed(w.scopes, len(w.marks)), w.fileIDs[:0]
	w.lines.sequences = w.lines.sequences[:0]
	w.origins.Reset()
	w.foreignFiles.Reset()
	w.targets.Reset()
	w.speller.reset()
}

// fileName is the unit's own source file, as the compiler was given it.
func (u *unit) fileName() string {
	if u.root.name == "" || u.root.name == "<artificial>" {
		return ""
	}
	return path.Clean(u.root.name)
}

func (w *worker) readLines() {
	header := w.unit.lineHeader()
	w.lines.run(header, w.place)
	w.linesEnd = header.end
	number, id := index.FileID(1), index.FileID(0)
	for i := range w.lines.rows {
		row := &w.lines.rows[i]
		if row.File != number || i == 0 {
			number, id = row.File, w.fileID(w.unit, uint64(row.File))
		}
		row.File = id
	}
	slices.SortFunc(w.lines.sequences, func(a, b sequence) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.first-b.first) })
}

// fileID turns a number in a unit's line table into the entries' number for that path.
func (w *worker) fileID(u *unit, number uint64) index.FileID {
	if u != w.unit {
		key := ref{u, uint32(min(number, math.MaxUint32))}.key()
		id, known := w.foreignFiles.Get(key)
		if !known {
			id, _ = w.foreignFiles.Add(key, w.entries.File(u.lineHeader().path(number)))
		}
		return id
	}
	if len(w.fileIDs) == 0 {
		w.fileIDs = bulk.Zeroed(w.fileIDs, len(u.lineHeader().files))
	}
	if number >= uint64(len(w.fileIDs)) {
		return 0
	}
	if w.fileIDs[number] == 0 {
		w.fileIDs[number] = w.entries.File(u.lineHeader().path(number))
	}
	return w.fileIDs[number]
}
