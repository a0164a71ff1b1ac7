#!/bin/bash
# Rebuilds the programs, and records what each tool prints of their stripped copies.
# Needs x86-64 Linux with gcc, gdb, elfutils and perf, and the right to trace processes and read dmesg.
set -u
here=$(cd "$(dirname "$0")" && pwd)
work=/tmp/ledger
mkdir "$work" && cd "$work" || exit 1
trap 'rm -r "$work"' EXIT
cp "$here"/*.c .
export DEBUGINFOD_URLS= LD_LIBRARY_PATH=$work

# build NAME FLAGS... keeps the whole program as NAME.xz, and leaves a stripped NAME to run.
build() {
  name=$1
  shift
  gcc -O2 -g -fno-align-functions -Wl,--build-id "$@" -o "$name" || exit 1
  xz -9 <"$name" >"$here/$name.xz"
  objcopy --only-keep-debug "$name" "$name.debug"
  strip "$name"
}
build libtariff.so.1.2 -fPIC -shared -Wl,-soname,libtariff.so.1 tariff.c
ln -s libtariff.so.1.2 libtariff.so.1
build ledger ledger.c libtariff.so.1.2
build ledger-next -DNEXT_RELEASE ledger.c libtariff.so.1.2
build ledger-fixed -no-pie -rdynamic ledger.c libtariff.so.1.2
for sanitizer in address thread undefined; do
  build ledger-$sanitizer -fsanitize=$sanitizer -fno-omit-frame-pointer ledger.c tariff.c
done
for name in ledger ledger-next libtariff.so.1.2; do xz -9 <$name.debug >"$here/$name.debug.xz"; done

record() {
  name=$1
  shift
  "$@" >"$here/$name.txt" 2>&1
}
record glibc ./ledger handled,fault
record glibc-symbols ./ledger-fixed handled,fault
record glibc-callback ./ledger sort
record glibc-deep ./ledger nest150
record glibc-shallow ./ledger-next nest7
record maps ./ledger handled,fault bare
record bare grep ^0x "$here/maps.txt"
record asan env ASAN_OPTIONS=symbolize=0 ./ledger-address fault
record lsan env ASAN_OPTIONS=symbolize=0 ./ledger-address leak
record tsan env TSAN_OPTIONS=symbolize=0 setarch -R ./ledger-thread race
record ubsan env UBSAN_OPTIONS=symbolize=0:print_stacktrace=1 ./ledger-undefined overflow

gdb=(gdb -q -nx -batch -iex 'set debug-file-directory /nonexistent' -ex 'set disable-randomization off')
record gdb "${gdb[@]}" -ex run -ex bt -ex 'info proc mappings' --args ./ledger fault
record gdb-signal "${gdb[@]}" -ex 'handle SIGSEGV nostop pass' -ex 'set breakpoint pending on' -ex 'break backtrace' \
  -ex run -ex bt -ex 'info sharedlibrary' --args ./ledger handled,fault
xz -d <"$here/ledger-address.xz" >ledger-named && chmod +x ledger-named
record gdb-named "${gdb[@]}" -ex 'set width 40' -ex run -ex bt --args ./ledger-named fault
record asan-named ./ledger-named fault

./ledger hang &
sleep 0.5
record eu-stack eu-stack -b -m -p $!
record eu-stack-list eu-stack -l -p $!
kill $!

./ledger fault &
wait $!
record kernel grep -A1 -F "ledger[$!]" <(dmesg)

perf record -q -N --buildid-mmap -e cpu-clock:u -F 50 --call-graph dwarf -o perf.data ./ledger busy
record perf-dwarf grep -v ' r[-w]-p ' <(perf script -i perf.data --show-mmap-events --no-inline)
record perf-plain perf script -i perf.data --no-inline
