// Package index turns entries into blocks, and blocks into locations.
//
// A reader describes what it found in [Entries] and adds them to a [Builder], which writes an index. An
// [Index] answers from any [Source] of its blocks, and fetches only those that a question needs.
//
// # Format
//
// An index is a directory and numbered blocks. Each is one zstd frame with a checksum. The directory
// holds the [Summary] and, for each table, the first key of each of its blocks. The tables are:
//
//	ranges                 rows: from this address to the next, this chain of scopes at this span
//	exact, return, any     rows that answer only at their own address; see [Key]
//	defs                   records by number: the text of a function or variable, in order of first use
//	files                  records by number: a path
//	units                  records by number, empty: the files that no span is in
//	symbols                records by address: what search lists
//	others                 records that a reader left for its own decoder; see [Builder.SortedRecords]
//
// rows.go, defs.go, symbols.go and records.go give the layout of each kind of block, and file.go that of a whole index
// in one file. The same entries always give the same bytes.
package index

// FormatVersion changes whenever stored indexes can no longer be read, and must be built again.
const FormatVersion = 2

const (
	tableRanges  = "ranges"
	tableDefs    = "defs"
	tableFiles   = "files"
	tableUnits   = "units"
	tableSymbols = "symbols"
)

var keyTables = [keyKinds]string{KeyExact: "exact", KeyReturn: "return", KeyAny: "any"}
