package ocaml_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A probeLine is one thing that testdata/shop prints of itself.
type probeLine struct {
	T, Label      string
	Bias, Address symbolize.Address
	Flags         int
	Entries       []int64
	Slots         json.RawMessage // a site's slots, or those of each of a backtrace's entries
	Chain         []struct {
		Arity      int
		Code, Full symbolize.Address
	}
}

type slots []*struct {
	Name, File string
	Line       uint32
	StartChar  int32  `json:"start_char"`
	EndChar    int32  `json:"end_char"`
	EndLine    uint32 `json:"end_line"`
	EndCol     *int32 `json:"end_col"`
}

func (s slots) frames() (frames []symbolize.Frame) {
	for _, slot := range s {
		if slot == nil || slot.Line == 0 {
			return nil
		}
		span := symbolize.Span{File: slot.File, Line: slot.Line, Column: uint32(slot.StartChar + 1), EndLine: slot.EndLine, EndColumn: uint32(slot.EndChar)}
		if slot.EndCol != nil {
			span.EndColumn = uint32(*slot.EndCol)
		}
		frames = append(frames, symbolize.Frame{Name: slot.Name, Span: span})
	}
	return frames
}

func checkSlots(t *testing.T, what string, want slots, got *symbolize.Location) {
	t.Helper()
	if frames := want.frames(); frames == nil {
		if len(got.Frames) > 0 && got.Frames[0].Span.Line != 0 {
			t.Fatalf("%s is %+v, but the runtime has no line for it", what, got)
		}
	} else if !sameCalls(frames, got.Frames) {
		t.Fatalf("%s is %+v, want %+v", what, got, frames)
	}
}

// checkProbe compares every site and backtrace, and gives the closures by label.
func checkProbe(t *testing.T, ix *index.Index, output string) (closures map[string]probeLine) {
	t.Helper()
	lines := decodeLines[probeLine](t, []byte(output))
	var bias symbolize.Address
	for _, line := range lines {
		bias += line.Bias
	}
	closures, seen := map[string]probeLine{}, map[string]int{}
	for _, line := range lines {
		switch seen[line.T]++; line.T {
		case "site":
			if want := decodeLines[slots](t, line.Slots)[0]; line.Flags != 0xffff {
				checkSlots(t, (line.Address - bias).String(), want, locate(t, ix, line.Address-bias, true))
			}
		case "backtrace":
			request := stack.Request{Images: []stack.Image{{BuildID: "0123abcd", LoadBias: &bias}}, Stacks: []stack.Stack{{OCamlEntries: line.Entries}}}
			report := must(stack.Resolve(t.Context(), oneBuild{ix}, request))(t)
			for i, want := range decodeLines[[]slots](t, line.Slots)[0] {
				checkSlots(t, fmt.Sprint(line.Label, ", entry ", i), want, &report.Stacks[0].Entries[i].Location)
			}
			if len(report.Warnings) > 0 {
				t.Errorf("%s: %q", line.Label, report.Warnings)
			}
		case "closure":
			for i := range line.Chain {
				line.Chain[i].Code -= bias
				line.Chain[i].Full -= bias
			}
			closures[line.Label] = line
		}
	}
	if seen["site"] < 1000 || seen["backtrace"] < 10 {
		t.Fatalf("the probe printed only %v", seen)
	}
	return closures
}

var shopSources = []string{"host.ml", "probe.ml", "money.ml", "catalog.ml", "shop.ml", "main.ml"}

