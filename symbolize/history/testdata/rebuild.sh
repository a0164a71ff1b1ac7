#!/usr/bin/env bash
# Runs each folder's program under SML/NJ, with the recorder and the stock back-trace plug-in at once.
# The first gives map.jsonl and events.json, and the second expected.txt.
set -euo pipefail
cd "$(dirname "$0")"
for folder in */; do
  work=$(mktemp -d)
  cp recorder.sml "$folder"/*.sml "$work"
  (cd "$work" && sml run.sml </dev/null >/dev/null)
  sort -n "$work/registry.txt" | jq -cR 'capture("^(?<id>\\d+) \\d (?<text>.*)") | {address: (.id | tonumber), text}' >"$folder/map.jsonl"
  jq -cRn '[inputs | split(" ") | {op: .[0]} + if .[0] == "save" then {}
    else {(if .[0] == "return" or .[0] == "restore" then "to" else "id" end): (.[1] | tonumber)} end]' "$work/events.txt" >"$folder/events.json"
  grep -E '^(CALL|GOTO|     )' "$work/report.txt" >"$folder/expected.txt"
  rm -r "$work"
done
