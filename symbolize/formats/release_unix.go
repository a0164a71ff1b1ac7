//go:build unix

package formats

import "golang.org/x/sys/unix"

func dropPages(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // it is only advice
}
