package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/blakesmith/ar"
	"github.com/cavaliergopher/cpio"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// An opener enters what is in a package. Its own errors mean that the package is damaged.
type opener func(w *walk, at place, content *bufio.Reader) error

const headSize = 512

// maxWindow is the most memory for one decompressor's history: zstd's own default, and twice what xz -9 needs.
const maxWindow = 128 << 20

// openerOf returns nil for a file that is no package. A static library is none: its objects have no addresses yet.
func openerOf(head []byte) opener {
	has := func(offset int, magic string) bool {
		return bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic))
	}
	switch {
	case has(0, "\x1f\x8b\x08"):
		return openGzip
	case has(0, "\xfd7zXZ\x00"):
		return openXZ
	case has(0, "\x28\xb5\x2f\xfd"), has(0, "\x50\x2a\x4d\x18"): // pzstd begins with a frame to skip
		return openZstd
	case has(0, "BZh") && has(4, "1AY&SY"):
		return openBzip2
	case has(0, "PK\x03\x04"):
		return openZip
	case has(0, "!<arch>\ndebian-binary"):
		return openDeb
	case has(0, "\xed\xab\xee\xdb"):
		return openRPM
	case (has(0, "070701") || has(0, "070702")) && len(head) > 110 && len(bytes.Trim(head[:110], "0123456789abcdefABCDEF")) == 0:
		return openCpio
	case has(0, "07070X"):
		return refuseIndexedCpio
	case has(257, "ustar\x0000"), has(257, "ustar  \x00"):
		return openTar
	}
	return nil
}

// inflate enters a decompressor's output, and reads what is left of it for the sake of the checksum.
func (w *walk) inflate(at place, content io.Reader, suffixes ...string) error {
	if suffix := path.Ext(at.path); slices.Contains(suffixes, strings.ToLower(suffix)) {
		at.path = strings.TrimSuffix(at.path, suffix)
	}
	at.depth++
	if err := w.enter(at, content, 0); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, &meter{walk: w, at: at, content: content})
	return err
}

func openGzip(w *walk, at place, content *bufio.Reader) error {
	inflated, err := gzip.NewReader(content)
	if err != nil {
		return err
	}
	return w.inflate(at, inflated, ".gz")
}

func openXZ(w *walk, at place, content *bufio.Reader) error {
	inflated, err := xz.NewReader(content, maxWindow)
	if err != nil {
		return err
	}
	return w.inflate(at, inflated, ".xz")
}

func openZstd(w *walk, at place, content *bufio.Reader) error {
	inflated, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer inflated.Close()
	return w.inflate(at, inflated, ".zst", ".zstd")
}

func openBzip2(w *walk, at place, content *bufio.Reader) error {
	return w.inflate(at, bzip2.NewReader(content), ".bz2")
}

// eachEntry enters the entries of an archive that is read in order, until next gives io.EOF.
func (w *walk) eachEntry(at place, archive io.Reader, next func() (name string, size int64, err error)) error {
	for {
		name, size, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := w.member(at, name, archive, size); err != nil {
			return err
		}
	}
}

// unended is for an archive with an end mark, whose reader would take the end of the content for that.
type unended struct{ io.Reader }

