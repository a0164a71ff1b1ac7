/* Stands in for the profiling runtime's own cost centres, so that a program can be linked without any library. */
#define BUILT_IN(label, module) {0, label, module, "<built-in>"}

struct {
    long id;
    const char *label, *module, *location;
    long rest[4];
} built_in[] = {
    BUILT_IN("IDLE", "IDLE"), BUILT_IN("PINNED", "SYSTEM"), BUILT_IN("DONT_CARE", "MAIN"), BUILT_IN("OVERHEAD_of", "PROFILING"),
    BUILT_IN("GC", "GC"), BUILT_IN("SYSTEM", "SYSTEM"), BUILT_IN("MAIN", "MAIN"),
};
