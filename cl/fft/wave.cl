// Where the data outgrows the L2 cache, each group would start with a wait for memory. Groups run in waves of WAVE,
// so halfway through its tile one prefetches that of the group that will take its place.

#define LINE_ELEMENTS 8

// For a unit whose values start at `first`, `step` apart. Eight units share each of its cache lines, and the work.
FN void prefetch_unit(global const Elem *data, size_t first, uint step, int radix, bool wanted) {
    if (WAVE) EACH(i, (radix + LINE_ELEMENTS - 1) / LINE_ELEMENTS) {
        uint j = first % LINE_ELEMENTS + i * LINE_ELEMENTS;
        prefetch_line((global const ulong2 *)data + first + j * step, wanted && j < radix);
    }
}
