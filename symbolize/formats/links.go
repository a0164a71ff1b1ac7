package formats

import (
	"errors"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Links is what ties a file to others, where a build ID does not.
type Links struct {
	// DebugCRC is the CRC-32 of the file that the identity's DebugLink names.
	DebugCRC uint32
	// Supplement is where the dwz file was meant to lie: an absolute path, or one from this file's folder.
	Supplement string
	// Skeletons are the split units that the file needs, and Splits the IDs of those that it holds.
	Skeletons []dwarf.Skeleton
	Splits    []uint64
}

// ReadLinks reads the links of a file on disk. It looks for split units only in a file that
// inflates to at most maxInflated bytes, since that takes its sections into memory.
func ReadLinks(path string, maxInflated uint64) (links Links, err error) {
	m, err := Map(path)
	if err != nil {
		return links, err
	}
	files, err := Open(m.Input)
	for _, f := range files {
		err = errors.Join(err, links.read(f, maxInflated))
	}
	return links, errors.Join(err, m.Close())
}

func (l *Links) read(f *object.File, maxInflated uint64) (err error) {
	defer cursor.Catch(&err, "the links to other files")
	if link := f.Section(".gnu_debuglink"); link != nil {
		c := cursor.Cursor{Data: link.Data, Pos: (len(f.DebugLink) + 4) &^ 3, BigEndian: f.BigEndian}
		l.DebugCRC = c.U32()
	}
	if link := f.Section(".gnu_debugaltlink"); link != nil {
		l.Supplement = strings.Clone(cursor.CString(link.Data, 0))
	} else if link := f.Section(".debug_sup"); link != nil && link.Compression == object.Uncompressed {
		l.Supplement = strings.Clone(cursor.CString(link.Data, 3)) // after a version and a flag
	}
	for _, s := range f.Sections {
		if s.Compression != object.Uncompressed {
			if s.Size > maxInflated {
				return nil
			}
			maxInflated -= s.Size
		}
	}
	if f.Companion {
		l.Splits, err = dwarf.SplitIDs(f)
	} else {
		l.Skeletons, err = dwarf.Skeletons(f)
	}
	return err
}
