package breakpad_test

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"strings"
	"testing"
)

// dump writes an ELF file's DWARF as Breakpad records, by way of the standard library's reader.
func dump(t *testing.T, path, buildID string, base uint64) []byte {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := elf.Open(path)
	check(err)
	defer file.Close()
	data, err := file.DWARF()
	check(err)

	var tables, body strings.Builder
	files := map[string]int{}
	fileNumber := func(f *dwarf.LineFile) int {
		if files[f.Name] == 0 {
			files[f.Name] = len(files) + 1
			fmt.Fprintf(&tables, "FILE %d %s\n", files[f.Name], f.Name)
		}
		return files[f.Name]
	}
	var nameOf func(*dwarf.Entry) string
	nameOf = func(e *dwarf.Entry) string {
		for _, link := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
			if offset, found := e.Val(link).(dwarf.Offset); found {
				r := data.Reader()
				r.Seek(offset)
				target, err := r.Next()
				check(err)
				return nameOf(target)
			}
		}
		return "depot::" + e.Val(dwarf.AttrName).(string) + "(int)"
	}

	var lines *dwarf.LineReader
	var rows []dwarf.LineEntry
	depths := []int{0} // of inlining, for each open entry
	for r := data.Reader(); ; {
		e, err := r.Next()
		if check(err); e == nil {
			break
		}
		if e.Tag == 0 {
			depths = depths[:len(depths)-1]
			continue
		}
		ranges, err := data.Ranges(e)
		check(err)
		depth := depths[len(depths)-1]
		switch {
		case e.Tag == dwarf.TagCompileUnit:
			lines, err = data.LineReader(e)
			check(err)
			rows = nil
			for row := (dwarf.LineEntry{}); lines.Next(&row) == nil; {
				rows = append(rows, row)
			}
		case e.Tag == dwarf.TagSubprogram && len(ranges) > 0:
			start, end := ranges[0][0], ranges[0][1]
			fmt.Fprintf(&body, "FUNC %x %x 0 %s\n", start-base, end-start, nameOf(e))
			for i, row := range rows {
				if !row.EndSequence && row.Address >= start && row.Address < end {
					fmt.Fprintf(&body, "%x %x %d %d\n", row.Address-base, min(rows[i+1].Address, end)-row.Address, row.Line, fileNumber(row.File))
				}
			}
		case e.Tag == dwarf.TagInlinedSubroutine:
			caller := fileNumber(lines.Files()[e.Val(dwarf.AttrCallFile).(int64)])
			fmt.Fprintf(&tables, "INLINE_ORIGIN %d %s\n", e.Offset, nameOf(e))
			fmt.Fprintf(&body, "INLINE %d %d %d %d", depth, e.Val(dwarf.AttrCallLine), caller, e.Offset)
			for _, r := range ranges {
				fmt.Fprintf(&body, " %x %x", r[0]-base, r[1]-r[0])
			}
			body.WriteString("\n")
			depth++
		}
		if e.Children {
			depths = append(depths, depth)
		}
	}
	return fmt.Appendf(nil, "MODULE Linux x86_64 %033d depot\nINFO CODE_ID %s\n%s%s", 0, strings.ToUpper(buildID), &tables, &body)
}
