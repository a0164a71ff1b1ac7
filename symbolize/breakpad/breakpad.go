// Package breakpad reads the text symbol files that Breakpad's and Mozilla's dump_syms write.
//
// Each line is a record. Addresses and sizes are hex and count from the module's base; other numbers are decimal.
//
//	MODULE os arch id name
//	INFO CODE_ID id [name]
//	FILE number path
//	INLINE_ORIGIN number name
//	FUNC [m] address size parameter-size name
//	INLINE depth call-line call-file origin address size [address size]...
//	address size line file
//	PUBLIC [m] address parameter-size name
//	STACK CFI INIT address size ...        only these two fields are read, for the sizes of publics
//	STACK WIN kind address size ...        the same
package breakpad

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Origin marks frames that come from a Breakpad file's FUNC records.
const Origin symbolize.Origin = "breakpad"

type file struct {
	*object.File
	text string
}

// Open reads the MODULE and INFO records. See [object.File].
func Open(in object.Input) ([]*object.File, error) {
	data := bytes.TrimLeft(bytes.TrimPrefix(in.Data, []byte("\xef\xbb\xbf")), "\r\n")
	if !bytes.HasPrefix(data, []byte("MODULE ")) {
		return nil, nil
	}
	f := &file{File: &object.File{}, text: cursor.String(in.Data[len(in.Data)-len(data):])}
	var module []string
	var codeID string
	for line := range strings.Lines(f.text) {
		fields := strings.SplitN(strings.Clone(strings.TrimSpace(line[:min(len(line), 4096)])), " ", 5)
		if module == nil {
			module = fields
		} else if len(fields) > 2 && fields[0] == "INFO" && fields[1] == "CODE_ID" {
			codeID = strings.ToLower(fields[2])
		} else if fields[0] != "INFO" && fields[0] != "" {
			break
		}
	}
	if len(module) < 5 {
		return nil, nil // such as a Fortran source
	}
	if err := f.identify(strings.ToLower(module[1]), strings.ToLower(module[3]), codeID, module[4]); err != nil {
		return nil, err
	}
	f.Format, f.DebugInfo, f.Read = "breakpad", true, f.addEntries
	f.Arch, f.PointerSize = arch(module[2])
	return []*object.File{f.File}, nil
}

// identify gives the file the ID of the one that it was made from, so that the two are one build.
func (f *file) identify(os, moduleID, codeID, name string) error {
	const guidDigits = 32
	guid, ageText := moduleID[:min(len(moduleID), guidDigits)], moduleID[min(len(moduleID), guidDigits):]
	age, err := strconv.ParseUint("0"+ageText, 16, 32)
	if _, notHex := hex.DecodeString(guid); err != nil || notHex != nil || len(guid) < guidDigits {
		return fmt.Errorf("%w: the Breakpad file's module ID %.80q is not 32 hex digits and an age", symbolize.ErrDamaged, moduleID)
	}
	code, err := hex.DecodeString(codeID)
	hasGUID := strings.Trim(guid, "0") != ""
	switch {
	case os == "windows": // the code ID is a time and a size, which the PDB does not know
		if hasGUID {
			f.BuildID = symbolize.BuildID(fmt.Sprintf("%s%08x", guid, age))
		}
		if len(codeID) > 8 && !strings.HasPrefix(codeID, "00000000") && strings.Trim(codeID, "0123456789abcdef") == "" {
			f.Aliases = []string{codeID}
		}
	case err == nil && len(code) >= 4 && len(code) <= 64 && strings.Trim(codeID, "0") != "":
		f.BuildID, f.SOName = symbolize.BuildID(codeID), name
		if codeID != guid {
			f.Aliases = elf.Aliases(code)
		}
	case hasGUID:
		f.BuildID, f.SOName = symbolize.BuildID(guid), name
	}
	if hasGUID {
		f.Aliases = append(f.Aliases, fmt.Sprintf("%s%x", guid, age))
	}
	return nil
}

// arch gives no name for an architecture that ELF may spell otherwise, as two names would be a clash.
func arch(name string) (arch string, pointerSize int) {
	switch name {
	case "x86_64", "x86_64h", "amd64":
		return "x86_64", 8
	case "arm64", "arm64e", "aarch64":
		return "aarch64", 8
	case "x86", "i386":
		return "x86", 4
	case "arm", "armv7", "armv7s", "armv7k":
		return "arm", 4
	}
	return "", 0
}
