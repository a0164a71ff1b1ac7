package report

import (
	"slices"
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A memoryMap is one listing of a process's mappings.
type memoryMap struct {
	lastLine int
	process  int
	modules  []stack.Image // by address
}

var (
	// 563ed3a57000-563ed3a59000 r-xp 00000000 fe:00 1148022    /src/app/orderd
	procMapping = pattern(`(?i)\b([0-9a-f]{4,16})-([0-9a-f]{4,16})\s+([r-][w-][x-][ps])\s+([0-9a-f]+)\s+[0-9a-f]+:[0-9a-f]+\s+\d+\s*(.*)$`)
	// 0x5619d7565000  0x5619d7566000  0x1000  0x1000  r-xp  /src/app/orderd, where a core has no permissions
	gdbMapping = pattern(`(?i)0x([0-9a-f]+)\s+0x([0-9a-f]+)\s+0x[0-9a-f]+\s+0x([0-9a-f]+)(?:\s+([r-][w-][x-][ps]))?(?:\s+([/\[].*))?$`)
)

func readMapping(line string) (mapping stack.Mapping, file string, ok bool) {
	var start, end, permissions, offset string
	if containsAny(line, "-p", "xp", "-s", "xs", "-P", "XP") {
		if m := procMapping().FindStringSubmatch(line); m != nil {
			start, end, permissions, offset, file = m[1], m[2], m[3], m[4], m[5]
		}
	}
	if start == "" && strings.Count(line, "0x") >= 4 {
		if m := gdbMapping().FindStringSubmatch(line); m != nil {
			start, end, offset, permissions, file = m[1], m[2], m[3], m[4], m[5]
		}
	}
	const maxPath = 8192 // a module's name is hashed for each of its frames
	file = file[:min(len(file), maxPath)]
	mapping = stack.Mapping{Start: hexOf(start), End: hexOf(end), Offset: symbolize.FileOffset(hexOf(offset)), Code: strings.ContainsAny(permissions, "xX")}
	return mapping, file, mapping.Start < mapping.End
}

// scanMaps reads /proc/PID/maps and gdb's info proc mappings. A listing ends where the addresses stop rising.
func scanMaps(r *logReader) {
	const (
		maxGap      = 4 << 20 // between the segments of one file
		maxMappings = 64      // of one file
	)
	var highest symbolize.Address
	for i, line := range r.unclaimed {
		mapping, file, ok := readMapping(line)
		if !ok {
			continue
		}
		if len(r.maps) == 0 || mapping.Start < highest {
			r.maps = append(r.maps, memoryMap{process: r.newProcess()})
		}
		listing := &r.maps[len(r.maps)-1]
		r.claimed[i], listing.lastLine, highest = true, i, mapping.End
		if !strings.HasPrefix(file, "/") && file != "[vdso]" {
			continue
		}
		if n := len(listing.modules); n > 0 {
			last := &listing.modules[n-1]
			if last.Name == file && mapping.Start-last.Mappings[len(last.Mappings)-1].End <= maxGap && len(last.Mappings) < maxMappings {
				last.Mappings = append(last.Mappings, mapping)
				continue
			}
		}
		listing.modules = append(listing.modules, stack.Image{Name: file, Mappings: []stack.Mapping{mapping}, Process: listing.process})
	}
}

func (m *memoryMap) moduleAt(address symbolize.Address) *stack.Image {
	i := sort.Search(len(m.modules), func(i int) bool { return m.modules[i].Mappings[0].Start > address }) - 1
	if i < 0 || !slices.ContainsFunc(m.modules[i].Mappings, func(in stack.Mapping) bool { return in.Start <= address && address < in.End }) {
		return nil
	}
	return &m.modules[i]
}

// mapOf picks the listing that holds the most of a stack's addresses, of the next one and the one before.
func (r *logReader) mapOf(s *stack.Stack) (best *memoryMap) {
	next := sort.Search(len(r.maps), func(i int) bool { return r.maps[i].lastLine >= s.Frames[0].Line })
	most := 0
	for _, i := range [...]int{next, next - 1} {
		if i < 0 || i >= len(r.maps) {
			continue
		}
		held := 0
		for _, f := range s.Frames {
			if r.maps[i].moduleAt(f.Address) != nil {
				held++
			}
		}
		if held > most {
			best, most = &r.maps[i], held
		}
	}
	return best
}

// placeFrames gives a stack of run-time addresses its images: from a listing of mappings if there is one, and
// otherwise the program, whose base is to be inferred. Stacks of one process give its number; others give 0.
func (r *logReader) placeFrames(s *stack.Stack, process int) {
	listing := r.mapOf(s)
	if listing == nil {
		if s.Process = process; process == 0 {
			s.Process = r.newProcess()
		}
		if slices.ContainsFunc(s.Frames, func(f stack.Frame) bool { return f.Image == 0 && f.Address != 0 }) {
			r.image(stack.Image{InferBase: true, Process: s.Process})
		}
		return
	}
	s.Process = listing.process
	for i := range s.Frames {
		f := &s.Frames[i]
		if module := listing.moduleAt(f.Address); module != nil && f.Image == 0 {
			f.Image = r.image(*module)
		}
	}
}
