/* Crashes or spins in the way that its argument names, with each kind of frame that an unwinder must pass. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

int glaze(int *pot);

static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile long heat;
static volatile int waiting;

KEEP int crack(int *pot) { return *pot + 1; }

KEEP int fire(int *pot) { heat++; return crack(pot); }
KEEP int load(int *pot) { heat += 2; return fire(pot); }

/* Two chains of tail calls lead from choose to crack, and share only its last jump. */
KEEP int by_gas(int *pot) { heat += 3; return fire(pot); }
KEEP int by_wood(int *pot) { heat += 4; return fire(pot); }
KEEP int choose(int *pot) { if (heat > 7) return by_gas(pot); heat = 1; return by_wood(pot); }

KEEP int send_out(int *pot) { heat += 5; return glaze(pot); }

KEEP int inspect(int *pot) { if (!pot) abort(); return *pot; }
KEEP int unload(int *pot) { heat += 6; return inspect(pot); }

static inline int scrape(int *pot) { return crack(pot) * 3; }

KEEP int realign(int size)
{
    _Alignas(64) volatile int shelf[16];
    volatile char *room = alloca(size);
    shelf[0] = room[0] = 1;
    return scrape(nowhere) + shelf[0];
}

KEEP int descend(int depth) { heat = depth ? descend(depth - 1) : crack(nowhere); return heat; }

static void on_fault(int number) { heat = number; abort(); }

static void *watch(void *arg)
{
    for (waiting = 1; waiting;)
        heat++;
    return arg;
}

KEEP long stoke(long n) { for (long i = 0; i < n; i++) heat += i; return heat; }
KEEP long burn(long n) { return stoke(n) + stoke(2 * n); }

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    if (!strcmp(mode, "spin")) {
        pid_t child = fork();
        heat = burn(child ? 30000000 : 60000000);
        wait(0);
        return 0;
    }
    pthread_t watcher;
    pthread_create(&watcher, 0, watch, 0);
    while (!waiting)
        ;
    if (!strcmp(mode, "signal"))
        signal(SIGSEGV, on_fault);
    if (!strcmp(mode, "null"))
        no_function();
    if (!strcmp(mode, "tail"))
        heat = load(nowhere);
    if (!strcmp(mode, "ambiguous"))
        heat = choose(nowhere);
    if (!strcmp(mode, "library"))
        heat = send_out(nowhere);
    if (!strcmp(mode, "cold"))
        heat = unload(nowhere);
    if (!strcmp(mode, "deep"))
        heat = descend(300);
    return realign(argc * 100) + 1;
}
