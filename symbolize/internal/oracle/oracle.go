// Package oracle loads and asks indexes for tests, and compares one of an ELF file with what llvm-symbolizer and gdb say of it.
package oracle

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// Load indexes files as one build.
func Load(t testing.TB, paths ...string) *index.Index {
	t.Helper()
	ix, err := formats.Load(paths, formats.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// LoadBytes is [Load] for the files' contents.
func LoadBytes(t testing.TB, contents ...[]byte) *index.Index {
	t.Helper()
	ix, err := formats.LoadBytes(contents...)
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// Locate resolves one address.
func Locate(t testing.TB, ix *index.Index, address symbolize.Address) *symbolize.Location {
	t.Helper()
	location, err := ix.Locate(t.Context(), index.Query{Address: address})
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// A Symbol is a sized function or variable, as debug/elf reads it.
type Symbol struct {
	symbolize.Range
	Name       string
	IsFunction bool
}

// Symbols lists a file's sized symbols by address.
func Symbols(t testing.TB, file string) (symbols []Symbol) {
	t.Helper()
	f, err := elf.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	all, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range all {
		kind, start := elf.ST_TYPE(s.Info), symbolize.Address(s.Value)
		if kind == elf.STT_FUNC && f.Machine == elf.EM_ARM {
			start &^= 1
		}
		if s.Size > 0 && s.Section != elf.SHN_UNDEF && (kind == elf.STT_FUNC || kind == elf.STT_OBJECT) {
			symbols = append(symbols, Symbol{symbolize.Range{Start: start, End: start + symbolize.Address(s.Size)}, s.Name, kind == elf.STT_FUNC})
		}
	}
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return int(a.Start - b.Start) })
	return symbols
}

// AddressOf finds the first symbol whose name has this part.
func AddressOf(t testing.TB, file, part string) symbolize.Address {
	t.Helper()
	for _, s := range Symbols(t, file) {
		if strings.Contains(s.Name, part) && !strings.HasSuffix(s.Name, ".cold") {
			return s.Start
		}
	}
	t.Fatalf("%s has no symbol with %q", file, part)
	return 0
}

// An Answer is a line of llvm-symbolizer's JSON output.
type Answer struct {
	Address symbolize.Address
	Symbol  []struct {
		FunctionName, FileName string
		Line, Column           uint32
	}
}

// Ask asks llvm-symbolizer about one byte in every step of each function.
func Ask(t testing.TB, file string, step symbolize.Address) []Answer {
	t.Helper()
	var addresses []byte
	for _, s := range Symbols(t, file) {
		for at := s.Start; s.IsFunction && at < s.End; at += step {
			addresses = append(at.AppendHex(addresses), '\n')
		}
	}
	cmd := exec.CommandContext(t.Context(), testkit.LLVM(t, "llvm-symbolizer"), "--obj="+file, "--functions=short", "--output-style=JSON")
	cmd.Stdin, cmd.Env = strings.NewReader(string(addresses)), append(os.Environ(), "DEBUGINFOD_URLS=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return Parse(t, out)
}

// Parse reads llvm-symbolizer's JSON output.
func Parse(t testing.TB, output []byte) (answers []Answer) {
	t.Helper()
	for line := range strings.Lines(string(output)) {
		var answer Answer
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			t.Fatal(err)
		}
		answers = append(answers, answer)
	}
	return answers
}

// Compare checks the whole inline chain of each address for which llvm-symbolizer has a line.
func Compare(t testing.TB, ix *index.Index, answers []Answer) {
	t.Helper()
	judged, wrong := 0, 0
	for _, want := range answers {
		if len(want.Symbol) == 0 || want.Symbol[0].Line == 0 {
			continue
		}
		if got := Locate(t, ix, want.Address); !agree(want, got.Frames) {
			if wrong++; wrong <= 3 {
				t.Errorf("got %s\nwant %+v", got.AppendText(nil), want.Symbol)
			}
		}
		judged++
	}
	if wrong > 0 || judged < 50 {
		t.Errorf("%d of %d addresses differ", wrong, judged)
	}
}

func agree(want Answer, got []symbolize.Frame) bool {
	if len(got) != len(want.Symbol) {
		return false
	}
	for i, w := range want.Symbol {
		// llvm-symbolizer gives DWARF's short names, whose template arguments are spelled as the compiler likes.
		stem := w.FunctionName[:strings.IndexAny(w.FunctionName+"<", "<[({ ")]
		span, names := got[i].Span, strings.Join(append([]string{got[i].Name, got[i].Symbol}, got[i].Aliases...), " ")
		if !strings.Contains(names, stem) || span.Line != w.Line || got[i].Inlined != (i < len(got)-1) ||
			w.Line != 0 && (span.Column != w.Column || span.File != path.Clean(w.FileName)) {
			return false
		}
	}
	return true
}

// Whatis asks gdb for the type of each symbol. It gives "" where gdb has none.
func Whatis(t testing.TB, file string, symbols []Symbol) []string {
	t.Helper()
	script := `import gdb
def function_at(pc):
    found, block = None, gdb.block_for_pc(pc)
    while block:
        if block.function and int(block.function.value().address) == pc: found = block.function
        block = block.superblock
    return found
`
	for _, s := range symbols {
		if s.IsFunction {
			script += "s = function_at(" + s.Start.String() + ")\n"
		} else {
			script += "s = gdb.lookup_global_symbol('" + s.Name + "') or gdb.lookup_static_symbol('" + s.Name + "')\n"
		}
		script += "if s: gdb.execute('set language ' + ('c' if s.symtab.filename.endswith('.c') else 'c++'))\n" +
			"print('type:', s.type if s else '')\n"
	}
	scriptPath := path.Join(t.TempDir(), "whatis.py")
	if err := os.WriteFile(scriptPath, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	var types []string
	for line := range strings.Lines(testkit.Run(t, "", testkit.Program(t, "gdb"), "-nx", "-batch", "-x", scriptPath, file)) {
		if text, ok := strings.CutPrefix(line, "type:"); ok {
			types = append(types, strings.TrimSpace(text))
		}
	}
	if len(types) != len(symbols) {
		t.Fatalf("gdb gave %d types for %d symbols", len(types), len(symbols))
	}
	return types
}
