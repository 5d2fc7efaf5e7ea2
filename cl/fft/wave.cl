// Where the data outgrows the L2 cache, each group would start with a wait for memory. Groups run in waves of WAVE,
// so halfway through its tile one prefetches that of the group that will take its place.

#define LINE_ELEMENTS 8

// For a unit whose values start at `first`, `step` apart. Eight units share each of its cache lines, and the work.
FN void prefetch_unit(global const Elem *data, size_t first, uint step, int radix, bool wanted) {
    EACH(i, (radix + LINE_ELEMENTS - 1) / LINE_ELEMENTS) {
        uint j = first % LINE_ELEMENTS + i * LINE_ELEMENTS;
        prefetch_line((global const ulong2 *)data + first + j * step, wanted && j < radix);
    }
}

// At a launch the whole first wave would wait for memory together. So each multiprocessor's second group holds back
// until the first has its data. Sizes with an odd factor gain nothing by it.
#define HOLD_BACK_TICKS 12000

FN void stagger(void) {
    bool is_power_of_two = (WORDS & (WORDS - 1)) == 0;
    if (is_power_of_two && get_group_id(0) >= WAVE / 2 && get_group_id(0) < WAVE) pause(HOLD_BACK_TICKS);
}
