// A program that fails in many ways. Tests find the lines that they expect by the marks in comments.
#define _GNU_SOURCE
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

int tariff(int *rate);
volatile int sink;
int balance;
static int bare;

#ifdef NEXT_RELEASE
KEEP int audit(int n) { return printf("%d %d %d\n", n, n * sink, n / sink); }
#endif

KEEP void dump(void) {
  void *frames[400];
  int n = backtrace(frames, 400); // @backtrace
  if (!bare) {
    backtrace_symbols_fd(frames, n, 2);
    return;
  }
  for (int i = 0; i < n; i++) fprintf(stderr, "%p\n", frames[i]);
  char maps[1 << 14];
  sink = write(2, maps, read(open("/proc/self/maps", O_RDONLY), maps, sizeof maps));
}

KEEP void on_signal(int number) {
  dump(); // @handler
  _exit(number);
}

INLINE int fee(int *rate) {
  return tariff(rate) + 1; // @fee
}

KEEP int post(int *rate) {
  return fee(rate) * sink; // @post
}

KEEP int by_amount(const void *a, const void *b) {
  dump(); // @compare
  _exit(a == b);
}

KEEP void close_group(int depth);

KEEP void open_group(int depth) {
  if (depth == 0) {
    dump(); // @bottom
    _exit(0);
  }
  close_group(depth - 1); // @open
  sink++;
}

KEEP void close_group(int depth) {
  open_group(depth); // @close
  sink--;
}

KEEP void *credit(void *unused) {
  balance = 1; // @credit
  return unused;
}

KEEP int add(int a, int b) {
  return a + b; // @add
}

KEEP void forget(void) {
  void *volatile entry = malloc(40); // @forget
  sink = entry != 0;
  entry = 0;
}

KEEP void idle(void) {
  sink = pause(); // @idle
}

KEEP void spin(void) {
  for (long i = 0; i < 100000000; i++) sink = i; // @spin
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  bare = argc > 2;
  if (strstr(how, "handled")) signal(SIGSEGV, on_signal);
  if (strstr(how, "fault")) sink = post((int *)(long)sink); // @fault
  if (strstr(how, "sort")) qsort(argv, 2, sizeof *argv, by_amount); // @sort
  if (strstr(how, "nest")) open_group(atoi(how + 4)); // @nest
  if (strstr(how, "overflow")) sink = add(INT_MAX, argc); // @overflow
  if (strstr(how, "leak")) forget(); // @leak
  if (strstr(how, "hang")) idle(); // @hang
  if (strstr(how, "busy")) spin(); // @busy
  if (strstr(how, "race")) {
    pthread_t thread;
    pthread_create(&thread, 0, credit, 0); // @spawn
    usleep(100000); // @sleep
    sink = credit(0) != 0; // @race
    pthread_join(thread, 0);
  }
  return sink & 0;
}
