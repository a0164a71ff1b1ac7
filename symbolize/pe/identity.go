package pe

import (
	"debug/pe"
	"encoding/binary"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Identify gives the ID that an image and its PDB share, from the GUID as they store it, and its aliases:
// the spelling of symbol servers and Breakpad, whose age is not padded.
func Identify(guid []byte, age uint32) (symbolize.BuildID, []string) {
	le := binary.LittleEndian
	text := fmt.Sprintf("%08x%04x%04x%x", le.Uint32(guid), le.Uint16(guid[4:]), le.Uint16(guid[6:]), guid[8:16])
	return symbolize.BuildID(fmt.Sprintf("%s%08x", text, age)), []string{fmt.Sprintf("%s%x", text, age)}
}

// Machine gives the architecture and pointer size of a COFF machine type. The size is 0 if it is not known.
func Machine(machine uint16) (arch string, pointerSize int) {
	switch machine {
	case pe.IMAGE_FILE_MACHINE_I386:
		return "x86", 4
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return "x86_64", 8
	case pe.IMAGE_FILE_MACHINE_ARM, pe.IMAGE_FILE_MACHINE_THUMB, pe.IMAGE_FILE_MACHINE_ARMNT:
		return "arm", 4
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return "aarch64", 8
	}
	return "", 0
}