func TestNativeProgramsAgreeWithTheirRuntime(t *testing.T) {
	ocamlopt, objcopy := testkit.Program(t, "ocamlopt"), testkit.Program(t, "objcopy")
	for name, c := range map[string]struct {
		flags        string
		files        []string
		lines, names bool
	}{
		"as linked":             {"-g", []string{"prog"}, true, true},
		"with a debug file":     {"-g -inline 50", []string{"stripped", "debug"}, true, true},
		"without -g or PIE":     {"-ccopt -no-pie", []string{"prog"}, false, true},
		"stripped of all names": {"-g -ccopt -Wl,--no-export-dynamic", []string{"stripped"}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workspace(t, "testdata/shop/*.ml", "testdata/shop/native/*")
			testkit.Run(t, dir, ocamlopt, append(strings.Fields(c.flags+" -o prog probe_stubs.c"), shopSources...)...)
			testkit.Run(t, dir, objcopy, "--strip-all", "prog", "stripped")
			testkit.Run(t, dir, objcopy, "--only-keep-debug", "prog", "debug")
			ix := loadFiles(t, dir, c.files...)
			closures := checkProbe(t, ix, testkit.Run(t, dir, filepath.Join(dir, "prog")))

			check := func(address symbolize.Address, name string, line uint32, hint string) {
				t.Helper()
				if !c.lines {
					line = 0
				}
				got := locate(t, ix, address, false)
				if len(got.Frames) != 1 || got.Frames[0].Name != name || got.Frames[0].Span.Line != line || !strings.Contains(got.Hint, hint) {
					t.Errorf("got %+v, want %s at line %d, and a hint with %q", got, name, line, hint)
				}
				if line == 0 && got.Hint == "" {
					t.Errorf("%s has no line, and no hint", name)
				}
			}
			check(closures["Shop.Cart.total"].Chain[0].Code, "caml_curry2", 0, "word 2")
			check(closures["Money.clamp (leaf, tupled)"].Chain[0].Code, "caml_tuplify3", 0, "word 2")
			check(closures["Shop.refund (infix pointer)"].Chain[0].Code, "Shop.refund", 38, "")
			if !c.names {
				check(closures["Money.cents (leaf)"].Chain[0].Code, "", 0, "no symbols")
				return
			}
			check(closures["Money.cents (leaf)"].Chain[0].Code, "Money.cents", 25, "")
			check(closures["Money.( +$ )"].Chain[0].Full, "Money.(+$)", 23, "")
			check(closures["anonymous leaf"].Chain[0].Code, "Main.(fun)", 40, "")
			check(closures["Shop.Cart.Tax.apply 0 succ (unknown callee)"].Chain[0].Code, "caml_curry3_2", 0, "last field 2 times")
		})
	}
}

func TestBytecodeAgreesWithItsRuntime(t *testing.T) {
	ocamlc := testkit.Program(t, "ocamlc")
	for _, flags := range []string{"-g", "-g -custom"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			dir := workspace(t, "testdata/shop/*.ml", "testdata/shop/bytecode/*")
			testkit.Run(t, dir, ocamlc, append(strings.Fields(flags+" -o prog"), shopSources...)...)
			ix, prog := loadFiles(t, dir, "prog"), filepath.Join(dir, "prog")
			closures := checkProbe(t, ix, testkit.Run(t, dir, prog, strconv.FormatUint(ix.Summary().Code[0].Size(), 10)))
			for label, want := range map[string]string{
				"Money.cents (leaf)":                     "Money.cents : t -> int",
				"Shop.Cart.total":                        "Shop.Cart.total : string -> line list -> Money.t",
				"Shop.Cart.Tax.apply 0 (unknown callee)": "Shop.Cart.Tax.apply : int -> (int -> int) -> Money.t -> Money.t",
				"anonymous leaf":                         "Main.(fun) : ",
			} {
				if got := locate(t, ix, closures[label].Chain[0].Code, false); len(got.Frames) != 1 || got.Frames[0].Name+" : "+got.Frames[0].Type != want {
					t.Errorf("%s is %+v, want %s", label, got, want)
				}
			}
			if id := must(formats.IdentifyFile(prog))(t)[0].BuildID; id != "" {
				t.Errorf("it goes by %s, the ID of its runtime", id)
			}
		})
	}
}

