#!/bin/sh
# Rebuilds the fixtures that need no compiler at test time: each program, and what llvm-symbolizer says of it.
set -eu
cd "$(dirname "$0")"
flags="-w -O2 -g -fdebug-prefix-map=$PWD=/src -Wl,--build-id"

gcc $flags -shared -fPIC -nostdlib plain.c routine.S -o gcc
clang-22 $flags --target=powerpc-linux-gnu -gdwarf-4 -ffreestanding -nostdlib -fuse-ld=lld -Wl,-e,plain plain.c -o ppc32
clang++-22 $flags -Os -flto -shared -fPIC -nostdlib -fuse-ld=lld depot.cc -o clang

for program in gcc ppc32 clang; do
	llvm-nm-22 -S --defined-only $program | while read -r start size kind _; do
		case $kind in [TtWw]) seq $((0x$start)) 2 $((0x$start + 0x$size - 1)) ;; esac
	done | llvm-symbolizer-22 --obj=$program --functions=short --output-style=JSON >$program.jsonl
	chmod -x $program
	xz -f9e $program $program.jsonl
done
