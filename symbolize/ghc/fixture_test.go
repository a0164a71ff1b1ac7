package ghc_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{"9.6", "9.10"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func fixture(t testing.TB, version, name string) []byte {
	return testkit.ReadFixture(t, filepath.Join("testdata", version, name+".xz"))
}

// only is a location's one frame, or the zero frame.
func only(l *symbolize.Location) symbolize.Frame {
	if len(l.Frames) != 1 {
		return symbolize.Frame{}
	}
	return l.Frames[0]
}

// A fact is a line of what testdata/src/oracle.c got from the runtime.
type fact struct {
	What                                            string
	Address, Info                                   symbolize.Address
	ID                                              uint64
	ClosureType                                     ghc.ClosureType `json:"closure_type"`
	Symbol, Type, Name, Module, Package, File, Span string
	Pointers                                        string
	Words                                           []symbolize.Address
}

// An oracleRun is all the facts of one run.
type oracleRun struct {
	bias   symbolize.Address
	facts  map[string][]fact
	stacks [][]fact
}

func readOracle(t testing.TB, version, name string) *oracleRun {
	o := &oracleRun{facts: map[string][]fact{}}
	for line := range bytes.Lines(fixture(t, version, name+".jsonl")) {
		var f fact
		if err := json.Unmarshal(line, &f); err != nil {
			t.Fatal(err)
		}
		switch o.facts[f.What] = append(o.facts[f.What], f); f.What {
		case "base":
			if name == "ledger" { // the one that is position-independent
				o.bias = f.Address
			}
		case "stack":
			o.stacks = append(o.stacks, nil)
		case "frame":
			o.stacks[len(o.stacks)-1] = append(o.stacks[len(o.stacks)-1], f)
		}
	}
	return o
}

// A whereFrom is an entry with its location as the runtime prints it.
type whereFrom struct{ Symbol, Kind, Type, Name, Module, Package, Location string }

func (f *fact) whereFrom() whereFrom {
	w := whereFrom{f.Symbol, f.ClosureType.String(), f.Type, f.Name, f.Module, f.Package, ""}
	if f.Span != "" {
		w.Location = f.File + ":" + f.Span
	}
	return w
}

func whereFromOf(f symbolize.Frame) whereFrom {
	return whereFrom{f.Symbol, f.Kind, f.Type, f.Name, f.Module, f.Package, f.Span.String()}
}

// A library holds builds by any name.
type library map[string]*index.Index

func (l library) Open(_ context.Context, id string) (*stack.Build, error) {
	if l[id] == nil {
		return nil, stack.ErrUnknownBuild
	}
	return &stack.Build{ID: symbolize.BuildID(id), Index: l[id]}, nil
}

// A sketch is an ELF file with three segments and no sections, for what no compiler at hand writes.
type sketch struct{ code, constants, data []byte }

const (
	codeAt      symbolize.Address = 0x1000
	constantsAt symbolize.Address = 0x1000000
	dataAt      symbolize.Address = 0x2000000
)

// newSketch begins with what marks a Haskell program: a library's name, and a thunk.
func newSketch() *sketch {
	s := &sketch{constants: []byte("\x00libHSbase.so\x00")}
	s.table(thunk10, 1)
	return s
}

const (
	thunk10   ghc.ClosureType = 16
	thunk20   ghc.ClosureType = 18
	funStatic ghc.ClosureType = 14
)

func appendWords[T ~uint64](dst []byte, words ...T) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(word))
	}
	return dst
}

func tableBytes(kind ghc.ClosureType, layout uint64) []byte {
	return append(appendWords(nil, layout, uint64(kind)), "\x48\x8b\x45\x08\x48\xff\x65\x00"...)
}

// table adds an info table and some code, and gives the info pointer.
func (s *sketch) table(kind ghc.ClosureType, layout uint64) symbolize.Address {
	s.code = append(s.code, tableBytes(kind, layout)...)
	return codeAt + symbolize.Address(len(s.code)) - 8
}

func (s *sketch) constant(data []byte) symbolize.Address {
	s.constants = append(s.constants, data...)
	return constantsAt + symbolize.Address(len(s.constants)-len(data))
}

func (s *sketch) words(words ...symbolize.Address) symbolize.Address {
	s.data = appendWords(s.data, words...)
	return dataAt + symbolize.Address(len(s.data)-8*len(words))
}

func (s *sketch) bytes() []byte {
	const headerSize, progSize = 64, 56
	var out bytes.Buffer
	_ = binary.Write(&out, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1,
		Phoff: headerSize, Ehsize: headerSize, Phentsize: progSize, Phnum: 3,
	})
	offset, parts := uint64(headerSize+3*progSize), [][]byte{s.code, s.constants, append(s.data, make([]byte, 128)...)}
	for i, flags := range []elf.ProgFlag{elf.PF_X, 0, elf.PF_W} {
		size := uint64(len(parts[i]))
		_ = binary.Write(&out, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | flags),
			Off: offset, Vaddr: uint64([]symbolize.Address{codeAt, constantsAt, dataAt}[i]), Filesz: size, Memsz: size})
		offset += size
	}
	return append(out.Bytes(), bytes.Join(parts, nil)...)
}

// bitmapOf packs a letter for each word, p for a pointer, as a small frame's table does.
func bitmapOf(letters string) uint64 {
	bitmap := uint64(len(letters))
	for i := range letters {
		if letters[i] != 'p' {
			bitmap |= 1 << (6 + i)
		}
	}
	return bitmap
}

// standInRuntime has the tables of these frames and no more, as the fixtures hold nothing of GHC's own.
func standInRuntime(t testing.TB, frames []fact) (*index.Index, stack.Image) {
	lowest := ^symbolize.Address(0)
	for _, f := range frames {
		lowest = min(lowest, f.Words[0])
	}
	s, bias := newSketch(), lowest&^0xfff-2*codeAt
	for _, f := range frames {
		at := int(f.Words[0] - bias - codeAt - 16)
		s.code = append(s.code, make([]byte, max(0, at+24-len(s.code)))...)
		copy(s.code[at:], tableBytes(f.ClosureType, bitmapOf(f.Pointers)))
	}
	end := bias + codeAt + symbolize.Address(len(s.code))
	return oracle.LoadBytes(t, s.bytes()), stack.Image{BuildID: "runtime", LoadBias: &bias, Start: new(bias + codeAt), End: &end}
}
