#include "depot.h"
#include <algorithm>
#include <stdexcept>

namespace depot {
Shelf<Parcel, 4> shelf;
const char *const labels[2][2] = {{"a", "b"}, {"c", "d"}};

namespace {
__attribute__((noinline)) int twice(int n) { return 2 * n; }
}

// These two have the same code, which a linker may fold.
__attribute__((noinline)) int toll(int km) { return km * 7 + 3; }
__attribute__((noinline)) int fuel(int km) { return km * 7 + 3; }

int neverCalled(std::vector<Parcel> &parcels) {
    std::stable_sort(parcels.begin(), parcels.end());
    return parcels.size();
}

namespace fleet {
long long Truck::trips;
Truck::Truck(std::string plate) : plate_(std::move(plate)) {
    if (plate_.empty())
        throw std::invalid_argument("no plate");
}
Truck::~Truck() { trips++; }

long Truck::load(const std::vector<Parcel> &parcels) noexcept {
    long total = 0;
    std::for_each(parcels.begin(), parcels.end(), [&](const Parcel &p) { total += p.weight(); });
    return total;
}

int Truck::range(const Stop *stops, const unsigned short count) {
    static int calls;
    return count ? toll(stops[count - 1].km) + fuel(calls++) : 0;
}
}

int tally(std::map<const char *, long unsigned> &counts, std::pair<const int, volatile short *> &&extra) {
    return counts[labels[extra.first & 1][1]]++;
}

int apply(int (Parcel::*measure)() const, long Parcel::*field, const Parcel (&parcels)[3]) {
    return (parcels[1].*measure)() + parcels[2].*field;
}

int (*pick(const std::function<int(const Parcel &)> &rule, char *const *names, ...))(int) {
    return rule(shelf.at(names[0][0])) ? twice : nullptr;
}
}
