package testkit

import (
	"embed"
	"io"
	"testing"

	"github.com/ulikunitz/xz"
)

//go:embed testdata/*.xz
var samples embed.FS

// Facts of the samples shop, shop.debug and shop.stripped, from readelf, objdump and llvm-symbolizer.
const (
	ShopID = "5109c0de5109c0de5109c0de5109c0de"
	// ShopInlined is in cost (/src/shop.c:11:24), inlined in total (17:16).
	ShopInlined = 0x40113a
	// ShopReturn is in main, after its call of total on line 24.
	ShopReturn = 0x40118b
)

// Sample returns a small x86-64 build of testdata/shop.c, for tests of the
// service. testdata/build.sh has their names and how each was made.
func Sample(t testing.TB, name string) []byte {
	t.Helper()
	file, err := samples.Open("testdata/" + name + ".xz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := xz.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return content
}
