package formats_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

func write(t *testing.T, samples ...string) (paths []string) {
	t.Helper()
	for i, sample := range samples {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i)))
		if err := os.WriteFile(paths[i], testkit.Sample(t, sample), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func identify(t *testing.T, data []byte) symbolize.Identity {
	t.Helper()
	identities, err := formats.Identify(data)
	if err != nil || len(identities) != 1 {
		t.Fatalf("got %v and %v", identities, err)
	}
	return identities[0]
}

func TestOrderAndCoresDoNotChangeTheIndex(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, samples := range [][]string{{"shop", "shop.debug", "shop.stripped"}, {"shop.dwz", "common.debug"}, {"shop.split", "shop.dwp"}} {
		var first []byte
		for turn := range samples {
			runtime.GOMAXPROCS(1 + 3*turn)
			var out bytes.Buffer
			if _, err := formats.Index(&out, write(t, slices.Concat(samples[turn:], samples[:turn])...), formats.Options{}); err != nil {
				t.Fatal(err)
			}
			if turn == 0 {
				first = out.Bytes()
			} else if !bytes.Equal(first, out.Bytes()) {
				t.Errorf("%v give another index when turned by %d", samples, turn)
			}
		}
	}
}

func TestReleasingLosesNoBytes(t *testing.T) {
	content, path := bytes.Repeat([]byte("mapped"), 100_000), filepath.Join(t.TempDir(), "file")
	testkit.Check(os.WriteFile(path, content, 0o600))
	m := testkit.Must(formats.Map(path))
	defer m.Close()
	inflated := bytes.Clone(content)
	for _, data := range [][]byte{m.Data, m.Data[5000:500_000], nil, inflated} {
		m.Release(data)
	}
	if !bytes.Equal(m.Data, content) || !bytes.Equal(inflated, content) {
		t.Error("the bytes have changed")
	}
}

func TestHalvesOfABuildMerge(t *testing.T) {
	stripped := oracle.Locate(t, oracle.Load(t, write(t, "shop.stripped")...), testkit.ShopInlined)
	if stripped.Status != symbolize.StatusNoTables || !strings.Contains(stripped.Hint, "-g") {
		t.Errorf("stripped: got %s", stripped.AppendText(nil))
	}
	ix := oracle.Load(t, write(t, "shop.stripped", "shop.debug")...)
	if got := oracle.Locate(t, ix, testkit.ShopInlined); len(got.Frames) != 2 || got.Frames[0].Span.Line != 11 || !ix.Summary().HasCode {
		t.Errorf("merged: got %s", got.AppendText(nil))
	}
	if files, err := ix.Files(t.Context()); err != nil || !slices.Equal(files, []string{"/src/shop.c"}) {
		t.Errorf("the sources are %q (%v)", files, err)
	}
}

func TestFilesOfDifferentBuildsAreRefused(t *testing.T) {
	for cause, samples := range map[string][]string{"their code": {"shop", "shop.clash"}, "several builds": {"shop", "shop.split"}} {
		if _, err := formats.Load(write(t, samples...), formats.Options{}); !errors.Is(err, symbolize.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v", samples, err)
		}
	}
}

func TestIdentity(t *testing.T) {
	whole, debug := identify(t, testkit.Sample(t, "shop")), identify(t, testkit.Sample(t, "shop.debug"))
	if whole.BuildID != testkit.ShopID || !whole.Executable || debug.Executable || !debug.DebugInfo || whole.Arch != "x86_64" || whole.Clash(debug) != nil {
		t.Errorf("got %+v and %+v", whole, debug)
	}
	for _, alias := range []string{testkit.ShopID + "00000000", "dec009510951dec05109c0de5109c0de0"} {
		if !slices.Contains(whole.Aliases, alias) {
			t.Errorf("%s is not among %v", alias, whole.Aliases)
		}
	}
	if needs := identify(t, testkit.Sample(t, "shop.dwz")).Needs; !slices.Equal(needs, []symbolize.BuildID{identify(t, testkit.Sample(t, "common.debug")).BuildID}) {
		t.Errorf("the dwz file is not among %v", needs)
	}
	if dwp := identify(t, testkit.Sample(t, "shop.dwp")); !dwp.Companion || dwp.BuildID != "" {
		t.Errorf("got %+v", dwp)
	}

	noSections := testkit.Sample(t, "shop.stripped")
	clear(noSections[0x28:0x30])
	clear(noSections[0x3c:0x40])
	if id := identify(t, noSections); id.BuildID != testkit.ShopID || id.Clash(whole) != nil {
		t.Errorf("without section headers: got %+v", id)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	withType := func(kind uint16) []byte {
		data := testkit.Sample(t, "shop")
		binary.LittleEndian.PutUint16(data[16:], kind)
		return data
	}
	for cause, data := range map[string][]byte{
		"empty": nil, "a script": []byte("#!/bin/sh\n"), "static library": []byte("!<arch>\n"), "no known format": {1, 0, 0xff},
		"relocatable": withType(1), "core dump": withType(4),
	} {
		if _, err := formats.Identify(data); !errors.Is(err, symbolize.ErrUnsupported) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
	whole := testkit.Sample(t, "shop")
	rapid.Check(t, func(t *rapid.T) {
		if _, err := formats.Identify(whole[:rapid.IntRange(4, len(whole)-1).Draw(t, "length")]); !errors.Is(err, symbolize.ErrDamaged) || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("got %v", err)
		}
	})
	if _, err := formats.Load(write(t, "shop.debug"), formats.Options{MaxInflated: 100}); !errors.Is(err, symbolize.ErrTooLarge) {
		t.Errorf("past the limit: got %v", err)
	}
}

func TestSymbolsAlone(t *testing.T) {
	for _, program := range []string{"gcc", "objcopy", "xz"} {
		testkit.Program(t, program)
	}
	dir := t.TempDir()
	testkit.Run(t, dir, testkit.Program(t, "sh"), "-ec", `
		echo '__attribute__((noinline)) static int local(int n) { return n + 1; } int main(int n) { return local(n); }' > a.c
		gcc -w -O1 -falign-functions=64 a.c -o prog
		objcopy --only-keep-debug prog symbols; xz symbols
		objcopy -S --add-section .gnu_debugdata=symbols.xz prog mini`)
	prog := filepath.Join(dir, "prog")
	symbols := oracle.Symbols(t, prog)
	local := symbols[slices.IndexFunc(symbols, func(s oracle.Symbol) bool { return s.Name == "local" })]
	for _, name := range []string{"prog", "mini"} {
		ix := oracle.Load(t, filepath.Join(dir, name))
		got := oracle.Locate(t, ix, local.End-1)
		if len(got.Frames) != 1 || got.Frames[0].Name != "local" || got.Frames[0].Module != "a.c" || got.Frames[0].Origin != symtab.Origin || got.Hint == "" {
			t.Errorf("%s: got %s", name, got.AppendText(nil))
		}
		if padding := oracle.Locate(t, ix, local.End); padding.Status != symbolize.StatusNotFound {
			t.Errorf("%s: padding gives %s", name, padding.AppendText(nil))
		}
	}
}

// FuzzELF runs every reader on whatever the container lets through.
func FuzzELF(f *testing.F) {
	for _, name := range []string{"shop", "shop.debug", "shop.dwz", "shop.dwp"} {
		f.Add(testkit.Sample(f, name))
	}
	split := testkit.Sample(f, "shop.split")
	f.Fuzz(func(t *testing.T, data []byte) {
		contents := [][]byte{data}
		if identities, err := formats.Identify(data); err == nil && identities[0].Companion {
			contents = append(contents, split)
		}
		_, err := formats.LoadBytes(contents...)
		known := []error{nil, symbolize.ErrDamaged, symbolize.ErrUnsupported, symbolize.ErrTooLarge, symbolize.ErrInvalid}
		if !slices.ContainsFunc(known, func(category error) bool { return errors.Is(err, category) }) {
			t.Fatalf("the error has no category: %v", err)
		}
	})
}
