package report

import (
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// perf script prints a heading for each sample, and under it a call chain of file offsets. With no chain, the
// heading ends with a run-time address. Mappings and build IDs come with --show-mmap-events.
//
//	render 3034 8699.338751: PERF_RECORD_MMAP2 3034/3034: [0x55b84a01d000(0x1000) @ 0 <8eee4349>]: r-xp /src/app/render
//	render 3034 8699.348609:   10101010 cpu-clock:u:
//	             8a9 blur+0x19 (/src/app/render)
var (
	perfMapping = pattern(`PERF_RECORD_MMAP2? -?(\d+)/\d+: \[(\w+)\((\w+)\) @ (\w+)(?: <([0-9a-fA-F]{1,128})>)?[^\]]*\]: (\S+) (.+)$`)
	perfHeading = pattern(`^(.*?)\s+(\d+)(?:/(\d+))?\s+(?:\[\d+\]\s+)?\d+\.\d+:\s*(?:\d+\s+)?(?:\S+:(?:\s+|$))?(.*)$`)
)

type perfReader struct {
	stackBuilder
	pid       string
	mapped    map[string][]stack.Image // by pid
	lastFile  map[string]stack.Image   // the last mapping of each file, in any process
	processes map[string]int
}

func scanPerfScript(r *logReader) {
	p := perfReader{stackBuilder: stackBuilder{logReader: r}, mapped: map[string][]stack.Image{}, lastFile: map[string]stack.Image{}, processes: map[string]int{}}
	inSample, inlined := false, []symbolize.Frame(nil)
	for i, line := range r.unclaimed {
		f, file, isFrame := readPerfFrame(line)
		if !isFrame || strings.Contains(line, ": ") && perfHeading().MatchString(line) {
			if strings.Contains(line, "PERF_RECORD_") {
				p.readMapping(i, line)
			} else if strings.Contains(line, ":") && strings.Contains(line, ".") && p.readHeading(i, line) {
				inSample, inlined = true, nil
			}
			continue
		}
		if !inSample {
			continue
		}
		if file == "inlined" { // the same address follows, with its file
			if _, next := r.following(i); strings.HasPrefix(next, line[:strings.IndexAny(line, " \t")+1]) && f.Known != nil {
				f.Known[0].Inlined = true
				inlined, r.claimed[i] = append(inlined, f.Known...), true
				continue
			}
		}
		if f.Known != nil {
			f.Known = append(inlined, f.Known...)
		}
		// The first frame past the kernel's is where the program was interrupted.
		if inlined = nil; len(p.Frames) > 0 && inKernel(p.last().Address) == inKernel(f.Address) {
			f.Role = stack.MaybeMoved
		}
		p.placeChained(&f, file)
		p.add(f, i, i)
	}
	p.end()
}

func inKernel(address symbolize.Address) bool { return address>>48 == 0xffff }

// readPerfFrame reads an address, a symbol and a file in parentheses.
func readPerfFrame(line string) (f stack.Frame, file string, ok bool) {
	word, rest := cutWord(line)
	open := strings.LastIndex(strings.TrimSuffix(rest, " (deleted))"), " (")
	if open < 0 || !strings.HasSuffix(rest, ")") {
		return f, "", false
	}
	address, err := strconv.ParseUint(word, 16, 64)
	if err != nil {
		return f, "", false
	}
	f.Address, file = symbolize.Address(address), rest[open+2:len(rest)-1]
	if name, _, _ := strings.Cut(strings.TrimSpace(rest[:open]), "+0x"); name != "" && name != "[unknown]" {
		f.Known = []symbolize.Frame{told(name, symbolize.Span{})}
	}
	return f, file, true
}

func (p *perfReader) process(pid string) int {
	if p.processes[pid] == 0 {
		p.processes[pid] = p.newProcess()
	}
	return p.processes[pid]
}

func (p *perfReader) readMapping(i int, line string) {
	p.claimed[i] = true
	m := perfMapping().FindStringSubmatch(line)
	if m == nil || !strings.Contains(m[6], "x") {
		return
	}
	start := hexOf(m[2])
	image := stack.Image{Name: m[7], BuildID: strings.ToLower(m[5]), Process: p.process(m[1]), Mappings: []stack.Mapping{
		{Start: start, End: start + hexOf(m[3]), Offset: symbolize.FileOffset(hexOf(m[4])), Code: true},
	}}
	p.mapped[m[1]], p.lastFile[image.Name] = append(p.mapped[m[1]], image), image
}

func (p *perfReader) readHeading(i int, line string) bool {
	m := perfHeading().FindStringSubmatch(line)
	if m == nil {
		return false
	}
	p.begin(m[1] + " " + m[2])
	p.pid, p.Weight, p.Unit, p.Process = m[2], 1, "samples", p.process(m[2])
	if f, file, ok := readPerfFrame(m[4]); ok {
		if file != "[unknown]" {
			f.Image = p.image(p.imageOf(file))
		}
		p.add(f, i, i)
	}
	return true
}

// imageOf finds a file's last mapping. A heading may give only a thread's number, which no mapping has.
func (p *perfReader) imageOf(file string) stack.Image {
	const maxSearched = 500
	mapped := p.mapped[p.pid]
	for i := len(mapped) - 1; i >= max(0, len(mapped)-maxSearched); i-- {
		if mapped[i].Name == file {
			return mapped[i]
		}
	}
	if image, ok := p.lastFile[file]; ok {
		return image
	}
	return stack.Image{Name: file, InferBase: true, Process: p.Process}
}

func (p *perfReader) placeChained(f *stack.Frame, file string) {
	offset := f.Address
	if name, digits, found := strings.Cut(file, "+0x"); found { // -F +dsoff
		file, offset = name, hexOf(digits)
	}
	if file == "[unknown]" || file == "inlined" {
		return
	}
	image := p.imageOf(file)
	if f.Image = p.image(image); strings.HasPrefix(file, "[") {
		return
	}
	// Some versions print run-time addresses in chains.
	if len(image.Mappings) == 0 || offset < image.Mappings[0].Start || offset >= image.Mappings[0].End {
		f.Offset = new(symbolize.FileOffset(offset))
	}
}
