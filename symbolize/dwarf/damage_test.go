package dwarf_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

var fixtures = []string{"gcc", "ppc32", "clang"}

func fixture(t testing.TB, name string) []byte { return testkit.ReadFixture(t, "testdata/"+name+".xz") }

func TestFixtures(t *testing.T) {
	for _, name := range fixtures {
		ix, err := formats.LoadBytes(fixture(t, name))
		if err != nil {
			t.Fatal(err)
		}
		oracle.Compare(t, ix, oracle.Parse(t, fixture(t, name+".jsonl")))
	}
}

// section gives the stored bytes of a section, as a part of the file's.
func section(t testing.TB, data []byte, name string) []byte {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return data[f.Section(name).Offset:][:f.Section(name).FileSize]
}

func TestDamagedUnitCostsOnlyItself(t *testing.T) {
	path, data := testkit.Fixture(t, "testdata/gcc.xz"), fixture(t, "gcc")
	info := section(t, data, ".debug_info")
	copy(info[binary.LittleEndian.Uint32(info)/2:], bytes.Repeat([]byte{0xee}, 64))
	ix, err := formats.LoadBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	if f := outermost(t, ix, path, "add_one"); f.Span.Line != 8 {
		t.Errorf("the sound unit gives %+v", f)
	}
	if f := outermost(t, ix, path, "walk"); f.Name != "walk" || f.Span.Line != 0 {
		t.Errorf("the damaged unit gives %+v, want only its symbol", f)
	}
	if hints := strings.Join(ix.Summary().Hints, "\n"); !strings.Contains(hints, "1 of 2 DWARF units") {
		t.Errorf("the hints are %q", hints)
	}
}

func TestAUnitWithNoEntryCostsOnlyItself(t *testing.T) {
	const firstEntry = 12 // after the header of DWARF 5
	data := fixture(t, "gcc")
	section(t, data, ".debug_info")[firstEntry] = 0
	ix, err := formats.LoadBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	if hints := strings.Join(ix.Summary().Hints, "\n"); !strings.Contains(hints, "1 of 2 DWARF units") {
		t.Errorf("the hints are %q", hints)
	}
}

func TestDamagedFileIsRefused(t *testing.T) {
	allUnits := fixture(t, "gcc")
	clear(section(t, allUnits, ".debug_abbrev"))
	if _, err := formats.LoadBytes(allUnits); !errors.Is(err, symbolize.ErrDamaged) {
		t.Errorf("with no sound unit: got %v", err)
	}

	compressed := testkit.ReadFixture(t, filepath.Join(build(t, "gcc -shared -fPIC -O2 -g -gz plain.c -o prog"), "prog"))
	info := section(t, compressed, ".debug_info")
	info[len(info)-1]++
	if _, err := formats.LoadBytes(compressed); !errors.Is(err, symbolize.ErrDamaged) || !strings.Contains(err.Error(), ".debug_info") {
		t.Errorf("with a wrong checksum: got %v", err)
	}
}

// Go's functions take their types from other units, which a file whose units stand alone does not keep.
func TestGoUnitsThatStandAloneDoNotWaitForOthers(t *testing.T) {
	const languageAt, langGo = 17, 0x16
	files := testkit.Must(formats.Open(object.Input{Data: fixture(t, "gcc")}))
	info := files[0].Section(".debug_info")
	for unit := info.Data; len(unit) > 0; unit = unit[4+binary.LittleEndian.Uint32(unit):] {
		unit[languageAt] = langGo
	}
	info.Data = bytes.Repeat(info.Data, 8<<20/len(info.Data))
	b, p := index.NewBuilder(), object.NewProgram(files, nil, object.NewSymbolTable(testkit.Must(files[0].Symbols())))
	err := dwarf.Start(b, p)(b, p)
	if b.Wait(); err != nil || !b.Summary.Lines || len(b.Summary.Hints) > 0 {
		t.Errorf("got %v and %+v", err, b.Summary)
	}
}

func TestAFalseInflatedSizeAllocatesLittle(t *testing.T) {
	sound := testkit.ReadFixture(t, filepath.Join(build(t, "gcc -shared -fPIC -O2 -g -gz -flto plain.c -o prog"), "prog"))
	for _, name := range []string{".debug_info", ".debug_str"} {
		data := slices.Clone(sound)
		stored := section(t, data, name)
		claimed := uint64(len(stored)) * 20_000
		binary.LittleEndian.PutUint64(stored[8:], claimed)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := formats.LoadBytes(data)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, symbolize.ErrDamaged) || allocated > claimed/2 {
			t.Errorf("%s claims %d bytes: allocated %d, and got %v", name, claimed, allocated, err)
		}
	}
}

// readDamaged overwrites bytes of a file's debug sections, and reads the file. That must end in an index or a clear error.
func readDamaged(sound []byte, damage func(sections [][]byte)) error {
	files, err := formats.Open(object.Input{Data: slices.Clone(sound)})
	if err != nil {
		return err
	}
	var sections [][]byte
	for _, s := range files[0].Sections {
		if strings.HasPrefix(s.Name, ".debug_") && !strings.HasPrefix(s.Name, ".debug_loc") && len(s.Data) > 0 {
			sections = append(sections, s.Data)
		}
	}
	damage(sections)
	symbols, err := files[0].Symbols()
	if err != nil {
		return err
	}
	b, p := index.NewBuilder(), object.NewProgram(files, nil, object.NewSymbolTable(symbols))
	if err := dwarf.Start(b, p)(b, p); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
		return err
	}
	return b.Finish(io.Discard)
}

func TestAnyDamageIsSurvived(t *testing.T) {
	for _, name := range fixtures {
		sound := fixture(t, name)
		rapid.Check(t, func(t *rapid.T) {
			err := readDamaged(sound, func(sections [][]byte) {
				for range rapid.IntRange(1, 4).Draw(t, "count") {
					s := sections[rapid.IntRange(0, len(sections)-1).Draw(t, "section")]
					s[rapid.IntRange(0, len(s)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "value")
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// FuzzRead takes a list of edits, five bytes each, so that every input reaches deep into the reader.
func FuzzRead(f *testing.F) {
	var sound [][]byte
	for i, name := range fixtures {
		sound = append(sound, fixture(f, name))
		f.Add(uint8(i), []byte{0, 40, 0, 0, 0xff})
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		err := readDamaged(sound[int(which)%len(sound)], func(sections [][]byte) {
			for ; len(edits) >= 5; edits = edits[5:] {
				s := sections[int(edits[0])%len(sections)]
				s[int(binary.LittleEndian.Uint32(edits)>>8)%len(s)] = edits[4]
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
