#include "depot.h"

using namespace depot;

Parcel backlog[3] = {{1200, 2, "piano"}, {30, 1, "letter"}, {450, 3, "lamp"}};

ALWAYS void check(int grams) {
  if (grams < 0)
    __builtin_trap();
}

extern "C" NEVER int weigh(int tare) {
  check(backlog[1].grams - tare);
  return backlog[1].grams;
}

extern "C" int start(int tare) {
  Shelf<Parcel, 4> shelf;
  for (const Parcel &parcel : backlog)
    shelf.put(parcel);
  road::Truck truck(weigh(tare));
  int stops[3] = {1, 2, doubled(3)};
  Parcel *first = backlog;
  int length = road::route(twice, stops, &first);
  return length + road::Truck::plate(first->label) + int(truck.toll(shelf, Speed::fast));
}
