// The fault is on a function's first instruction, so a step back from it names another function.
__attribute__((noinline)) int scale(int n) { return 3 * n; }

__attribute__((noinline)) static int peek(volatile int *rate) {
  return *rate; // @peek
}

int tariff(int *rate) {
  return scale(peek(rate)) + 2; // @tariff
}
