// Package unpack streams the files out of packages, for the upload command and the server alike.
//
// It knows Debian and RPM packages, tar, cpio and zip archives, and gzip, bzip2, xz and zstd, by
// their first bytes and in any nesting. It writes nothing under a member's name.
package unpack

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"unicode"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Limits bound one walk. The tags define flags.
type Limits struct {
	MaxMembers int `default:"100000" help:"Most members in a package, with those of the packages in it."`
	MaxNesting int `default:"10" help:"Most layers of archives and compression around a file; a .tar.gz is two."`
}

// A Walker opens packages.
type Walker struct {
	Limits
	// MaxInflated bounds the total size of the files at each depth.
	MaxInflated model.Size
	// TempDir takes a copy of a zip archive that comes as a stream.
	TempDir string
	// Skip, which may be nil, tells by its path that a member is not to be opened.
	Skip func(path string) bool
}

// A Member is a file that is no package.
type Member struct {
	// Path is for people: the names of the packages around the member, then its own.
	Path string
	// Name is the last part of Path, as model.CheckText accepts it.
	Name string
	// Archived is false for the input itself, compressed or not.
	Archived bool
	// Verbatim says that the member is the input, byte for byte.
	Verbatim bool
	// Content is valid until the visit ends.
	Content io.Reader
	// Whole is the content too, if the member is archived and small.
	Whole []byte
}

// Walk visits each file in the input, or the input itself. Errors of the input and of visit come
// back as they are. After an error no member can be trusted, since checksums come last.
func (w *Walker) Walk(name string, input io.Reader, visit func(Member) error) error {
	state := &walk{Walker: w, visit: visit, input: input, inflated: map[int]int64{}}
	return state.enter(place{path: name}, input, 0)
}

type walk struct {
	*Walker
	visit    func(Member) error
	input    io.Reader
	members  int
	inflated map[int]int64 // by depth
	// failure is the first error. The layers above it see only its effects, so it goes before theirs.
	failure error
}

// A place is where in the input some content lies.
type place struct {
	path     string
	depth    int
	archived bool
}

const smallMember = 64 << 10

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, smallMember) }}

// enter unpacks or visits some content, which has at least size bytes.
func (w *walk) enter(at place, content io.Reader, size int64) error {
	if err := w.checkInflated(at, size); err != nil {
		return err
	}
	buffered := buffers.Get().(*bufio.Reader)
	buffered.Reset(&meter{walk: w, at: at, content: content, owed: size})
	defer func() {
		buffered.Reset(nil)
		buffers.Put(buffered)
	}()
	head, _ := buffered.Peek(headSize)
	open := openerOf(head)
	switch {
	case w.failure != nil:
		return w.failure
	case open == nil:
		return w.leaf(at, buffered)
	case at.depth >= w.MaxNesting:
		return w.fail(tooLarge("%s has more than %d layers of packaging; WHEREFROM_MAX_NESTING", at.path, w.MaxNesting))
	}
	if err := open(w, at, buffered); err != nil {
		return w.damaged(at, err)
	}
	return w.failure
}

func (w *walk) leaf(at place, content *bufio.Reader) error {
	member := Member{Path: at.path, Name: Name(at.path), Archived: at.archived, Verbatim: at.depth == 0, Content: content}
	if at.archived {
		if whole, err := content.Peek(smallMember); errors.Is(err, io.EOF) {
			member.Whole = whole
		}
	}
	if w.failure != nil {
		return w.failure
	}
	return w.fail(w.visit(member))
}

// member counts an entry of an archive, and enters it unless it is empty or no file, which has the size 0.
func (w *walk) member(archive place, name string, content io.Reader, size int64) error {
	if w.members++; w.members > w.MaxMembers {
		return w.tooManyMembers(archive)
	}
	const longestShown = 1024
	name = strings.ReplaceAll(name[max(0, len(name)-longestShown):], `\`, "/")
	at := place{archive.path + path.Clean("/"+name), archive.depth + 1, true}
	if size <= 0 || w.Skip != nil && w.Skip(at.path) {
		return nil
	}
	return w.enter(at, content, size)
}

func (w *walk) tooManyMembers(archive place) error {
	return w.fail(tooLarge("%s has more than %d members; WHEREFROM_MAX_MEMBERS", archive.path, w.MaxMembers))
}

func (w *walk) checkInflated(at place, more int64) error {
	if at.depth == 0 || more <= int64(w.MaxInflated)-w.inflated[at.depth] {
		return nil
	}
	return w.fail(tooLarge("unpacking %s gives more than %s in all; WHEREFROM_MAX_INFLATED", at.path, w.MaxInflated))
}

func tooLarge(format string, args ...any) error {
	return model.Errorf(symbolize.ErrTooLarge, "%s sets that limit", fmt.Sprintf(format, args...))
}

func (w *walk) fail(err error) error {
	w.failure = cmp.Or(w.failure, err)
	return w.failure
}

func (w *walk) damaged(at place, cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF) {
		return w.fail(model.Errorf(symbolize.ErrDamaged, "%s is cut off; upload the whole file", at.path))
	}
	return w.fail(model.Errorf(symbolize.ErrDamaged, "%s cannot be unpacked (%v); check the step that makes it", at.path, cause))
}

// A meter holds content to the limit, and to the size that its archive promised.
type meter struct {
	*walk
	at      place
	content io.Reader
	owed    int64
	ended   bool
}

func (m *meter) Read(p []byte) (int, error) {
	if m.ended {
		return 0, io.EOF
	}
	n, err := m.content.Read(p)
	if err := m.checkInflated(m.at, int64(n)); err != nil {
		return 0, err
	}
	m.inflated[m.at.depth] += int64(n)
	m.owed -= int64(n)
	switch {
	case err == nil:
		return n, nil
	case err == io.EOF && m.owed <= 0:
		m.ended = true
		return n, io.EOF
	case m.at.depth == 0:
		return n, m.fail(err)
	}
	return n, m.damaged(m.at, err)
}

// Name makes a name for an artifact of the last part of a slash-separated path.
func Name(filePath string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, filePath[strings.LastIndexByte(filePath, '/')+1:])
	if strings.Trim(name, ".") == "" {
		return "unnamed"
	}
	return strings.ToValidUTF8(name[:min(len(name), model.MaxText)], "")
}
