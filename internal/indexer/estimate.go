package indexer

import (
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Estimate returns about the most memory that indexing the files takes, from their headers.
func Estimate(paths []string) int64 {
	const emptyProcess = 40 << 20
	var tables, code uint64
	for _, path := range paths {
		mapped, err := formats.Map(path)
		if err != nil {
			continue // the run will say so
		}
		files, _ := formats.Open(mapped.Input)
		fileTables := uint64(0)
		for _, file := range files {
			t, c := sectionSizes(file)
			fileTables, code = fileTables+t, max(code, c) // a debug file names the same code as its binary
		}
		if fileTables == 0 {
			fileTables = 2 * uint64(len(mapped.Data)) // a format that is one table, such as PDB
		}
		tables += fileTables
		_ = mapped.Close()
	}
	return int64(min(emptyProcess+tables+8*code, 1<<62))
}

// sectionSizes counts all of .debug_info. Only LTO, dwz and Go need that held at once, but headers do not show those.
func sectionSizes(file *object.File) (tables, code uint64) {
	for _, s := range file.Sections {
		size := min(s.Size, 1<<40) // it is only a claim
		switch s.Name {
		case ".debug_info", ".debug_str", ".debug_line", ".debug_ranges", ".debug_rnglists", ".debug_info.dwo", ".debug_str.dwo":
			tables += size
		}
		if s.Code {
			code += size
		}
	}
	return tables, code
}
