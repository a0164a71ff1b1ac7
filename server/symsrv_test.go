package server_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

// windowsLibrary links NAME.dll and NAME.pdb at a fixed time, and gives their contents and the PDB's key.
func windowsLibrary(t *testing.T, name string) (image, pdb []byte, key string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.c"), fmt.Appendf(nil, "int %s(int n) {\n  return n + 1;\n}\n", name), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, dir, testkit.LLVM(t, "clang"), "--target=x86_64-pc-windows-msvc", "-g", "-gcodeview", "-c", "a.c", "-o", "a.o")
	testkit.Run(t, dir, testkit.LLVM(t, "lld-link"), "/dll", "/noentry", "/debug", "/timestamp:1521713271", "/out:"+name+".dll", "a.o")
	summary := testkit.Run(t, dir, testkit.LLVM(t, "llvm-pdbutil"), "dump", "-summary", name+".pdb")
	guid := regexp.MustCompile(`GUID: \{(.*)\}`).FindStringSubmatch(summary)[1]
	read := func(extension string) []byte { return testkit.ReadFixture(t, filepath.Join(dir, name+extension)) }
	return read(".dll"), read(".pdb"), strings.ReplaceAll(guid, "-", "") + "1"
}

func TestSymbolServerPaths(t *testing.T) {
	const imageKey = "5AB380774000" // of both libraries: the time above, and four pages
	cart, cartPDB, cartKey := windowsLibrary(t, "Cart")
	till, tillPDB, tillKey := windowsLibrary(t, "Till")
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		s.MustUpload("Cart.pdb", cartPDB)
		if build := s.MustUpload("Cart.dll", cart); len(build.Artifacts) != 2 {
			t.Errorf("the image and its PDB are not one build: %+v", build)
		}
		s.MustUpload("Till.dll", till)
		s.MustUpload("till-1.2.pdb", tillPDB)
		if got := chain(locate(t, s.Client, cartKey, 0x1000)); got != "Cart:1" {
			t.Errorf("got the frames %q, want Cart:1", got)
		}

		signedIn := http.Header{"Authorization": {"Bearer " + s.Token}}
		for path, want := range map[string][]byte{
			"Cart.pdb/" + cartKey + "/Cart.pdb":                  cartPDB,
			strings.ToLower("Cart.pdb/" + cartKey + "/Cart.pdb"): cartPDB,
			"/Till.pdb/" + tillKey + "/Till.pdb":                 tillPDB,
			"CART.DLL/" + imageKey + "/CART.DLL":                 cart,
			"till.dll/" + imageKey + "/till.dll":                 till,
			"other.dll/" + imageKey + "/other.dll":               nil,
			"Cart.pdb/" + cartKey[:32] + "2/Cart.pdb":            nil,
			"Cart.pdb/" + cartKey + "/Cart.pd_":                  nil,
			"Cart.pdb/" + cartKey + "/file.ptr":                  nil,
			"index2.txt":                                         nil,
		} {
			response, body := fetch(t, http.MethodGet, s.URL+"/symbols/"+path, signedIn)
			if want == nil && response.StatusCode != http.StatusNotFound || want != nil && body != string(want) {
				t.Errorf("%s: got %s and %d bytes, want %d bytes", path, response.Status, len(body), len(want))
			}
		}
		if response, _ := fetch(t, http.MethodGet, s.URL+"/symbols/Cart.pdb/"+cartKey+"/Cart.pdb", nil); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("without a token: got %s", response.Status)
		}
	})
}
