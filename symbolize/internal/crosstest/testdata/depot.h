// A program that needs no library, so that it links for any system.
#define ALWAYS inline __attribute__((always_inline))
#define NEVER __attribute__((noinline))

namespace depot {

struct Parcel {
  int grams;
  short zone;
  const char *label;
};

enum class Speed : unsigned char { slow, fast };

extern volatile int audit;

ALWAYS int clamp(int value, int limit) {
  if (value > limit) {
    audit = value;
    return limit;
  }
  return value;
}

template <typename T, int N> class Shelf {
public:
  struct Slot {
    T item;
    ALWAYS int weight() const {
      return clamp(item.grams, 900) * item.zone;
    }
  };

  NEVER bool put(const T &item) {
    if (used == N)
      return false;
    slots[used++].item = item;
    audit = slots[used - 1].weight();
    return true;
  }

  template <typename F> ALWAYS int sum(F cost) const {
    int total = 0;
    for (int i = 0; i < used; i++)
      total += cost(slots[i].weight());
    return total;
  }

private:
  Slot slots[N];
  int used = 0;
};

namespace road {

class Truck {
public:
  NEVER explicit Truck(int axles);
  NEVER virtual long long toll(const Shelf<Parcel, 4> &shelf, Speed speed) const;
  NEVER static unsigned plate(const char *text, ...);
  static int built;

private:
  int axles;
};

NEVER int route(int (*leg)(int), int (&stops)[3], Parcel *const *parcels);

} // namespace road

NEVER int twice(int n);
NEVER int doubled(int n);

} // namespace depot
