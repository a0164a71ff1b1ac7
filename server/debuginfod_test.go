package server_test

import (
	"bytes"
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

// scopedToken makes a token that is named after its scope.
func scopedToken(t *testing.T, s *testkit.Server, scope model.Scope) string {
	answer := testkit.Must(call(t, s.Client, http.MethodPost, "/tokens", `{"name": "`+string(scope)+`", "scope": "`+string(scope)+`"}`, "format", "text"))
	return strings.TrimSpace(answer)
}

// getAs sends a request with a token and further headers, as names and values.
func getAs(t *testing.T, token, method, url string, pairs ...string) (*http.Response, string) {
	t.Helper()
	header := http.Header{"Authorization": {"Bearer " + token}}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return fetch(t, method, url, header)
}

func TestDebuginfodProtocol(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		reader, root := scopedToken(t, s, model.ScopeRead), "/buildid/"+testkit.ShopID
		want := func(path string, status int, body string, pairs ...string) *http.Response {
			t.Helper()
			response, got := getAs(t, reader, http.MethodGet, s.URL+path, pairs...)
			if response.StatusCode != status || status < 300 && got != body {
				t.Errorf("%s %q: got %d with %.200q, want %d with %.200q", path, pairs, response.StatusCode, got, status, body)
			}
			return response
		}
		stripped, debug := string(testkit.Sample(t, "shop.stripped")), string(testkit.Sample(t, "shop.debug"))
		want(root+"/executable", 404, "")
		putSample(t, s, "shop.stripped")
		want(root+"/executable", 200, stripped)
		want(root+"/debuginfo", 404, "")
		if _, _, err := s.Upload(t.Context(), model.Upload{Name: "shop.debug"}, strings.NewReader(debug), 0, false); err != nil {
			t.Fatal(err)
		}
		header := want("//buildid/"+strings.ToUpper(testkit.ShopID)+"/debuginfo", 200, debug).Header
		size := strconv.Itoa(len(debug))
		if header.Get("X-Debuginfod-Size") != size || header.Get("X-Debuginfod-File") != "shop.debug" || header.Get("Cache-Control") != "private" {
			t.Errorf("got the headers %v", header)
		}
		want(root+"/debuginfo", 206, debug[100:200], "Range", "bytes=100-199")
		want(root+"/debuginfo", 200, debug, "X-Debuginfod-Maxsize", size)
		want(root+"/debuginfo", 406, "", "X-Debuginfod-Maxsize", "100")
		if response, body := getAs(t, reader, http.MethodHead, s.URL+root+"/debuginfo"); response.ContentLength != int64(len(debug)) || body != "" {
			t.Errorf("HEAD: got %+v", response)
		}

		text := string(testkit.Must(testkit.Must(elf.NewFile(strings.NewReader(stripped))).Section(".text").Data()))
		want(root+"/section/.text", 200, text)
		want(root+"/section/.text", 206, text[len(text)-10:], "Range", "bytes=-10")
		testkit.Must(s.AwaitBuild(t.Context(), testkit.ShopID))
		for _, path := range []string{"/section/.bss", "/section/.absent", "/section/", "/other", "/source/etc/passwd", "/source/../../../../../../etc/passwd"} {
			want(root+path, 404, "")
		}
		want("/buildid/xyz/debuginfo", 400, "")

		byHash := "/api/v1/builds/" + testkit.ShopID + "/artifacts/"
		want(byHash+hexSum([]byte(debug)), 200, debug)
		want(byHash+hexSum(nil), 404, "")

		found := `{"results":[{"type":"executable","buildid":"` + testkit.ShopID + `","file":"shop.stripped"}],"complete":true}` + "\n"
		want("/metadata?key=file&value=/usr/bin/shop.stripped", 200, found)
		want("/metadata?key=glob&value=/usr/*/s%3Fop.[!d]*", 200, found)
		want("/metadata?key=glob&value=SHOP*", 200, `{"results":[],"complete":true}`+"\n")
		want("/metadata?key=glob&value=[", 400, "")

		uploader := scopedToken(t, s, model.ScopeUpload)
		for _, path := range []string{root + "/debuginfo", "/" + root + "/section/.text", "/metadata?key=glob&value=*", byHash + hexSum([]byte(debug))} {
			want(path, 401, "", "Authorization", "")
			want(path, 403, "", "Authorization", "Bearer "+uploader)
		}
	})
}

