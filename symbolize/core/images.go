package core

import (
	"bytes"
	"cmp"
	stdelf "debug/elf"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// An Image is a program or library in the process.
type Image struct {
	// Range starts at its ELF header.
	symbolize.Range
	// Path and BuildID are empty if the core does not say. The ID is Go's own if there is no other.
	Path, BuildID string
}

type mappedFile struct {
	symbolize.Range
	atStart bool // it maps the file from its first byte
	path    string
}

func readFiles(c *cursor.Cursor) []mappedFile {
	files := make([]mappedFile, c.Count(c.U64(), 24))
	c.U64()
	for i := range files {
		files[i] = mappedFile{Range: symbolize.Range{Start: symbolize.Address(c.U64()), End: symbolize.Address(c.U64())}, atStart: c.U64() == 0}
	}
	for i := range files {
		files[i].path = strings.TrimSuffix(c.CString(), " (deleted)")
	}
	slices.SortFunc(files, func(a, b mappedFile) int { return cmp.Compare(a.Start, b.Start) })
	return files
}

// The keys of the auxiliary vector.
const (
	auxProgramHeaders = 3
	auxVDSO           = 33
)

const pageSize = 0x1000

func (c *Core) findImages() {
	if c.files != nil {
		c.imagesFromFiles()
	} else {
		c.imagesFromSegments()
	}
	if image, found := c.imageAt(symbolize.Address(c.auxv[auxVDSO])); found && c.files != nil {
		image.Path = "[vdso]"
		c.Images = append(c.Images, image)
	}

	headers := symbolize.Address(c.auxv[auxProgramHeaders])
	i := slices.IndexFunc(c.Images, func(m Image) bool { return m.Contains(headers) })
	if first := c.segmentAt(headers); i < 0 && first != nil {
		i, c.Images = len(c.Images), append(c.Images, Image{Range: c.withCodeAfter(first.Range)})
	}
	if i >= 0 {
		program := c.Images[i]
		c.Images = slices.Insert(slices.Delete(c.Images, i, i+1), 0, program)
	}
}

// withCodeAfter extends a segment that holds no code over the next one, if that does.
func (c *Core) withCodeAfter(r symbolize.Range) symbolize.Range {
	if next := c.segmentAt(r.End); next != nil && next.executable && !c.MayBeCode(r.Start) {
		r.End = next.End
	}
	return r
}

func (c *Core) imagesFromFiles() {
	for rest := c.files; len(rest) > 0; {
		first := rest[0]
		image, hasHeader := c.imageAt(first.Start)
		// With lld, several of an image's mappings start at the file's first byte.
		n, mayHoldCode := 0, false
		for n == 0 || n < len(rest) && rest[n].path == first.path && (!hasHeader || image.Contains(rest[n].Start)) {
			n, mayHoldCode = n+1, mayHoldCode || c.MayBeCode(rest[n].Start)
		}
		image.Range, image.Path = symbolize.Range{Start: first.Start, End: rest[n-1].End}, strings.Clone(first.path)
		if rest = rest[n:]; first.atStart && mayHoldCode && (hasHeader || n > 1) {
			c.Images = append(c.Images, image)
		}
	}
}

// imagesFromSegments serves a core that lists no files, as QEMU's does not.
func (c *Core) imagesFromSegments() {
	var end symbolize.Address
	for _, s := range c.segments {
		if s.Start < end {
			continue
		}
		if image, found := c.imageAt(s.Start); found {
			c.Images, end = append(c.Images, image), image.End
		}
	}
}

// imageAt reads an ELF header in the process's memory. The first page is dumped for the sake of the build ID.
func (c *Core) imageAt(start symbolize.Address) (image Image, found bool) {
	data := c.bytesAt(start)
	if !bytes.HasPrefix(data, []byte(stdelf.ELFMAG+"\x02\x01")) {
		return image, false
	}
	var damage error // costs only this image its ID
	defer cursor.Catch(&damage, "")
	headers := programHeaders(data[:min(len(data), pageSize)])
	first := slices.IndexFunc(headers, func(p stdelf.Prog64) bool { return stdelf.ProgType(p.Type) == stdelf.PT_LOAD })
	bias := start - symbolize.Address(headers[first].Vaddr&^(pageSize-1))
	image.Range = symbolize.Range{Start: start, End: start + 1}
	goID, noteRoom := "", uint64(4*pageSize)
	for _, p := range headers {
		switch address := bias + symbolize.Address(p.Vaddr); stdelf.ProgType(p.Type) {
		case stdelf.PT_LOAD:
			image.End = max(image.End, address+symbolize.Address(p.Memsz))
		case stdelf.PT_NOTE:
			notes := c.bytesAt(address)
			notes = notes[:min(uint64(len(notes)), p.Filesz, pageSize, noteRoom)]
			noteRoom -= uint64(len(notes))
			for note := range elf.Notes(notes, false, p.Align) {
				const noteGoBuildID, maxIDSize = 4, 128
				if len(note.Data) > maxIDSize {
					continue
				}
				if note.Owner == "GNU" && note.Type == elf.NoteGNUBuildID && image.BuildID == "" {
					image.BuildID = hex.EncodeToString(note.Data)
				} else if note.Owner == "Go" && note.Type == noteGoBuildID && bytes.Contains(note.Data, []byte("/")) {
					goID = string(note.Data)
				}
			}
		}
	}
	image.BuildID = cmp.Or(image.BuildID, goID)
	return image, true
}
