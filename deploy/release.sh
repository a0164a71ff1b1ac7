#!/usr/bin/env bash
# Builds release archives and their checksums in dist/, or in $DIST. The version is the commit's tag.
#
#   deploy/release.sh [OS/ARCH...]
set -euo pipefail
cd "$(dirname "$0")/.."

(($#)) || set -- {linux,darwin,windows}/{amd64,arm64}
version=$(git describe --tags --always --dirty)
mkdir -p "${DIST:=dist}"
dist=$(cd "$DIST" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for target; do
  name=wherefrom-$version-${target/\//-}
  mkdir "$work/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -ldflags=-w -o "$work/$name" ./cmd/wherefrom
  cp -R LICENSE docs "$work/$name"
  if [[ $target == windows/* ]]; then
    rm -f "$dist/$name.zip"
    (cd "$work" && zip -qr "$dist/$name.zip" "$name")
  else
    tar -C "$work" -czf "$dist/$name.tar.gz" "$name"
  fi
done
(cd "$dist" && shasum -a 256 "wherefrom-$version"-* | tee SHA256SUMS)
