package golang_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/golang"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// typeArguments are what the runtime leaves out of a name.
var typeArguments = regexp.MustCompile(`\[.*\]`)

func build(t testing.TB, cgo bool, flags ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		testkit.Missing(t, "Linux")
	}
	setting, prog := "CGO_ENABLED=0", filepath.Join(t.TempDir(), "depot")
	if cgo {
		testkit.Program(t, "gcc")
		setting, flags = "CGO_ENABLED=1", append(flags, "-tags=withc")
	}
	goCommand := testkit.Program(t, "go")
	testkit.Run(t, "testdata/depot", "env", slices.Concat([]string{setting, goCommand, "build", "-o", prog}, flags)...)
	return prog
}

func find(t *testing.T, ix *index.Index, name string) index.Symbol {
	t.Helper()
	found, err := ix.Search(t.Context(), index.SearchQuery{Text: name, Limit: 100})
	i := slices.IndexFunc(found.Symbols, func(s index.Symbol) bool { return s.Name == name })
	if err != nil || i < 0 {
		t.Fatalf("%s is not found: %v", name, err)
	}
	return found.Symbols[i]
}

func TestAgreesWithTheRuntime(t *testing.T) {
	for _, c := range []struct {
		name   string
		cgo    bool
		flags  []string
		origin symbolize.Origin
	}{
		{"DWARF", false, nil, dwarf.Origin},
		{"stripped", false, []string{"-ldflags=-s -w"}, golang.Origin},
		{"stripped cgo PIE", true, []string{"-ldflags=-s -w -linkmode=external", "-buildmode=pie"}, golang.Origin},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			prog := build(t, c.cgo, c.flags...)
			ix := oracle.Load(t, prog)
			base, compared, deepest := find(t, ix, "main.main").Address, 0, 0
			for line := range strings.Lines(testkit.Run(t, "", prog)) {
				offset, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
				distance, err := strconv.Atoi(offset)
				if err != nil {
					t.Fatal(err)
				}
				location := oracle.Locate(t, ix, base+symbolize.Address(distance))
				if strings.HasSuffix(want, "\t0") { // padding
					if location.Status != symbolize.StatusNotFound {
						t.Fatalf("padding gives %s", location.AppendText(nil))
					}
					continue
				}
				var got []string
				for _, f := range location.Frames {
					got = append(got, fmt.Sprintf("%s\t%s\t%d", typeArguments.ReplaceAllString(f.Name, "[...]"), f.Span.File, f.Span.Line))
				}
				if strings.Join(got, "\t") != want || location.Frames[0].Origin != c.origin {
					t.Fatalf("got %s\nwant %s", location.AppendText(nil), want)
				}
				compared, deepest = compared+1, max(deepest, len(got))
			}
			if compared < 1000 || deepest < 4 {
				t.Errorf("only %d addresses were compared, with at most %d frames", compared, deepest)
			}
		})
	}
}

func TestModulesAndTypes(t *testing.T) {
	ix := oracle.Load(t, build(t, false))
	for _, want := range [][3]string{
		{"main.(*truck).cost", "main", "func(*main.truck, string, map[string]int) (int, error)"},
		{"example.com/depot/route%2ev2.Rates", "example.com/depot/route.v2", "[3]int"},
		{"runtime.memmove", "runtime", ""},
	} {
		if s := find(t, ix, want[0]); [3]string{s.Name, s.Module, s.Type} != want {
			t.Errorf("got %+v, want %q", s.Frame, want)
		}
	}

	// DWARF lacks the unnamed parameters and results of a function that is only ever inlined.
	cost, seen := find(t, ix, "main.(*truck).cost"), false
	for offset := range cost.Size {
		for _, f := range oracle.Locate(t, ix, cost.Address+symbolize.Address(offset)).Frames {
			if f.Name == "main.(*truck).last" {
				if seen = true; f.Type != "" && f.Type != "func(*main.truck) (int, bool)" {
					t.Fatalf("%s has the type %s", f.Name, f.Type)
				}
			}
		}
	}
	if !seen {
		t.Error("main.(*truck).last was not inlined")
	}
}

// FuzzRead takes a list of edits to the table, four bytes each.
func FuzzRead(f *testing.F) {
	sound := testkit.ReadFixture(f, build(f, false, "-ldflags=-s -w"))
	for _, offset := range []byte{6, 8, 32, 40, 56, 64} {
		f.Add([]byte{offset, 0, 0, 0x7f})
	}
	f.Fuzz(func(t *testing.T, edits []byte) {
		files, err := formats.Open(object.Input{Data: slices.Clone(sound)})
		if err != nil {
			t.Fatal(err)
		}
		for table := files[0].Section(".gopclntab").Data; len(edits) >= 4; edits = edits[4:] {
			table[(int(edits[0])|int(edits[1])<<8|int(edits[2])<<16)%len(table)] = edits[3]
		}
		if err := golang.Read(index.NewBuilder(), object.NewProgram(files, nil, object.NewSymbolTable())); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
			t.Fatal(err)
		}
	})
}
