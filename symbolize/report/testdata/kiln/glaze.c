/* A library whose entry point leaves by a tail call. */
static volatile int coats;

static __attribute__((noinline)) int dip(int *pot) { return *pot + coats; }

int glaze(int *pot) { coats++; return dip(pot); }
