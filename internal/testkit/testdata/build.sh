#!/usr/bin/env bash
# Rebuilds the samples, with gcc, clang, binutils, dwz and llvm-dwp.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
cp "$here/shop.c" .
cc() { gcc -O1 -g -no-pie -fdebug-prefix-map="$PWD"=/src shop.c "$@"; }

id=5109c0de5109c0de5109c0de5109c0de
cc -DRATE=1 -Wl,--build-id=0x$id -o shop
objcopy --only-keep-debug --compress-debug-sections=zlib shop shop.debug
strip shop -o shop.stripped
cc -DRATE=2 -Wl,--build-id=0x$id -o shop.clash
cc -DRATE=1 -Wl,--build-id=none -o shop.noid

cc -DRATE=1 -Wl,--build-id -o shop.dwz
cc -DRATE=3 -Wl,--build-id -o sibling
dwz -m common.debug -M common.debug shop.dwz sibling

clang-22 -O1 -g -no-pie -fdebug-prefix-map="$PWD"=/src shop.c -DRATE=1 -Wl,--build-id -gsplit-dwarf -o shop.split
llvm-dwp-22 ./*.dwo -o shop.dwp

for sample in shop shop.{debug,stripped,clash,noid,dwz,split,dwp} common.debug; do
  xz -9 <"$sample" >"$here/$sample.xz"
done
