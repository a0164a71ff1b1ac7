package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// serve starts a server on the embedded back ends.
func serve(t *testing.T) *testkit.Server { return testkit.Serve(t, testkit.Backend{}) }

const shopSources = "../internal/testkit/testdata"

// shopCrash is a crash of the sample build in cost, which is inlined in total, which main has called.
var shopCrash = fmt.Sprintf(`2027-01-02 password=hunter2
==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000
    #0 %#x  (/app/shop+%#[1]x) (BuildId: %[3]s)
    #1 %#[2]x  (/app/shop+%#[2]x) (BuildId: %[3]s)
`, testkit.ShopInlined, testkit.ShopReturn-1, testkit.ShopID)

func writeFile(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// upload runs the command, and returns the ID of the first build.
func upload(t *testing.T, s *testkit.Server, file, sourceRoot string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), testkit.Binary(t), "upload", "--json", "--url", s.URL, "--token", s.Token, "--source-root", sourceRoot, file)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	var result model.UploadResult
	if err != nil || json.Unmarshal(out, &result) != nil {
		t.Fatalf("upload: %v\n%s%s", err, out, &stderr)
	}
	return string(result.Builds[0].ID)
}

func uploadShop(t *testing.T, s *testkit.Server) {
	t.Helper()
	upload(t, s, writeFile(t, t.TempDir(), "shop", testkit.Sample(t, "shop")), shopSources)
}

// share returns the path of a report's page.
func share(t *testing.T, c *client.Client, report []byte, query ...string) string {
	t.Helper()
	saved, err := client.Call[model.SavedReport](t.Context(), c, client.Request{
		Method: http.MethodPost, Path: "/reports/shared", Query: client.Query(query...), Body: bytes.NewReader(report),
	})
	if err != nil {
		t.Fatal(err)
	}
	return saved.Path
}

// A user asks for pages as a browser would, with cookies, but runs nothing.
type user struct {
	*http.Client
	t      *testing.T
	server *testkit.Server
}

type answer struct {
	*http.Response
	body string
}

func newUser(t *testing.T, s *testkit.Server) user {
	return user{&http.Client{Jar: testkit.Must(cookiejar.New(nil))}, t, s}
}

func signIn(t *testing.T, s *testkit.Server, token string) user {
	t.Helper()
	u := newUser(t, s)
	u.post("/login", url.Values{"token": {token}}).want(t, http.StatusOK, "Sign out")
	return u
}

// send takes alternating names and values of headers.
func (u user) send(method, path string, body io.Reader, header ...string) answer {
	u.t.Helper()
	request := testkit.Must(http.NewRequestWithContext(u.t.Context(), method, u.server.URL+path, body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := u.Do(request)
	if err != nil {
		u.t.Fatal(err)
	}
	defer response.Body.Close()
	return answer{response, string(testkit.Must(io.ReadAll(response.Body)))}
}

func (u user) get(path string) answer { return u.send(http.MethodGet, path, nil) }

func (u user) post(path string, form url.Values, header ...string) answer {
	return u.send(http.MethodPost, path, strings.NewReader(form.Encode()), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (a answer) want(t *testing.T, status int, parts ...string) {
	t.Helper()
	if a.StatusCode != status {
		t.Fatalf("%s: got status %d, want %d\n%.3000s", a.Request.URL, a.StatusCode, status, a.body)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			t.Errorf("%s lacks %q:\n%.6000s", a.Request.URL, part, a.body)
		}
	}
}
