#pragma once
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace depot {
enum class Zone : short { near, far };

struct Parcel {
    long grams;
    Zone zone;
    int weight() const { return grams / 1000 + (zone == Zone::far); }
    bool operator<(const Parcel &other) const { return weight() < other.weight(); }
};

template <typename T, unsigned long N> struct Shelf {
    T slots[N];
    __attribute__((noinline)) const T &at(unsigned long i) const { return slots[i % N]; }
};

namespace fleet {
class Truck {
public:
    struct Stop { int km; };
    explicit Truck(std::string plate);
    virtual ~Truck();
    virtual long load(const std::vector<Parcel> &parcels) noexcept;
    static int range(const Stop *stops, unsigned short count);
    static long long trips;
private:
    std::string plate_;
};
}

int tally(std::map<const char *, long unsigned> &counts, std::pair<const int, volatile short *> &&extra);
int apply(int (Parcel::*measure)() const, long Parcel::*field, const Parcel (&parcels)[3]);
int (*pick(const std::function<int(const Parcel &)> &rule, char *const *names, ...))(int);
extern Shelf<Parcel, 4> shelf;
}
