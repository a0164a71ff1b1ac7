package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/golang"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

const pageSize = 0x1000

// A loadedImage is an image with its build. It is the one place where run-time addresses become link-time ones.
type loadedImage struct {
	Image
	number int              // its place in the request, from 1
	build  *Build           // nil unless the status is ok
	status symbolize.Status // of every address in it, if there is no build
	bias   symbolize.Address
	placed bool // the bias is known

	inferred bool
	byOffset bool // some frame gives its place in the file
	system   bool
	fit      *fit // shared by the images of one presumed build; nil for others

	mapped *overlay[*Mapping] // nil unless the mappings are many
}

// Link turns a run-time address into a link-time address of the image's build. It is false if the image does not hold it.
func (m *Image) Link(build *Build, address symbolize.Address) (symbolize.Address, bool) {
	loaded := loadedImage{Image: *m, build: build}
	loaded.place()
	if holds, _ := loaded.holds(address); !holds {
		return 0, false
	}
	return loaded.link(address)
}

// Title is the file's name without its folder, or else the build ID.
func (m *Image) Title() string { return cmp.Or(ModuleName(m.Name), m.BuildID, "the program") }

// ModuleName is the name of the file that a path in a report stands for.
func ModuleName(file string) string {
	file = strings.TrimSuffix(file, " (deleted)")
	if file == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(file, `\`, "/"))
}

func (m *loadedImage) summary() *index.Summary { return m.build.Index.Summary() }

func (m *loadedImage) segments() []symbolize.Segment {
	if m.build == nil {
		return nil
	}
	return m.summary().Segments
}

// extent is the link-time addresses from the first segment to the last.
func extent(segments []symbolize.Segment) symbolize.Range {
	return symbolize.Range{Start: segments[0].Address &^ (pageSize - 1), End: segments[len(segments)-1].Range().End}
}

// place works out the bias from what the image says.
func (m *loadedImage) place() {
	m.placed = true
	switch segments := m.segments(); {
	case m.LoadBias != nil:
		m.bias = *m.LoadBias
	case m.Base != nil && len(segments) == 0:
		m.bias = *m.Base
	case m.Base != nil:
		m.bias = *m.Base - extent(segments).Start
	case len(m.Mappings) > 0:
		m.bias, m.placed = biasOfMappings(m.Mappings, segments)
	case m.InferBase:
		m.bias, m.placed = m.biasOfSection()
	}
}

// biasOfSection takes Start and End for those of a code section, as gdb lists them, if one is of just that size.
func (m *loadedImage) biasOfSection() (bias symbolize.Address, ok bool) {
	if m.build == nil || m.Start == nil || m.End == nil {
		return 0, false
	}
	for _, section := range m.summary().Code {
		if bias = *m.Start - section.Start; bias%pageSize == 0 && *m.End-bias == section.End {
			return bias, true
		}
	}
	return 0, false
}

// biasOfMappings does without the segments' file offsets, which a debug file does not keep.
func biasOfMappings(mappings []Mapping, segments []symbolize.Segment) (bias symbolize.Address, ok bool) {
	if len(segments) == 0 {
		return 0, false
	}
	lowest := slices.MinFunc(mappings, func(a, b Mapping) int { return cmp.Compare(a.Start, b.Start) })
	matches, codeEnd := 0, symbolize.Address(0)
	for _, s := range segments {
		if !s.Code {
			continue
		}
		codeEnd = s.Range().End
		for _, mapping := range mappings {
			if start, same := mapping.isOf(s); same && (mapping.Code || len(mappings) == 1) && (matches == 0 || mapping.Start-start != bias) {
				bias, matches = mapping.Start-start, matches+1
			}
		}
	}
	if matches == 1 {
		return bias, true
	}
	// With lld the code's own mapping may have offset 0 too, so the lowest one must be data, or reach over all the code.
	base := extent(segments).Start
	whole := len(mappings) > 1 && !lowest.Code || lowest.End-lowest.Start >= codeEnd-base || segments[0].Code
	return lowest.Start - base, lowest.Offset == 0 && !lowest.NoOffset && whole
}

// isOf reports whether the mapping is as large as a segment's pages, and where those start.
func (m Mapping) isOf(s symbolize.Segment) (start symbolize.Address, same bool) {
	for _, page := range [...]symbolize.Address{pageSize, 16 << 10, 64 << 10} {
		start = s.Address &^ (page - 1)
		if m.Start%page == 0 && (s.Range().End+page-1)&^(page-1)-start == m.End-m.Start {
			return start, true
		}
	}
	return 0, false
}

// indexMappings spares each address a pass over all the mappings.
func (m *loadedImage) indexMappings() {
	const few = 16
	if len(m.Mappings) <= few {
		return
	}
	var layers []layer[*Mapping]
	for i, mapping := range m.Mappings {
		if mapping.Start < mapping.End {
			layers = append(layers, layer[*Mapping]{mapping.Start, mapping.End, &m.Mappings[i]})
		}
	}
	m.mapped = new(newOverlay(layers))
}

func (m *loadedImage) mappingAt(address symbolize.Address) *Mapping {
	if m.mapped != nil {
		return m.mapped.at(address)
	}
	for i := range m.Mappings {
		if mapping := &m.Mappings[i]; mapping.Start <= address && address < mapping.End {
			return mapping
		}
	}
	return nil
}

// holds reports whether a run-time address is in the image, and whether that is known or only possible.
func (m *loadedImage) holds(address symbolize.Address) (holds, known bool) {
	segments := m.segments()
	switch {
	case len(m.Mappings) > 0:
		return m.mappingAt(address) != nil, true
	case m.Start != nil && address < *m.Start, m.End != nil && address >= *m.End:
		return false, true
	case m.End != nil && (m.Start != nil || address >= m.bias):
		return true, true
	case !m.placed:
		return m.build == nil, false
	case len(segments) == 0:
		return address >= m.bias, false
	}
	return extent(segments).Contains(address - m.bias), true
}

// link gives the link-time address of a run-time address in an image that has a build.
func (m *loadedImage) link(address symbolize.Address) (symbolize.Address, bool) {
	if mapping := m.mappingAt(address); mapping != nil && !mapping.NoOffset && m.summary().HasCode && m.LoadBias == nil && m.Base == nil {
		return m.linkOffset(mapping.Offset + symbolize.FileOffset(address-mapping.Start))
	}
	return address - m.bias, m.placed
}

// linkOffset gives the link-time address of a place in the file of an image that has a build.
func (m *loadedImage) linkOffset(offset symbolize.FileOffset) (symbolize.Address, bool) {
	if m.summary().HasCode {
		for _, s := range m.segments() {
			if offset >= s.Offset && uint64(offset-s.Offset) < s.FileSize {
				return s.Address + symbolize.Address(offset-s.Offset), true
			}
		}
		return 0, false
	}
	for _, mapping := range m.Mappings {
		if offset >= mapping.Offset && symbolize.Address(offset-mapping.Offset) < mapping.End-mapping.Start {
			return mapping.Start + symbolize.Address(offset-mapping.Offset) - m.bias, m.placed
		}
	}
	return symbolize.Address(offset) - m.bias, m.inferred
}

func (m *loadedImage) isGo() bool { return slices.Contains(m.summary().Tables, string(golang.Origin)) }
