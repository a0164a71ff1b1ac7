package names_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize/names"
)

// The wanted names are llvm-cxxfilt's, less parameters, hashes, tags and suffixes.
func TestDemangle(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN3net2v45Table3addENS_4AddrEii.cold":                    "net::v4::Table::add",
		"_ZN3net12_GLOBAL__N_15parseEPKc.isra.0":                   "net::(anonymous namespace)::parse",
		"_ZN3std2rt12__rust_begin17hb8e0473d96dacc95E":             "std::rt::__rust_begin",
		"_ZN3net4nameB5cxx11Ev":                                    "net::name",
		"_ZN3net4RingIiLi4EEC4Ev":                                  "net::Ring<int, 4>::Ring",
		"_ZN5stock5shelf4Item4take17h8d75cc5f5312505cE.llvm.12345": "stock::shelf::Item::take",
		"_RNvCskmwqhNtj3Hf_5stock7restock":                         "stock::restock",
		"balance.part.0.constprop.0":                               "balance",
		"counter.0":                                                "counter.0",
		"_Znonsense":                                               "_Znonsense",
	} {
		if got := names.Demangle(symbol); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func TestOverlongNameKeepsItsEnd(t *testing.T) {
	symbol := "_ZN4RingI100" + strings.Repeat("x", 100) + strings.Repeat("S0_", 200) + "E4pushEv"
	if got := names.Demangle(symbol); got != "Ring::push" {
		t.Errorf("got %.80q", got)
	}
}

// The wanted spellings are gdb's.
func TestAppendCanonical(t *testing.T) {
	for name, want := range map[string]string{
		"long unsigned int":                    "unsigned long",
		"long double":                          "long double",
		"pair<const int, volatile short int*>": "pair<int const, short volatile*>",
		"pair<const char *const, long>":        "pair<char const* const, long>",
		"allocator<const vector<int> >":        "allocator<vector<int> const>",
		"array<long long int, 4UL>":            "array<long long, 4ul>",
		"function<int(const Parcel&)>":         "function<int(const Parcel&)>",
		"belong<constant>":                     "belong<constant>",
	} {
		if got := string(names.AppendCanonical(nil, name)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestGoPackage(t *testing.T) {
	for symbol, want := range map[string]string{
		"main.main.func1": "main", "net/http.(*Server).Serve": "net/http", "gopkg.in/yaml%2ev3.Marshal": "gopkg.in/yaml.v3",
		"slices.Sort[example.com/a.T]": "slices", "type:.eq.net/url.URL": "", "go:buildid": "", "gosave": "",
	} {
		if got := names.GoPackage(symbol); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"_ZN3net4RingIiLi4EEC4Ev.cold", "_RNvCs1_5stock7restock", "pair<const char *const, long int (*)(int)>", "a/b%2e.(*T).f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		names.GoPackage(name)
		if got := names.Demangle(name); len(got) > max(len(name), 1<<16) {
			t.Errorf("%q grew to %d bytes", name, len(got))
		}
		if got := names.AppendCanonical([]byte("kept"), name); !slices.Equal(got[:4], []byte("kept")) || !strings.ContainsAny(name, " <") && string(got[4:]) != name {
			t.Errorf("%q became %q", name, got)
		}
	})
}
