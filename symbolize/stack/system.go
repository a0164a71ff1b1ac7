package stack

import (
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// isCLibrary reports whether a module is one of those that hold the return path of signals.
func isCLibrary(file string) bool {
	return hasAnyPrefix(ModuleName(file), "libc.so", "libc-2.", "libc.musl", "ld-musl", "libpthread.so", "libpthread-2.", "linux-vdso", "[vdso")
}

// IsSystemModule reports whether a module is a part of the system or of a language's runtime, and not the user's code.
func IsSystemModule(file string) bool {
	return isCLibrary(file) || hasAnyPrefix(file, "[", "/System/Library/", "/usr/lib/system/", "/usr/lib/dyld") ||
		hasAnyPrefix(ModuleName(file), "ld-linux", "ld-2.", "libm.so", "libdl.so", "librt.so", "libgcc_s.", "libstdc++.", "libc++.", "libc++abi.",
			"libunwind.", "libasan.", "libtsan.", "liblsan.", "libubsan.", "libhwasan.", "libclang_rt.", "libstd-", "libsystem_",
			"libHSrts", "libHSbase-", "libHSghc-")
}

// isRuntimeFrame reports whether a frame is in a standard library or a runtime that was compiled into the program.
func isRuntimeFrame(f *symbolize.Frame) bool {
	name, file := strings.TrimLeft(f.Title(), "<&"), f.Span.File
	if strings.HasSuffix(file, ".go") || strings.HasSuffix(file, ".s") {
		return isGoLibrary(name)
	}
	return hasAnyPrefix(name, "std::", "std[", "core::", "core[", "alloc::", "alloc[", "__", "operator new", "operator delete", "caml_", "stg_") ||
		slices.Contains([]string{"_start", "rust_begin_unwind", "rust_panic", "start_thread", "clone", "clone3"}, name) ||
		hasAnyPrefix(f.Module, "GHC.", "Stdlib") ||
		hasAnyPrefix(file, "/rustc/", "/rust/deps/", "./nptl/", "./stdlib/", "./csu/") ||
		containsAny(file, "/usr/include/", "/include/c++/", "/libsanitizer/", "compiler-rt/lib/", "../sysdeps/", "/.cargo/registry/", "/rustlib/src/")
}

// isGoLibrary knows the standard library by its first folders, since a module's path need not have a dot.
func isGoLibrary(function string) bool {
	first := function[:max(0, strings.IndexAny(function, "./"))]
	return function == "panic" || slices.Contains([]string{
		"bufio", "bytes", "compress", "container", "context", "crypto", "database", "encoding", "errors", "fmt", "internal", "io", "iter", "log",
		"maps", "math", "net", "os", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync", "syscall", "testing", "text", "time",
	}, first)
}
