package stack

import (
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
)

// The segments are as readelf gives them for each linker's output.
func TestMappingsPlaceADebugFile(t *testing.T) {
	type segments = []symbolize.Segment
	const base = 0x555555554000
	var (
		bfd    = segments{{Size: 0x800}, {Address: 0x1000, Size: 0x9a1, Code: true}, {Address: 0x2000, Size: 0x200}}
		lld    = segments{{Size: 0xe64}, {Address: 0x1e70, Size: 0x9b0, Code: true}, {Address: 0x3820, Size: 0x200}}
		fixed  = segments{{Address: 0x400000, Size: 0x800}, {Address: 0x401000, Size: 0x9a1, Code: true}}
		joined = segments{{Size: 0x1200, Code: true}, {Address: 0x1fd00, Size: 0x400}}
	)
	for _, c := range []struct {
		name     string
		segments segments
		mappings []Mapping
		bias     symbolize.Address
		ok       bool
	}{
		{"the code alone", bfd, []Mapping{{Start: base + 0x1000, End: base + 0x2000, Offset: 0x1000}}, base, true},
		{"lld's code, at offset 0", lld, []Mapping{{Start: base + 0x1000, End: base + 0x3000}}, base, true},
		{"all, with no permissions", lld, []Mapping{{Start: base, End: base + 0x1000}, {Start: base + 0x1000, End: base + 0x3000}}, base, true},
		{"merged into one", bfd, []Mapping{{Start: base, End: base + 0x3000}}, base, true},
		{"not moved", fixed, []Mapping{{Start: 0x401000, End: 0x402000, Offset: 0x1000, Code: true}}, 0, true},
		{"64 KiB pages", joined, []Mapping{{Start: 0xaaaaaaaa0000, End: 0xaaaaaaab0000, Code: true}}, 0xaaaaaaaa0000, true},
		{"an old kernel's line", bfd, []Mapping{{Start: base + 0x1000, End: base + 0x2000, NoOffset: true}}, base, true},
		{"code of another size", bfd, []Mapping{{Start: base + 0x1000, End: base + 0x4000, Offset: 0x1000, Code: true}}, 0, false},
		{"a part of lld's code", lld, []Mapping{{Start: base + 0x1000, End: base + 0x2000, Code: true}}, 0, false},
	} {
		if bias, ok := biasOfMappings(c.mappings, c.segments); ok != c.ok || ok && bias != c.bias {
			t.Errorf("%s: got %s, %t; want %s, %t", c.name, bias, ok, c.bias, c.ok)
		}
	}
}
