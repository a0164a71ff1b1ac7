#!/usr/bin/env bash
# Usage: rebuild.sh NAME, with that release of OCaml in the PATH. NAME is one of:
#   4.10-stripped  4.13-aarch64 (on aarch64)  5.3-bare (configured with frame pointers)  5.4  4.13-bytecode  5.4-bytecode
# Writes the program in shop/ as NAME.xz, and what its own runtime says of each call as NAME.sites.jsonl.xz.
# NAME.types.jsonl.xz is what compiler-libs' Printtyp prints of the same file's events; see events.ml.
set -euo pipefail
name=$1 here=$(cd "$(dirname "$0")" && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$here"/shop/*.ml .
sources=(host.ml probe.ml money.ml catalog.ml shop.ml)
[[ $name == 4.* ]] || sources+=(jobs.ml)
sources+=(main.ml)

if [[ $name == *-bytecode ]]; then
  cp "$here"/shop/bytecode/* .
  ocamlc -g "${sources[@]}" -o prog
  ./prog "$(stat -c %s prog)" >probe.jsonl
else
  cp "$here"/shop/native/* .
  [[ $name != 4.10-* ]] || cp "$here"/shop/before-4.11/* .
  flags=()
  [[ $name != *-bare ]] || flags=(-ccopt '-Wl,--no-export-dynamic' -ccopt '-Wl,-z,pack-relative-relocs')
  ocamlopt -g "${flags[@]}" probe_stubs.c "${sources[@]}" -o prog
  ./prog >probe.jsonl
  [[ $name != *-bare && $name != *-stripped ]] || strip prog
fi

xz -9 <prog >"$here/$name.xz"
jq -cs '(.[] | select(.t == "program").bias) as $bias | .[] | select(.t == "site" and (.slots | length) > 0 and .slots[0] != null) | {
  address: (.address - $bias), return_address: true,
  frames: [.slots[] | {name, span: {file, line, column: (.start_char + 1), end_line, end_column: (.end_col // .end_char)}}]
}' probe.jsonl | xz -9 >"$here/$name.sites.jsonl.xz"
