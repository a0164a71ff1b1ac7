package perfdata

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// KernelPath is the path of the kernel's own mapping.
const KernelPath = "[kernel.kallsyms]"

// A File is a program or library that processes have mapped.
type File struct {
	Path    string
	BuildID string // empty if the recording does not say
	// Generated marks a process's anonymous code. Its path is that of the map which a JIT compiler writes for perf.
	Generated bool
}

// Files lists the first mapping of each file that any process had code from.
func (r *Recording) Files() (mappings []*Mapping, err error) {
	defer cursor.Catch(&err, "the perf.data")
	m, seen := newMachine(r.buildIDs), map[File]bool{}
	for rec := range r.recordsByTime {
		if rec.kind != recordMap && rec.kind != recordMap2 {
			continue
		}
		if mapping := m.readMapping(rec, 0); mapping != nil && !mapping.File.Generated && !seen[mapping.File] {
			mappings, seen[mapping.File] = append(mappings, mapping), true
			checkLimit(len(mappings), maxFiles, "files")
		}
	}
	return mappings, nil
}

// A Mapping is a part of a file at run-time addresses.
type Mapping struct {
	symbolize.Range
	Offset symbolize.FileOffset
	File   File
}

// A Process is an address space.
type Process struct {
	ID       int
	mappings []*Mapping // in order, and shared with the parent until either changes
	shared   bool
	kernel   *Process
}

// Mapping finds the code of the process, or of the kernel, at an address. It is nil if there is none.
func (p *Process) Mapping(address symbolize.Address) *Mapping {
	if i := p.firstAfter(address); i < len(p.mappings) && p.mappings[i].Contains(address) {
		return p.mappings[i]
	} else if p.kernel != nil {
		return p.kernel.Mapping(address)
	}
	return nil
}

// firstAfter is the place of the first mapping that ends after an address.
func (p *Process) firstAfter(address symbolize.Address) int {
	return sort.Search(len(p.mappings), func(i int) bool { return p.mappings[i].End > address })
}

// add replaces whatever was at a mapping's addresses. It counts the mappings that it had to copy from a shared list, and to move.
func (p *Process) add(m *Mapping) (copied, moved int) {
	if p.shared {
		p.mappings, p.shared, copied = slices.Clone(p.mappings), false, len(p.mappings)
	}
	first := p.firstAfter(m.Start)
	end, parts := first, []*Mapping{m}
	for ; end < len(p.mappings) && p.mappings[end].Start < m.End; end++ {
		old := p.mappings[end]
		if old.Start < m.Start {
			parts = slices.Insert(parts, 0, &Mapping{symbolize.Range{Start: old.Start, End: m.Start}, old.Offset, old.File})
		}
		if old.End > m.End {
			parts = append(parts, &Mapping{symbolize.Range{Start: m.End, End: old.End}, old.Offset + symbolize.FileOffset(m.End-old.Start), old.File})
		}
	}
	if len(parts) != end-first {
		moved = len(p.mappings) - end
	}
	p.mappings = slices.Replace(p.mappings, first, end, parts...)
	return copied, moved
}

// A machine is the processes and threads at one time.
type machine struct {
	buildIDs  map[string]string
	processes map[int32]*Process
	names     map[int32]string // by thread
	mapped    int              // bytes of the mappings made or copied so far
	moved     int
}

const kernelID = -1

func newMachine(buildIDs map[string]string) *machine {
	return &machine{buildIDs, map[int32]*Process{kernelID: {ID: kernelID}}, map[int32]string{0: "swapper"}, 0, 0}
}

func (m *machine) process(id int32) *Process {
	p := m.processes[id]
	if p == nil {
		p = &Process{ID: int(id), kernel: m.processes[kernelID]}
		m.processes[id] = p
		checkLimit(len(m.processes), maxThreads, "processes")
	}
	return p
}

func (m *machine) threadName(process, thread int32) string {
	return cmp.Or(m.names[thread], m.names[process])
}

func (m *machine) apply(rec record) {
	c := cursor.Cursor{Data: rec.body}
	switch id := int32(c.U32()); rec.kind {
	case recordName:
		const byExec = 1 << 13
		thread := int32(c.U32())
		if m.names[thread] = paddedString(c.Bytes(min(c.Left(), maxThreadName))); rec.flags&byExec != 0 {
			m.process(id).mappings = nil
		}
	case recordFork:
		// Perf makes up such records for the processes that were already running, and their mappings follow.
		const madeUp = 1 << 13
		parentID, thread, parentThread := int32(c.U32()), int32(c.U32()), int32(c.U32())
		if m.names[thread] = m.names[parentThread]; id != parentID && rec.flags&madeUp == 0 {
			parent, child := m.process(parentID), m.process(id)
			child.mappings, child.shared, parent.shared = parent.mappings, true, true
		}
	default:
		if mapping := m.readMapping(rec, id); mapping != nil {
			const mappingSize, pointerSize = 64, 8
			copied, moved := m.process(id).add(mapping)
			m.mapped, m.moved = m.mapped+mappingSize+len(mapping.File.Path)+pointerSize*copied, m.moved+moved
			checkLimit(m.moved, maxMoves, "moves of mappings")
			checkLimit(m.mapped, maxMappingBytes, "bytes of mappings")
		}
	}
	checkLimit(len(m.names), maxThreads, "threads")
}

// readMapping is nil for a mapping of data.
func (m *machine) readMapping(rec record, process int32) *Mapping {
	const isData, hasBuildID = 1 << 13, 1 << 14
	c := cursor.Cursor{Data: rec.body, Pos: 8}
	start := symbolize.Address(c.U64())
	mapping := &Mapping{Range: symbolize.Range{Start: start, End: start + symbolize.Address(c.U64())}, Offset: symbolize.FileOffset(c.U64())}
	if rec.flags&isData != 0 || mapping.End <= start {
		return nil
	}
	f := &mapping.File
	if rec.kind == recordMap2 {
		if identity := c.Bytes(32); rec.flags&hasBuildID != 0 {
			f.BuildID = hex.EncodeToString(identity[4:][:min(identity[0], 20)])
		}
	}
	f.Path = paddedString(c.Bytes(c.Left()))
	if strings.HasPrefix(f.Path, KernelPath) {
		f.Path = KernelPath // the name of the symbol at its start follows
	}
	f.BuildID, f.Path = cmp.Or(f.BuildID, m.buildIDs[f.Path]), strings.TrimSuffix(f.Path, " (deleted)")
	for _, prefix := range []string{"//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "[anon", "[heap]", "[stack"} {
		if strings.HasPrefix(f.Path, prefix) && f.BuildID == "" {
			*f = File{Path: fmt.Sprintf("/tmp/perf-%d.map", process), Generated: true}
		}
	}
	return mapping
}
