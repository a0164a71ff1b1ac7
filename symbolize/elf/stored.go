package elf

import (
	"debug/elf"
	"fmt"
	"io"

	"github.com/wherefrom/wherefrom/symbolize"
)

// FindStored says where in a file the bytes of a section lie, compressed if they are. It reads only
// the headers, of a file that [Open] has accepted. The size is 0 if the file does not hold the section.
func FindStored(file io.ReaderAt, name string) (offset symbolize.FileOffset, size uint64, err error) {
	header, err := elf.NewFile(file)
	if err != nil {
		return 0, 0, fmt.Errorf("read the section headers: %w", err)
	}
	for _, s := range header.Sections {
		if s.Name == name && s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			return symbolize.FileOffset(s.Offset), s.FileSize, nil
		}
	}
	return 0, 0, nil
}
