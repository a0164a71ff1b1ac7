#!/bin/sh
# Rebuilds the program and its recordings, each with what perf itself reads in it. Needs gcc, perf and xz.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/kiln
trap 'rm -r /tmp/kiln' EXIT
cd /tmp/kiln
cp "$here/kiln.c" "$here/glaze.c" .
gcc -O2 -g -fno-omit-frame-pointer -no-pie kiln.c glaze.c -o kiln-fp
gcc -O2 -g kiln.c glaze.c -o kiln-plain

record() { env -i PATH=/usr/bin perf record -q -N -e cpu-clock:u -F 299 "$@" spin; }
record -g -o fp.data ./kiln-fp
record -o flat.data ./kiln-plain
record --call-graph dwarf,512 -o dwarf.data ./kiln-plain
record --call-graph dwarf,512 -z --buildid-mmap -e task-clock:u -o compressed.data ./kiln-plain
record --call-graph dwarf,512 --buildid-mmap -o - ./kiln-plain >pipe.data

for name in fp flat dwarf compressed pipe; do
	perf script -i $name.data --no-inline -F pid,ip,sym,dso >"$here/$name.txt"
	xz -c $name.data >"$here/$name.data.xz"
	xz -f "$here/$name.txt"
done
for name in kiln-fp kiln-plain; do xz -c $name >"$here/$name.xz"; done