func (r unended) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF && n > 0 {
		return n, nil
	} else if err == io.EOF {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func openTar(w *walk, at place, content *bufio.Reader) error {
	archive := tar.NewReader(unended{content})
	return w.eachEntry(at, archive, func() (string, int64, error) {
		header, err := archive.Next()
		if err != nil || !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeLink {
			return "", 0, err
		}
		return header.Name, header.Size, nil
	})
}

func openCpio(w *walk, at place, content *bufio.Reader) error {
	archive := cpio.NewReader(unended{content})
	return w.eachEntry(at, archive, func() (string, int64, error) {
		header, err := archive.Next()
		if err != nil {
			return "", 0, err
		}
		if header.Size < 0 {
			return "", 0, cpio.ErrHeader
		}
		return header.Name, header.Size, nil // a link has the size 0
	})
}

func refuseIndexedCpio(w *walk, at place, _ *bufio.Reader) error {
	return w.fail(model.Errorf(symbolize.ErrUnsupported, "%s is an RPM of format 6 or with a file over 4 GiB; upload what rpm2archive makes of it", at.path))
}

// openDeb enters the one member that holds the installed files, under the package's own path.
func openDeb(w *walk, at place, content *bufio.Reader) error {
	archive := ar.NewReader(content)
	for range w.MaxMembers {
		header, err := nextInAr(archive)
		if err != nil {
			return err
		}
		if strings.HasPrefix(header.Name, "data.tar") {
			return w.enterPayload(at, bufio.NewReader(archive))
		}
	}
	return w.tooManyMembers(at)
}

func nextInAr(archive *ar.Reader) (header *ar.Header, err error) {
	defer func() {
		// The reader indexes by what a header holds, and takes a negative size.
		if recover() != nil || err == nil && header.Size < 0 {
			err = errors.New("a member's header is not valid")
		}
	}()
	return archive.Next()
}

// openRPM passes over the lead, the signatures and the header, to the payload. The last two are each
// 8 bytes of magic, a count of 16-byte entries and the size of their data; the first is padded to 8 bytes.
func openRPM(w *walk, at place, content *bufio.Reader) error {
	const leadSize, entrySize, magic = 96, 16, 0x8eade801 << 32
	if _, err := content.Discard(leadSize); err != nil {
		return err
	}
	for _, align := range []int64{8, 1} {
		var header struct {
			Magic         uint64
			Entries, Data uint32
		}
		if err := binary.Read(content, binary.BigEndian, &header); err != nil {
			return err
		}
		if header.Magic != magic {
			return errors.New("a header is not valid")
		}
		size := int64(header.Entries)*entrySize + int64(header.Data)
		if _, err := io.CopyN(io.Discard, content, (size+align-1)&^(align-1)); err != nil {
			return err
		}
	}
	return w.enterPayload(at, content)
}

func (w *walk) enterPayload(at place, payload *bufio.Reader) error {
	head, err := payload.Peek(headSize)
	if openerOf(head) == nil {
		if err != nil {
			return err
		}
		return errors.New("its files are not compressed by gzip, bzip2, xz or zstd")
	}
	return w.enter(place{at.path, at.depth + 1, true}, payload, 0)
}

func openZip(w *walk, at place, content *bufio.Reader) error {
	if file, ok := w.input.(*os.File); ok && at.depth == 0 {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return w.readZip(at, file, info.Size())
		}
	}
	// A zip archive's list of members is at its end.
	file, err := os.CreateTemp(w.TempDir, "")
	if err != nil {
		return w.fail(diskError(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, content)
	if err != nil {
		return w.fail(diskError(err))
	}
	return w.readZip(at, file, size)
}

func diskError(err error) error { return &model.Outage{Part: "the disk for unpacking", Cause: err} }

func (w *walk) readZip(at place, file io.ReaderAt, size int64) error {
	// The whole list is kept in memory, so it is refused while it is read.
	const bytesPerMember = 256
	list := &rationed{file, 1<<20 + bytesPerMember*int64(w.MaxMembers)}
	archive, err := zip.NewReader(list, size)
	if list.left < 0 || err == nil && len(archive.File) > w.MaxMembers-w.members {
		return w.tooManyMembers(at)
	} else if err != nil {
		return err
	}
	list.left = 1<<63 - 1
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxWindow)))
	for _, entry := range archive.File {
		if err := w.zipMember(at, entry); err != nil {
			return fmt.Errorf("%s: %w", entry.Name, err)
		}
	}
	return nil
}

func (w *walk) zipMember(at place, entry *zip.File) error {
	const encrypted = 1
	if !entry.Mode().IsRegular() {
		return w.member(at, entry.Name, nil, 0)
	} else if entry.Flags&encrypted != 0 {
		return errors.New("it needs a password")
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := w.member(at, entry.Name, content, int64(min(entry.UncompressedSize64, 1<<62))); err != nil {
		return err
	}
	// A package in it may have ended before the checksum.
	_, err = io.CopyN(io.Discard, content, smallMember)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// rationed fails once a number of bytes have been read.
type rationed struct {
	file io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, symbolize.ErrTooLarge
	}
	return r.file.ReadAt(p, offset)
}