func TestBytecodeWithoutEventsSaysHowToGetThem(t *testing.T) {
	dir := workspace(t, "testdata/shop/money.ml")
	testkit.Run(t, dir, testkit.Program(t, "ocamlc"), "money.ml", "-o", "prog")
	if got := locate(t, loadFiles(t, dir, "prog"), 8, true); got.Status != symbolize.StatusNoTables || !strings.Contains(got.Hint, "ocamlc -g") {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFormOfTypeIsPrintedAsTheCompilerDoes(t *testing.T) {
	ocamlc, dir := testkit.Program(t, "ocamlc"), workspace(t, "testdata/*.ml")
	testkit.Run(t, dir, ocamlc, "-g", "-w", "-a", "shapes.ml", "-o", "shapes")
	testkit.Run(t, dir, ocamlc, "-I", "+compiler-libs", "ocamlcommon.cma", "events.ml", "-o", "events")
	ix, compared := loadFiles(t, dir, "shapes"), 0
	for line := range strings.Lines(testkit.Run(t, dir, filepath.Join(dir, "events"), "shapes")) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 4)
		got := locate(t, ix, must(symbolize.ParseAddress(fields[0]))(t), true).Frames[0]
		// Another event may share the offset, and weak variables are numbered across a whole session.
		if fmt.Sprint(got.Span.Line, got.Span.Column) != fields[1]+" "+fields[2] || strings.Contains(line, "_weak") {
			continue
		}
		if compared++; got.Type != fields[3] {
			t.Errorf("%s: got %s, want %s", got.Span, got.Type, fields[3])
		}
	}
	if compared < 500 {
		t.Errorf("only %d types were compared", compared)
	}

	want := map[uint32]string{ // by line
		29: "int -> int -> int", 30: "int -> bool", 31: "int -> bool", 32: "string -> string -> string", 33: "int -> int",
		34: "string -> bool", 37: "int -> int", 38: "string -> string", 41: "float -> float",
	}
	for _, f := range must(ix.Catalog(t.Context()))(t).Symbols {
		if typ, listed := want[f.Span.Line]; listed && f.Module == "Shapes" {
			if delete(want, f.Span.Line); f.Type != typ {
				t.Errorf("%s on line %d has the type %q, want %q", f.Name, f.Span.Line, f.Type, typ)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("no function was found for %v", want)
	}
}

func TestAPackedPlugIn(t *testing.T) {
	ocamlopt, dir := testkit.Program(t, "ocamlopt"), t.TempDir()
	writeFile(t, dir, "sub.ml", "module M = struct\n  let[@inline never] parse x = 1 + int_of_string x\nend\n")
	testkit.Run(t, dir, ocamlopt, "-g", "-for-pack", "Pack", "-c", "sub.ml")
	testkit.Run(t, dir, ocamlopt, "-g", "-pack", "sub.cmx", "-o", "pack.cmx")
	testkit.Run(t, dir, ocamlopt, "-g", "-shared", "pack.cmx", "-o", "pack.cmxs")
	ix := loadFiles(t, dir, "pack.cmxs")
	for _, f := range must(ix.Catalog(t.Context()))(t).Symbols {
		for at := range symbolize.Address(f.Size) {
			got := locate(t, ix, f.Address+at, true)
			if len(got.Frames) == 1 && got.Frames[0].Name == "Sub.M.parse" && got.Frames[0].Span.String() == "sub.ml:2:36-50" {
				return
			}
		}
	}
	t.Error("no return address is the call in Sub.M.parse")
}

func TestTheExampleInTheDocs(t *testing.T) {
	if _, err := os.Stat("/proc/self/maps"); err != nil {
		testkit.Missing(t, "/proc")
	}
	dir := t.TempDir()
	writeFile(t, dir, "where.ml", testkit.CodeBlocks(t, "../../docs/ocaml.md", "ocaml")[0])
	for _, compiler := range []string{"ocamlopt", "ocamlc"} {
		testkit.Run(t, dir, testkit.Program(t, compiler), "-g", "where.ml", "-o", compiler)
		var request stack.Request
		if err := json.Unmarshal([]byte(testkit.Run(t, dir, filepath.Join(dir, compiler), "0123abcd")), &request); err != nil {
			t.Fatal(err)
		}
		library := oneBuild{loadFiles(t, dir, compiler)}
		report := must(stack.Resolve(t.Context(), library, request))(t)
		closure, backtrace, _ := strings.Cut(string(report.AppendText(nil)), "a backtrace")
		if !strings.Contains(closure, "Where.discount at ") || !strings.Contains(backtrace, "Where.total.(fun) at where.ml:4:60-74") {
			t.Errorf("%s gave\n%s%s", compiler, closure, backtrace)
		}

		// Entries that are off by some pages must not resolve to whatever lies there.
		request.Stacks = request.Stacks[1:]
		for i := range request.Stacks[0].OCamlEntries {
			request.Stacks[0].OCamlEntries[i] -= 0x38001
		}
		if report = must(stack.Resolve(t.Context(), library, request))(t); len(report.Warnings) == 0 {
			t.Errorf("%s: misplaced entries gave\n%s", compiler, report.AppendText(nil))
		}
	}
}
