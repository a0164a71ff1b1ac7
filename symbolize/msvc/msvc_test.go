package msvc_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize/msvc"
)

var examples = map[string]msvc.Declaration{
	"?push@?$Ring@H$03@net@@QEAAXAEBH@Z": {Name: "net::Ring<int, 4>::push", Type: "void (net::Ring<int, 4> * const, const int &)"},
	"??1Cart@shop@@UEAA@XZ":              {Name: "shop::Cart::~Cart", Type: "void (shop::Cart * const)"},
	"??BCart@shop@@QEBAPEBUItem@1@XZ":    {Name: "shop::Cart::operator const shop::Item *", Type: "const shop::Item *(const shop::Cart * const)"},
	"?pick@shop@@YAP6AHD@ZP6AXX_E@Z":     {Name: "shop::pick", Type: "int (*(void (*)(void)))(char)"},
	"?labels@shop@@3PEBQEBDEB":           {Name: "shop::labels", Type: "const char * const *"},
	"?field@shop@@3PEQItem@1@HEQ21@":     {Name: "shop::field", Type: "int shop::Item::*"},
	"?f@?A0x1f2e3d4c@@YAXAEAY112H@Z":     {Name: "`anonymous namespace'::f", Type: "void (int (&)[2][3])"},
	"?calls@?1??counter@shop@@YAHXZ@4HA": {Name: "shop::counter::calls", Type: "int"},
	"??_7Cart@shop@@6BOther@1@@":         {Name: "shop::Cart::`vftable'", Type: ""},
	"??_C@_09KJAFOPBD@a?5literal?$AA@":   {Name: "`string'", Type: ""},
	"??__E?count@Cart@shop@@2HA@@YAXXZ":  {Name: "`dynamic initializer for 'shop::Cart::count''", Type: ""},
}

func TestUndecorate(t *testing.T) {
	for symbol, want := range examples {
		if got, ok := msvc.Undecorate(symbol); !ok || got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
	deep := "?f@@YAX" + strings.Repeat("PEA", 1000) + "H@Z"
	for _, symbol := range []string{"main", "?", "?f@@YAX", "?f@@YAX5@Z", "??@a6a285da2eea70dba6b578022be61d81@", deep} {
		if got, ok := msvc.Undecorate(symbol); ok {
			t.Errorf("%.40s: got %q, want a failure", symbol, got)
		}
	}
}

func TestUndecorateC(t *testing.T) {
	for symbol, want := range map[string]string{"_f": "f", "__f": "_f", "_f@8": "f", "@f@12": "f", "f@@16": "f", "_f2": "f2", "__imp__f@4": "__imp__f"} {
		if got := msvc.UndecorateC(symbol, true); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
	if got := msvc.UndecorateC("_f", false); got != "_f" {
		t.Errorf("got %q outside x86", got)
	}
}

// llvm-undname spells a whole declaration, and in another style, so both sides are cut down to their words.
func TestAgainstUndname(t *testing.T) {
	source, err := filepath.Abs("testdata/names.cc")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	var symbols []string
	for _, arch := range []string{"x86_64", "i686"} {
		testkit.Run(t, dir, testkit.LLVM(t, "clang"), "--target="+arch+"-pc-windows-msvc", "-std=c++20", "-w", "-c", source, "-o", "names.o")
		symbols = append(symbols, regexp.MustCompile(`(?m)^\?.*`).FindAllString(testkit.Run(t, dir, testkit.LLVM(t, "llvm-nm"), "-j", "names.o"), -1)...)
	}
	theirs := strings.Split(testkit.Run(t, dir, testkit.LLVM(t, "llvm-undname"), symbols...), "\n")
	for i, symbol := range symbols {
		got, ok := msvc.Undecorate(symbol)
		want := words(theirs[3*i+1])
		agrees := ok && isSubsequence(words(got.Name), want)
		if got.Name == "`string'" {
			agrees = strings.HasSuffix(theirs[3*i+1], `"`)
		} else if !strings.Contains(theirs[3*i+1], "`") && !strings.Contains(theirs[3*i+1], "<&") { // it also spells the types of symbols inside a name
			agrees = agrees && slices.Equal(set(words(got.Name+" "+got.Type)), set(want))
		}
		if !agrees {
			t.Errorf("%s:\n got %q\nwant %s", symbol, got, theirs[3*i+1])
		}
	}
	if len(symbols) < 100 {
		t.Errorf("only %d symbols were compared", len(symbols))
	}
}

var (
	style = regexp.MustCompile(`\b(class|struct|union|enum|const|void|__int64|long|public|protected|private|static|virtual|noexcept|[cd]tor|(con|de)structor|__\w*(call|cdecl))\b`)
	word  = regexp.MustCompile(`[A-Za-z_]\w*|-?\d+`)
)

func words(text string) []string { return word.FindAllString(style.ReplaceAllString(text, ""), -1) }

func set(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func isSubsequence(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func FuzzUndecorate(f *testing.F) {
	for symbol := range examples {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if got, _ := msvc.Undecorate(symbol); len(got.Name)+len(got.Type) > 1<<18 {
			t.Errorf("%d bytes became %d", len(symbol), len(got.Name)+len(got.Type))
		}
	})
}
