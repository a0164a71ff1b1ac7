#!/bin/sh
# Rebuilds the fixtures of the installed GHC, in a folder named after its version. They were made with Debian's
# 9.6.6 and 9.10.3; the latter had its profiling libraries too. No fixture holds GHC's runtime or libraries.
set -eu
export LANG=C.UTF-8
here=$(cd "$(dirname "$0")" && pwd)
out=$here/$(ghc --numeric-version | cut -d. -f1,2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
cp -r "$here/src" "$work/ledger"
cp -r "$here/../../../examples/haskell" "$work/example"

map='-finfo-table-map -fdistinct-constructor-tables'
build() { ghc -v0 -O -fforce-recomp -rtsopts "$@"; }
keep() { for file; do xz -9e <"$file" >"$out/$file.xz"; done; }

cd "$work/ledger"
build $map -g -dynamic -fPIE -pie Main.hs oracle.c -o ledger
./ledger +RTS -ki1k -kc2k -kb256 >ledger.jsonl
./ledger leak +RTS -hi -i0 -A32m -l
objcopy --only-keep-debug ledger ledger.debug
strip --remove-section=.comment --remove-section=.debug-ghc-link-info ledger
keep ledger ledger.debug ledger.jsonl ledger.hp ledger.eventlog

build -dynamic Main.hs oracle.c -o unmapped
./unmapped +RTS -ki1k -kc2k -kb256 >unmapped.jsonl
strip unmapped -o unmapped.stripped
keep unmapped unmapped.stripped unmapped.jsonl

if ls "$(ghc-pkg field base library-dirs --simple-output | cut -d' ' -f1)"/*_p.a >/dev/null 2>&1; then
	build $map -prof -fprof-auto Main.hs oracle.c -o whole
	./whole | grep -E '"what": "(link|entry)"|"module": "(Main|Ledger|MAIN|SYSTEM|GC|PROFILING|IDLE)"' >profiled.jsonl
	gcc -no-pie -nostdlib -static -s -Wl,--build-id,--unresolved-symbols=ignore-all,-e,0 Ledger.o Main.o builtin.c -o profiled
	keep profiled profiled.jsonl rendered.txt
fi

cd "$work/example"
build $map -dynamic Main.hs capture.c -o example
./example >example.json
strip example
keep example example.json
