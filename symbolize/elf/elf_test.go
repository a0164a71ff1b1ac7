package elf_test

import (
	"bytes"
	stdelf "debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// repeating makes a file whose sections are copies of one, and all hold the table of names.
func repeating(t *testing.T, name string, section stdelf.Section64, copies int) object.Input {
	t.Helper()
	const headerSize, sectionSize, textSize = 64, 64, 8192
	var text [textSize]byte
	copy(text[textSize/2:], name)
	section.Name, section.Off, section.Size = textSize/2, headerSize, textSize
	header := stdelf.Header64{Type: uint16(stdelf.ET_EXEC), Machine: uint16(stdelf.EM_X86_64), Version: 1,
		Shoff: headerSize + textSize, Shentsize: sectionSize, Shnum: uint16(2 + copies), Shstrndx: 1}
	copy(header.Ident[:], stdelf.ELFMAG+"\x02\x01\x01")
	sections := append([]stdelf.Section64{{}, {Type: uint32(stdelf.SHT_STRTAB), Off: headerSize, Size: textSize}}, slices.Repeat([]stdelf.Section64{section}, copies)...)
	var out bytes.Buffer
	le := binary.LittleEndian
	if err := errors.Join(binary.Write(&out, le, header), binary.Write(&out, le, text), binary.Write(&out, le, sections)); err != nil {
		t.Fatal(err)
	}
	return object.Input{Data: out.Bytes()}
}

func TestHeadersThatClaimTheSameBytesAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		name    string
		section stdelf.Section64
	}{
		"section names overlap": {strings.Repeat("n", 4000), stdelf.Section64{Type: uint32(stdelf.SHT_PROGBITS)}},
		"notes overlap":         {".note", stdelf.Section64{Type: uint32(stdelf.SHT_NOTE)}},
		"code sections overlap": {".text", stdelf.Section64{Type: uint32(stdelf.SHT_PROGBITS), Flags: uint64(stdelf.SHF_ALLOC | stdelf.SHF_EXECINSTR)}},
	} {
		if _, err := elf.Open(repeating(t, c.name, c.section, 1)); err != nil {
			t.Errorf("%s: one section gives %v", want, err)
		}
		if _, err := elf.Open(repeating(t, c.name, c.section, 100)); !errors.Is(err, symbolize.ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
