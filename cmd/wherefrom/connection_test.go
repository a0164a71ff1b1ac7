package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLocalTokenGoesOnlyToTheLocalServer(t *testing.T) {
	dir := t.TempDir()
	token, err := keptAdminToken(filepath.Join(dir, adminTokenFile))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := keptAdminToken(filepath.Join(dir, adminTokenFile)); again != token {
		t.Error("the second start made another token")
	}
	if err := os.WriteFile(filepath.Join(dir, serverURLFile), []byte("http://127.0.0.1:9000\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"":                            token,
		"http://localhost:9000/":      token,
		"http://127.0.0.1:9001":       "",
		"https://symbols.example.com": "",
	} {
		if got := (connection{URL: url, DataDir: dir}).client().Token; got != want {
			t.Errorf("for %q: got the token %q, want %q", url, got, want)
		}
	}
}
