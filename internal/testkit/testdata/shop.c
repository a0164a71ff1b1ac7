#include <stdio.h>

struct item {
    int price;
    int count;
};

int orders;

static inline int cost(const struct item *item) {
    return item->price * item->count + RATE;
}

__attribute__((noinline)) int total(const struct item *items, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += cost(&items[i]);
    orders++;
    return sum;
}

int main(int argc, char **argv) {
    struct item items[] = {{argc, 2}, {argv[0][0], 3}};
    printf("%d\n", total(items, argc));
    return 0;
}
