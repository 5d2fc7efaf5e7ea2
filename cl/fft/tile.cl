// What the stages of a tile's transform share.

#if LANES == 1
// Local memory may be too small for a tile, so values can cross it in PORTIONS, a few slices at a time.
#define PORTION_SLICES (ELEMENT_BYTES / SLICE_BYTES / PORTIONS)

#if SLICE_BYTES == 16
typedef ulong2 Slice;
FN Slice slice_of(Elem a, int i) { return (ulong2)(long_at(a, 2 * i), long_at(a, 2 * i + 1)); }
FN Elem with_slice(Elem a, int i, Slice slice) { return with_long(with_long(a, 2 * i, slice.x), 2 * i + 1, slice.y); }
#elif SLICE_BYTES == 8
typedef ulong Slice;
FN Slice slice_of(Elem a, int i) { return long_at(a, i); }
FN Elem with_slice(Elem a, int i, Slice slice) { return with_long(a, i, slice); }
#else
typedef uint Slice;
FN Slice slice_of(Elem a, int i) { return long_at(a, i / 2) >> 32 * (i % 2); }
FN Elem with_slice(Elem a, int i, Slice slice) {
    uint2 halves = as_uint2(long_at(a, i / 2));
    return with_long(a, i / 2, as_ulong(i % 2 ? (uint2)(halves.x, slice) : (uint2)(slice, halves.y)));
}
#endif
#else
typedef uint Slice;  // unused: nothing crosses between work-items
#endif

// The twiddles of one direction: a large table that all tiles share, and a small one for this tile.
// With LOCAL_TABLES the small one is in local memory. Compilers read that just in time, whereas they start
// all of a stage's global reads at once, and run out of registers.
#if LOCAL_TABLES
#define TABLE_SPACE local
#else
#define TABLE_SPACE global
#endif

typedef struct {
    global const Root *shared;
    TABLE_SPACE const Factor *own;
    const Factor *preloaded;  // this work-item's shared entries, in a stage that PRELOADS them
    RowWeights row;           // whose weight goes with the twiddles, in a stage that WEIGHS
} Twiddles;

typedef struct { Twiddles in, out; } TwoWays;

// The ways in and out have a table each. Where conjugation inverts a root they are one buffer, but the
// compiler cannot know: it reads them again, which is faster than keeping them in registers.
typedef struct { global const Root *in, *out; } RootTables;

// A tile's own `count` entries start `offset` Factors after Root `start`, and may have a `copy`.
typedef struct {
    RootTables roots;
    uint start, offset;
    int count;
    local Factor *copy;
} OwnTwiddles;

FN global const Factor *global_entries(global const Root *roots, OwnTwiddles own) {
    return (global const Factor *)(roots + own.start) + own.offset;
}

// A barrier must come before their use.
FN void fetch_twiddles(OwnTwiddles own, int group) {
    if (LOCAL_TABLES) EACH(round, (own.count + group - 1) / group) {
        uint i = WORK_ITEM + round * group;
        if (i < own.count) {
            own.copy[i] = global_entries(own.roots.in, own)[i];
            if (!CONJUGATE_INVERTS) own.copy[own.count + i] = global_entries(own.roots.out, own)[i];
        }
    }
}

FN TwoWays tables_of(OwnTwiddles own) {
#if LOCAL_TABLES
    TABLE_SPACE const Factor *in = own.copy, *out = CONJUGATE_INVERTS ? own.copy : own.copy + own.count;
#else
    TABLE_SPACE const Factor *in = global_entries(own.roots.in, own), *out = global_entries(own.roots.out, own);
#endif
    return (TwoWays){{own.roots.in, in, 0}, {own.roots.out, out, 0}};
}

// The local memory through which a tile's stages exchange their values.
#define TILE_BUFFER(name, slices) local Slice name[slices] __attribute__((aligned(16)))

#if LANES > 1
// Swaps the roles of lane and index in LANES values.
FN void transpose(Elem *v) {
    EACH(level, 31 - __builtin_clz(LANES)) {
        Elem u[LANES];
        EACH(i, LANES / 2) {
            fp_Elem a = v[2 * i].fp, b = v[2 * i + 1].fp;
            u[i].fp = (fp_Elem){(fp_Scalar)(a.re.even, b.re.even), (fp_Scalar)(a.im.even, b.im.even)};
            u[i + LANES / 2].fp = (fp_Elem){(fp_Scalar)(a.re.odd, b.re.odd), (fp_Scalar)(a.im.odd, b.im.odd)};
        }
        EACH(i, LANES) v[i] = u[i];
    }
}
#else
FN void transpose(Elem *v) {}
#endif
