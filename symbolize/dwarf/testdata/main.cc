#include "depot.h"
#include <algorithm>

extern "C" int plain(int);

int main(int argc, char **argv) {
    using namespace depot;
    auto truck = std::make_unique<fleet::Truck>(argv[0]);
    std::vector<Parcel> parcels(argc, Parcel{1200, Zone::far});
    std::sort(parcels.begin(), parcels.end());
    std::map<const char *, long unsigned> counts;
    Parcel three[3] = {};
    fleet::Truck::Stop stop{argc};
    auto chosen = pick([argc](const Parcel &p) { return p.weight() + argc; }, argv);
    return truck->load(parcels) + tally(counts, {argc, nullptr}) + apply(&Parcel::weight, &Parcel::grams, three) +
           fleet::Truck::range(&stop, 1) + (chosen ? chosen(argc) : 0) + plain(argc);
}
