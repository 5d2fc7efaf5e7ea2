// What the stages of a tile's transform share.

// Local memory may be too small for a tile, so values can cross it a few slices at a time.
typedef SLICE_TYPE Slice;
typedef union { Elem whole; Slice slices[sizeof(Elem) / sizeof(Slice)]; } Sliced;
#define SLICES_A_TURN ((int)(sizeof(Elem) / sizeof(Slice)) / TURNS)

FN Slice slice_of(Elem value, int index) {
    Sliced sliced = {value};
    return sliced.slices[index];
}

FN Elem with_slice(Elem value, int index, Slice slice) {
    Sliced sliced = {value};
    sliced.slices[index] = slice;
    return sliced.whole;
}

// The twiddles of one direction: those that every tile shares, and this tile's own.
typedef struct {
    global const Root *shared;
    global const Factor *own;
} Twiddles;

// The ways in and out have a table each. Where conjugation inverts a root they are one buffer, but the
// compiler cannot know: it reads them again, which is faster than keeping them in registers.
FN Twiddles twiddles_at(global const Root *table, uint own_start, uint own_offset) {
    return (Twiddles){table, (global const Factor *)(table + own_start) + own_offset};
}

#if LANES > 1
// Swaps the roles of lane and index in LANES values.
FN void transpose(Elem *v) {
    EACH(level, 31 - __builtin_clz(LANES)) {
        Elem u[LANES];
        EACH(i, LANES / 2) {
            Elem a = v[2 * i], b = v[2 * i + 1];
            u[i] = make_elem((Scalar)(a.re.even, b.re.even), (Scalar)(a.im.even, b.im.even));
            u[i + LANES / 2] = make_elem((Scalar)(a.re.odd, b.re.odd), (Scalar)(a.im.odd, b.im.odd));
        }
        EACH(i, LANES) v[i] = u[i];
    }
}
#else
FN void transpose(Elem *v) {}
#endif
