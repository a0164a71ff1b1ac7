// One of each thing that Microsoft's ABI decorates in a way of its own.
namespace shop {
struct Item { int cents; int price(int) const; };
union Bits { int i; };
enum class Unit : char { each };
template <typename... T> struct List {};
template <int N, bool B> struct Fixed {};
template <auto V> struct Value {};
template <template <typename...> class C> struct Kind {};
template <typename F> struct Call { static void run(F *) {} };
int stock;
const char *const *labels;
int (*hook)(int, ...);
int Item::*field;
double grid[2][3];

struct Base { virtual ~Base() {} virtual int id() { return 0; } };
struct Other { virtual int tag() { return 1; } };
struct Cart : virtual Base, Other {
  Cart() {}
  template <typename T> Cart(T, T) {}
  ~Cart() override {}
  int id() override { return 2; }
  int tag() override { return 3; }
  operator const Item *() const { return nullptr; }
  Cart &operator+=(const Cart &) { return *this; }
  bool operator<(Cart &&) const volatile { return false; }
  int operator[](unsigned long long) & { return 0; }
  static void *operator new[](decltype(sizeof 0)) noexcept { return nullptr; }
  static int count;
};
int Cart::count = hook(1);

namespace { void hidden(Bits, Unit, wchar_t, char16_t, long double) {} }
void repeat(Item, Item *, Item *, const Item &, List<Item, Item>, List<>) {}
void members(int (Item::*)(int) const, int Item::*, int (&)[2][3], decltype(nullptr)) {}
void values(Fixed<-300, true>, Value<7>, Value<&stock>, Value<&Item::price>, Kind<List>) {}
int (*pick(void (*)() noexcept))(char) { return nullptr; }
template <typename T> auto same(T t) { return t; }
int operator""_kg(unsigned long long) { return 0; }

inline int counter() {
  static int calls = hook(0);
  struct Local { static int next() { return ++calls; } };
  return [](auto n) { return n + Local::next(); }(1);
}

const char *use() {
  Cart a, b(1, 2);
  a += b, a < Cart(), a[0ull], (const Item *)a, Cart::operator new[](1);
  auto method = &Other::tag;
  hidden({}, Unit::each, 0, 0, 0), Call<int(Item *)>::run(nullptr), same<const Item *>(nullptr), counter(), (a.*method)();
  return "a literal";
}
} // namespace shop
