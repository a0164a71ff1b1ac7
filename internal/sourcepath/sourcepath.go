// Package sourcepath finds, in a folder, the source files that a build's tables name.
//
// The build may have been made elsewhere, and its tables also name system headers and
// other people's libraries. A like name alone therefore proves nothing: string.h in the
// folder is not /usr/include/string.h. What is inferred is a move, "this directory of
// the tables is that one of the folder", and a move must fit more files than it misses.
package sourcepath

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Clean gives the one spelling under which a source is kept.
func Clean(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || len(name) > 2 && name[1:3] == ":/"
}

// Match maps named paths to the offered ones, which are relative to root. All but root must be clean.
func Match(named []string, root string, offered []string) map[string]string {
	f := newFolder(offered)
	var absolute, relative []string
	for _, name := range named {
		if isAbsolute(name) {
			absolute = append(absolute, name)
		} else {
			relative = append(relative, name)
		}
	}
	// One table may name a file absolutely and another relatively, so the two kinds do not compete.
	matches := f.match(absolute, move{from: strings.TrimSuffix(Clean(root), "/") + "/"})
	maps.Copy(matches, f.match(relative, move{}))
	return matches
}

// A move replaces one directory at the start of a path by another. Each is empty or ends in a slash.
type move struct{ from, to string }

type folder struct {
	files, directories map[string]bool
	endingIn           map[string][]string // "b/c" and "c" both give "a/b/c"
}

func newFolder(offered []string) *folder {
	f := &folder{map[string]bool{}, map[string]bool{}, map[string][]string{}}
	for _, file := range offered {
		f.files[file], f.directories[path.Dir(file)] = true, true
		for end, more := file, true; more; _, end, more = strings.Cut(end, "/") {
			f.endingIn[end] = append(f.endingIn[end], file)
		}
	}
	return f
}

// These bound the work on a folder that has thousands of files named mod.rs.
const (
	maxNamesakes = 16
	maxMoves     = 64
)

// likelyMoves returns the moves that the most paths suggest by their longest common ending with a file.
func (f *folder) likelyMoves(named []string) []move {
	votes := map[move]int{}
	for _, name := range named {
		end, more := name, true
		for more && f.endingIn[end] == nil {
			_, end, more = strings.Cut(end, "/")
		}
		if files := f.endingIn[end]; len(files) <= maxNamesakes {
			for _, file := range files {
				votes[move{strings.TrimSuffix(name, end), strings.TrimSuffix(file, end)}]++
			}
		}
	}
	moves := slices.SortedFunc(maps.Keys(votes), func(a, b move) int {
		return cmp.Or(votes[b]-votes[a], cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	})
	return moves[:min(len(moves), maxMoves)]
}

// A fit is the evidence for a move.
type fit struct {
	found map[string]string
	// missed counts the paths that lead into a directory of the folder, and to no file.
	missed int
	// stated says that the move was not inferred: the paths lead into the folder as they are.
	stated bool
}

func (t fit) score() int {
	if t.stated {
		return len(t.found)
	}
	return len(t.found) - t.missed
}

func (f *folder) try(named []string, m move, stated bool) fit {
	t := fit{found: map[string]string{}, stated: stated}
	for _, name := range named {
		if rest, ok := strings.CutPrefix(name, m.from); !ok {
			continue
		} else if file := m.to + rest; f.files[file] {
			t.found[name] = file
		} else if f.directories[path.Dir(file)] {
			t.missed++
		}
	}
	return t
}

// match applies the best moves first, and gives each file to one path at most.
func (f *folder) match(named []string, stated move) map[string]string {
	fits := []fit{f.try(named, stated, true)}
	for _, m := range f.likelyMoves(named) {
		if m != stated {
			fits = append(fits, f.try(named, m, false))
		}
	}
	// A path under the root is certain. A relative one may be a library's, as Go's log/log.go is.
	ranked := fits
	if stated.from != "" {
		ranked = fits[1:]
	}
	slices.SortStableFunc(ranked, func(a, b fit) int { return b.score() - a.score() })

	matches, taken := map[string]string{}, map[string]bool{}
	for i, t := range fits {
		maps.DeleteFunc(t.found, func(name, file string) bool { return matches[name] != "" || taken[file] })
		// Once the project is placed, a single like name elsewhere is more likely a library's.
		enough := t.score() > 1 || t.score() == 1 && len(matches) == 0
		if !t.stated && !enough {
			continue
		}
		doubtful := map[string]bool{}
		for _, rival := range fits[i+1:] {
			if !t.stated && rival.score() == t.score() {
				markDisputes(doubtful, t, rival)
			}
		}
		for name, file := range t.found {
			if taken[file] = true; !doubtful[name] {
				matches[name] = file
			} else {
				matches[name] = unsettled
			}
		}
	}
	maps.DeleteFunc(matches, func(_, file string) bool { return file == unsettled })
	return matches
}

// unsettled keeps worse moves from a path that two equally good ones dispute.
const unsettled = "/"

// markDisputes marks the paths of t that the rival leads elsewhere, or whose file it gives to another.
func markDisputes(doubtful map[string]bool, t, rival fit) {
	claimed := map[string]string{}
	for name, file := range rival.found {
		claimed[file] = name
	}
	for name, file := range t.found {
		if cmp.Or(rival.found[name], file) != file || cmp.Or(claimed[file], name) != name {
			doubtful[name] = true
		}
	}
}
