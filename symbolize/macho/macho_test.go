package macho_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

var comparison = crosstest.Comparison{Code: "depot", Debug: crosstest.DSYM}

func TestEveryInstruction(t *testing.T) {
	for arch, version := range map[string]string{"x86_64": "-gdwarf-4", "arm64": "-gdwarf-5"} {
		t.Run(arch, func(t *testing.T) {
			b := crosstest.MacOS(t, arch, version)
			b.Compare(b.Load(crosstest.DSYM), comparison)
			ix := b.Load("depot", crosstest.DSYM)
			b.Compare(ix, comparison)

			got := b.Frames(ix, "depot", 0)["depot::road::Truck::plate"]
			if got.Symbol != "_ZN5depot4road5Truck5plateEPKcz" || got.Module != "depot::road" || got.Type != "unsigned int (const char *, ...)" {
				t.Errorf("plate is %+v", got)
			}
			backlog := crosstest.Find(t, b.Run("llvm-nm", "depot"), `(\w+) D _backlog`)
			if got := crosstest.Outermost(t, ix, backlog+47); got.Name != "backlog" || got.Type != "depot::Parcel [3]" {
				t.Errorf("backlog is %+v", got)
			}
		})
	}
}

func TestUniversalFile(t *testing.T) {
	intel, arm := crosstest.MacOS(t, "x86_64"), crosstest.MacOS(t, "arm64")
	arm.Run("llvm-lipo", "-create", intel.Path("depot"), "depot", "-output", "both")
	arm.Run("llvm-lipo", "-create", "-fat64", intel.Path(crosstest.DSYM), crosstest.DSYM, "-output", "both.dwarf")
	identities, err := formats.Identify(arm.Read("both"))
	if err != nil || len(identities) != 2 {
		t.Fatalf("got %+v and %v, want two builds", identities, err)
	}
	for arch, b := range map[string]crosstest.Build{"x86_64": intel, "aarch64": arm} {
		uuid := regexp.MustCompile(`UUID: (\S+)`).FindStringSubmatch(b.Run("llvm-dwarfdump", "--uuid", "depot"))[1]
		id := symbolize.BuildID(symbolize.NormalizeAlias(uuid))
		if !slices.ContainsFunc(identities, func(i symbolize.Identity) bool { return i.BuildID == id && i.Arch == arch }) {
			t.Errorf("%+v lacks %s for %s", identities, id, arch)
		}
		ix, err := formats.Load([]string{arm.Path("both"), arm.Path("both.dwarf")}, formats.Options{BuildID: id})
		if err != nil {
			t.Fatal(err)
		}
		b.Compare(ix, comparison)
	}
}

func TestStrippedFunctionIsNotClaimed(t *testing.T) {
	b := crosstest.MacOS(t, "arm64")
	b.Run("llvm-strip", "-x", "depot", "-o", "stripped")
	full, stripped := b.Load(crosstest.DSYM), b.Load("stripped")
	kept, hidden := b.Run("llvm-nm", "stripped"), 0
	for _, address := range b.Instructions("depot") {
		want, got := crosstest.Outermost(t, full, address), oracle.Locate(t, stripped, address)
		if !strings.Contains(kept, want.Symbol) {
			if hidden++; got.Status != symbolize.StatusNoTables {
				t.Fatalf("got %+v in a function that has no symbol", got)
			}
		} else if len(got.Frames) != 1 || got.Frames[0].Symbol != want.Symbol {
			t.Fatalf("got %+v, want %s", got, want.Symbol)
		}
		if !strings.Contains(got.Hint, ".dSYM") {
			t.Fatalf("the hint is %q", got.Hint)
		}
	}
	if hidden == 0 {
		t.Error("no function was stripped")
	}
}

func TestChainedPointers(t *testing.T) {
	files, err := formats.Open(object.Input{Data: crosstest.MacOS(t, "arm64").Read("depot")})
	if err != nil {
		t.Fatal(err)
	}
	memory, err := files[0].Load()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"piano", "letter", "lamp"} {
		label, _ := memory.Pointer(files[0].Section(".data").Address + symbolize.Address(16*i+8))
		if got, _ := memory.CString(label); got != want {
			t.Errorf("label %d points at %s, %q; want %q", i, label, got, want)
		}
	}
}

func TestGo(t *testing.T) { crosstest.Go(t, "darwin", "arm64").CheckGo(0) }

func TestRefusals(t *testing.T) {
	crosstest.Refused(t, []byte("\xca\xfe\xba\xbe\x00\x00\x00\x41 a Java class"), symbolize.ErrUnsupported, "no known format")
	b := crosstest.MacOS(t, "x86_64")
	crosstest.Refused(t, b.Read("main.o"), symbolize.ErrUnsupported, "Mach-O object file")
	for _, name := range []string{"depot", crosstest.DSYM} {
		data := b.Read(name)
		crosstest.Refused(t, data[:len(data)-20], symbolize.ErrDamaged, "cut off")
		crosstest.SurvivesDamage(t, data)
	}
}

func FuzzMachO(f *testing.F) { crosstest.Fuzz(f, crosstest.MacOS(f, "x86_64").Read("depot")) }
