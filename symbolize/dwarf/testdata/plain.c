/* Freestanding, so that it builds for any target. */
typedef unsigned long size;
typedef int lanes __attribute__((vector_size(16)));
struct node { struct node *next; union { int i; float f; } value; };
enum colour { red, green };

struct { int a; } unnamed = {1};
struct node nodes[3][2];
enum colour (*painter)(const volatile void *, long long);
int (*rows)[4];
char *names[5];
void (*handlers[2])(int);
int (*legacy)();
const short limits[3] = {1, 2, 3};
_Atomic unsigned short tickets;
volatile long double ratio;
char *const *volatile cursor;

static inline int clamp(int v, int top) { return v > top ? top : v; }
static inline int step(const struct node *n) { return clamp(n->value.i, 9) * 3; }

__attribute__((noinline)) size walk(const struct node *restrict n, const int most, ...) {
    size sum = 0;
    for (int i = 0; n && i < most; i++, n = n->next)
        sum += step(n);
    return sum;
}

__attribute__((noinline)) void (*choose(enum colour c, int (*table)[4]))(int) { return handlers[c & table[0][1]]; }
__attribute__((noinline)) int first(lanes *v) { return (*v)[0]; }
__attribute__((noinline)) int old() { return limits[unnamed.a & 1]; }
__attribute__((noinline)) void idle(void) { cursor = names; }

int plain(int n) {
    idle();
    return walk(&nodes[n & 1][0], n) + (choose(n, rows) != 0) + old() + first((lanes *)rows);
}
