package unwind

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const (
	hintKeeps = "the program keeps frame pointers; profile it with `perf record --call-graph fp`"
	hintOmits = "the program does not keep frame pointers; profile it with `perf record --call-graph dwarf`"
)

// SetFramePointers says whether a program's own functions keep frame pointers, and so how to profile it.
// It replaces an earlier answer.
func SetFramePointers(s *index.Summary, keeps bool) {
	s.FramePointers = &keeps
	s.Hints = slices.DeleteFunc(s.Hints, func(hint string) bool { return hint == hintKeeps || hint == hintOmits })
	if keeps {
		s.AddHint(hintKeeps)
	} else {
		s.AddHint(hintOmits)
	}
}

type function struct {
	symbolize.Range
	framed bool // its rules base the frame on the frame pointer
}

// keepsFramePointers judges by the program's own functions that make calls: compilers let the others do
// without a frame pointer under any flag, and give one under any flag to the few that use alloca.
func keepsFramePointers(b *index.Builder, p *object.Program, callers []function) (keeps, known bool) {
	switch {
	case hasSection(p, ".gopclntab") || hasSection(p, ".go.buildinfo"):
		return true, true
	case isHaskell(p):
		return false, true // Haskell code keeps a stack of its own
	case p.Executable == nil:
		return false, false
	}
	own := countOwnFunctions(b, p, callers)
	return own.framed*4 >= own.total*3, own.total > 0
}

// A census counts some functions, and those of them that have a frame pointer.
type census struct{ total, framed int }

func (c *census) addIf(counts bool, f function) {
	if counts {
		if c.total++; f.framed {
			c.framed++
		}
	}
}

// setsX29 looks for `add x29, sp, #N`. On aarch64 GCC's rules stay based on sp even with a frame pointer.
func setsX29(code []byte, size uint64) bool {
	code = code[:min(uint64(len(code)), size)]
	for ; len(code) >= 4; code = code[4:] {
		if binary.LittleEndian.Uint32(code)&0xffc003ff == 0x910003fd {
			return true
		}
	}
	return false
}

// countOwnFunctions counts those that were compiled with the program, and not taken ready-made from a library.
func countOwnFunctions(b *index.Builder, p *object.Program, functions []function) census {
	isRust := madeBy(p, "rustc version")
	// A static program names no loader and, unlike a library, exports next to nothing.
	_, exports := p.Section(".dynsym")
	const fewSymbols = 4 * 24
	isStatic := !hasSection(p, ".interp") && (exports == nil || exports.Size <= fewSymbols)
	if !p.Symbols.Complete && (isRust || isStatic) && !b.Summary.Lines {
		return census{}
	}
	debugInfo := b.NewEntries(index.RankDebug)
	memory := object.Memory{Segments: p.Executable.Segments}
	var all, described, beforeLibraries census
	inLibraries := true
	symbols := p.Symbols.All
	for _, f := range functions {
		var name, file string
		for ; len(symbols) > 0 && symbols[0].Address <= f.Start; symbols = symbols[1:] {
			// The linker lays out start-up code, which ends with frame_dummy, then the program's objects, then libraries.
			inLibraries = inLibraries && symbols[0].Name != "frame_dummy"
			if name == "" && symbols[0].Address == f.Start {
				name, file = symbols[0].Name, symbols[0].File
			}
		}
		// A static library that was stripped has the name of each object where that of its source would be.
		if isRust && !isOwnRust(name) || !isRust && (isReserved(name) || isStatic && strings.HasSuffix(file, ".o")) {
			inLibraries = true
			continue
		}
		code := memory.At(f.Start)
		f.framed = f.framed || p.Arch == "aarch64" && setsX29(code, f.Size())
		all.addIf(name != "" || !isStartUp(code), f)
		described.addIf(debugInfo.Taken(f.Range), f)
		beforeLibraries.addIf(!inLibraries || name == "main", f)
	}
	switch {
	case isRust:
		return all
	case described.total > 0:
		return described
	case isStatic:
		return beforeLibraries
	}
	return all
}

// isStartUp recognises _start without its symbol, by how it marks the outermost frame.
func isStartUp(code []byte) bool {
	code = code[:min(len(code), 8)]
	const clearEBP, clearX29 = "\x31\xed\x49\x89", "\x1d\x00\x80\xd2"
	return bytes.Contains(code, []byte(clearEBP)) || bytes.Contains(code, []byte(clearX29))
}

// isReserved reports whether a name is one that only a C or C++ implementation may define.
func isReserved(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "_Z") ||
		strings.HasPrefix(name, "_ZN10__cxxabiv1") || strings.Contains(name, "__sanitizer") || strings.Contains(name, "6__asan")
}

// isOwnRust reports whether a symbol is of a crate that does not come compiled with Rust's standard library.
func isOwnRust(symbol string) bool {
	switch rustCrate(symbol) {
	case "", "std", "core", "alloc", "__rustc", "addr2line", "adler", "adler2", "compiler_builtins", "gimli", "hashbrown",
		"libc", "memchr", "miniz_oxide", "object", "panic_abort", "panic_unwind", "rustc_demangle", "std_detect", "test", "unwind":
		return false
	}
	return true
}

// rustCrate reads the first crate out of a mangled name, which costs far less than demangling it.
func rustCrate(symbol string) string {
	rest, legacy := strings.CutPrefix(symbol, "_ZN")
	if !legacy {
		if !strings.HasPrefix(symbol, "_R") {
			return ""
		}
		_, rest, _ = strings.Cut(symbol, "Cs")
		_, rest, _ = strings.Cut(rest, "_")
	}
	name := strings.TrimLeft(rest, "0123456789")
	length, err := strconv.Atoi(rest[:len(rest)-len(name)])
	if err != nil || length > len(name) || strings.HasPrefix(name, "_") {
		return ""
	}
	return name[:length]
}

func hasSection(p *object.Program, name string) bool {
	return slices.ContainsFunc(p.Files, func(f *object.File) bool {
		return slices.ContainsFunc(f.Sections, func(s *object.Section) bool { return s.Name == name })
	})
}

func isHaskell(p *object.Program) bool { return madeBy(p, "GHC ") }

// madeBy reports whether a compiler left its name in .comment, which stripping keeps.
func madeBy(p *object.Program, compiler string) bool {
	_, comment := p.Section(".comment")
	return comment != nil && bytes.Contains(comment.Data, []byte(compiler))
}
