package testkit

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// An Entry is a file for an archive or a folder.
type Entry struct {
	Name    string
	Content []byte
}

// Samples returns an entry in the folder for each of these samples.
func Samples(t testing.TB, folder string, names ...string) (entries []Entry) {
	for _, name := range names {
		entries = append(entries, Entry{folder + name, Sample(t, name)})
	}
	return entries
}

// Writing to memory fails only for a header that the test got wrong.
// Tar returns a tar archive.
func Tar(entries ...Entry) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		Check(archive.WriteHeader(&tar.Header{Name: entry.Name, Size: int64(len(entry.Content)), Mode: 0o644}))
		_, err := archive.Write(entry.Content)
		Check(err)
	}
	Check(archive.Close())
	return out.Bytes()
}

// Zip returns a zip archive.
func Zip(entries ...Entry) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, entry := range entries {
		file, err := archive.Create(entry.Name)
		Check(err)
		_, err = file.Write(entry.Content)
		Check(err)
	}
	Check(archive.Close())
	return out.Bytes()
}

// Gzip returns content compressed.
func Gzip(content []byte) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err := compressor.Write(content)
	Check(err)
	Check(compressor.Close())
	return out.Bytes()
}

// Deb returns a Debian package with no control files.
func Deb(entries ...Entry) []byte {
	out := []byte("!<arch>\n")
	for _, part := range []Entry{{"debian-binary", []byte("2.0\n")}, {"control.tar.gz", Gzip(Tar())}, {"data.tar.gz", Gzip(Tar(entries...))}} {
		out = fmt.Appendf(out, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", part.Name, 0, 0, 0, "100644", len(part.Content), part.Content)
		out = append(out, "\n"[:len(out)%2]...)
	}
	return out
}

// Folder writes a temporary folder and returns its path.
func Folder(t testing.TB, entries ...Entry) string {
	t.Helper()
	dir := t.TempDir()
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name)
		Check(os.MkdirAll(filepath.Dir(path), 0o755))
		Check(os.WriteFile(path, entry.Content, 0o755))
	}
	return dir
}
