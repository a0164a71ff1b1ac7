#include "depot.h"

namespace depot {

volatile int audit;

int twice(int n) { return 2 * n + audit; }
int doubled(int n) { return 2 * n + audit; }

namespace {
NEVER int surcharge(int zone) {
  static volatile int calls;
  calls = calls + 1;
  return clamp(zone, 7) + clamp(calls, 3);
}
} // namespace

namespace road {

int Truck::built;

Truck::Truck(int axles) : axles(axles) { built += clamp(axles, 5); }

long long Truck::toll(const Shelf<Parcel, 4> &shelf, Speed speed) const {
  int rate = speed == Speed::fast ? surcharge(axles) : 1;
  return shelf.sum([&](int weight) {
    return clamp(weight * rate, 5000) + surcharge(weight);
  });
}

unsigned Truck::plate(const char *text, ...) {
  unsigned hash = 17;
  while (*text)
    hash = hash * 31 + clamp(*text++, 'z');
  return hash;
}

int route(int (*leg)(int), int (&stops)[3], Parcel *const *parcels) {
  int length = 0;
  for (int stop : stops)
    length += clamp(leg(stop), parcels[0]->grams);
  return length;
}

} // namespace road
} // namespace depot
