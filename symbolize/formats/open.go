// Package formats knows every format that is read. It says which builds a file belongs to, and indexes a build's files.
package formats

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/breakpad"
	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/macho"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/ocaml"
	"github.com/wherefrom/wherefrom/symbolize/pdb"
	"github.com/wherefrom/wherefrom/symbolize/pe"
	"github.com/wherefrom/wherefrom/symbolize/provmap"
	"github.com/wherefrom/wherefrom/symbolize/wasm"
)

// containers are tried in order. OCaml bytecode is first because it may follow an ELF runtime.
var containers = []func(object.Input) ([]*object.File, error){
	ocaml.OpenBytecode, elf.Open, macho.Open, pe.Open, pdb.Open, wasm.Open, breakpad.Open, provmap.Open,
}

const supported = "ELF, Mach-O, PE, PDB, WebAssembly, Breakpad symbols, OCaml bytecode and provenance maps"

// Open reads the headers of a file of any format.
func Open(in object.Input) ([]*object.File, error) {
	if len(in.Data) == 0 {
		return nil, fmt.Errorf("%w: the file is empty", symbolize.ErrUnsupported)
	}
	for _, open := range containers {
		if files, err := open(in); err != nil || len(files) > 0 {
			for _, f := range files {
				f.Releaser = in.Releaser
			}
			return files, err
		}
	}
	return nil, fmt.Errorf("%w: this is %s; the formats that are read are %s", symbolize.ErrUnsupported, describe(in.Data), supported)
}

func describe(data []byte) string {
	head := data[:min(len(data), 512)]
	switch {
	case index.IsFile(bytes.NewReader(data)):
		return "an index, not the file that it was made from"
	case bytes.HasPrefix(data, []byte("!<arch>\n")):
		return "a static library, whose addresses are not fixed yet"
	case bytes.HasPrefix(data, []byte("#!")):
		return "a script"
	case utf8.Valid(head) && bytes.IndexByte(head, 0) < 0:
		return "text"
	}
	return fmt.Sprintf("of no known format (it begins % x)", head[:min(len(head), 4)])
}

// Identify says which builds a file belongs to. That is one, unless it is a universal file.
// The identities share no memory with the data.
func Identify(data []byte) ([]symbolize.Identity, error) {
	files, err := Open(object.Input{Data: data})
	identities := make([]symbolize.Identity, len(files))
	for i, f := range files {
		identities[i] = identity(f)
	}
	return identities, err
}

// IdentifyFile is [Identify] for a file on disk, of which it reads only the headers and the code.
func IdentifyFile(path string) ([]symbolize.Identity, error) {
	m, err := Map(path)
	if err != nil {
		return nil, err
	}
	identities, err := Identify(m.Data)
	return identities, errors.Join(err, m.Close())
}

// identity completes a file's identity with digests of its code sections.
func identity(f *object.File) symbolize.Identity {
	id := f.Identity
	layout, code := sha256.New(), sha256.New()
	sections := 0
	for _, s := range f.Sections {
		if s.Code && s.Size > 0 {
			sections++
			_, _ = fmt.Fprintln(layout, s.Address, s.Size)
			code.Write(s.Data)
		}
	}
	if sections > 0 && id.Layout == "" {
		id.Layout = hex.EncodeToString(layout.Sum(nil))
	}
	if sections > 0 && id.Code == "" && id.Executable {
		id.Code = hex.EncodeToString(code.Sum(nil))
	}
	return id
}

// A Mapping is a file that is mapped into memory.
type Mapping struct {
	object.Input
	file *os.File
}

// Map maps a file for reading. Nothing that shares its bytes may be used after Close.
func Map(path string) (*Mapping, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	m := &Mapping{file: file}
	m.Releaser = m.release
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%w: %s is not a plain file", symbolize.ErrUnsupported, path)
	case info.Size() > 0:
		m.Data, err = mmap.Map(file, mmap.RDONLY, 0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return m, nil
}

// release drops the pages of some bytes. Doing that to memory that is not mapped would zero it, hence the check.
func (m *Mapping) release(data []byte) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.Data)))
	if page := uintptr(os.Getpagesize()); start < uintptr(len(m.Data)) && uintptr(len(data)) >= page {
		dropPages(m.Data[start/page*page : (start+uintptr(len(data)))/page*page])
	}
}

// Close unmaps and closes the file.
func (m *Mapping) Close() (err error) {
	if m.Data != nil {
		err = (*mmap.MMap)(&m.Data).Unmap()
	}
	return errors.Join(err, m.file.Close())
}