// runWithEnv returns all that a program prints, in a folder of its own and with only these variables.
func runWithEnv(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+cmd.Dir, "DEBUGINFOD_CACHE_PATH="+cmd.Dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func TestDebuggersWorkOnAStrippedBinary(t *testing.T) {
	t.Parallel()
	find, gdb, symbolizer := testkit.Program(t, "debuginfod-find"), testkit.Program(t, "gdb"), testkit.LLVM(t, "llvm-symbolizer")
	const source = "#include <stdlib.h>\n\nvoid refuse(int order) {\n    exit(order); /* the till is closed */\n}\n\nint main(void) {\n    refuse(7);\n}\n"
	const id = "0badc0de0badc0de0badc0de0badc0de0badc0de"
	dir := testkit.Folder(t, testkit.Entry{Name: "src/c++ 100%/till.c", Content: []byte(source)}, testkit.Entry{Name: "build/keep"})
	build, stripped := filepath.Join(dir, "build"), filepath.Join(dir, "till")
	testkit.Run(t, build, testkit.Program(t, "gcc"), "-g", "-no-pie", "-Wl,--build-id=0x"+id, "../src/c++ 100%/till.c", "-o", "till")
	testkit.Run(t, build, testkit.Program(t, "strip"), "till", "-o", stripped)
	whole := testkit.ReadFixture(t, filepath.Join(build, "till"))

	s := testkit.Serve(t, testkit.Backend{})
	runWithEnv(t, []string{"WHEREFROM_URL=" + s.URL, "WHEREFROM_TOKEN=" + scopedToken(t, s, model.ScopeUpload)},
		testkit.Binary(t), "upload", build, "--source-root", dir)
	for _, gone := range []string{build, filepath.Join(dir, "src")} {
		if err := os.RemoveAll(gone); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"DEBUGINFOD_URLS=" + strings.Replace(s.URL, "://", "://token:"+scopedToken(t, s, model.ScopeRead)+"@", 1)}

	parsed := testkit.Must(elf.NewFile(bytes.NewReader(whole)))
	for want, args := range map[string][]string{
		string(whole): {"debuginfo", stripped},
		source:        {"source", id, build + "/../src//c++ 100%/./till.c"},
		string(testkit.Must(parsed.Section(".debug_line").Data())): {"section", id, ".debug_line"},
	} {
		if got := testkit.ReadFixture(t, strings.TrimSpace(runWithEnv(t, env, find, args...))); string(got) != want {
			t.Errorf("debuginfod-find %q: got %.100q", args, got)
		}
	}

	session := runWithEnv(t, env, gdb, "-nx", "-batch", "-iex", "set debuginfod enabled on", "-ex", "break refuse", "-ex", "run", "-ex", "bt", "-ex", "list", stripped)
	for _, want := range []string{"#0  refuse (order=7) at ", "in main () at ../src/c++ 100%/till.c:8", "/* the till is closed */", "int main(void) {"} {
		if !strings.Contains(session, want) {
			t.Errorf("gdb did not print %q:\n%s", want, session)
		}
	}

	for _, symbol := range testkit.Must(parsed.Symbols()) {
		if symbol.Name == "refuse" {
			session = runWithEnv(t, env, symbolizer, "--debuginfod", "--obj", stripped, "0x"+strconv.FormatUint(symbol.Value, 16))
		}
	}
	if !strings.HasPrefix(session, "refuse\n") || !strings.Contains(session, "till.c:3:") {
		t.Errorf("llvm-symbolizer printed:\n%s", session)
	}
}
