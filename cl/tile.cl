// What the stages of a tile's transform share.

#if LANES == 1
// Local memory may be too small for a tile, so values can cross it in TURNS, a few slices at a time.
#define SLICES_A_TURN ((int)sizeof(Elem) / SLICE_BYTES / TURNS)

#if SLICE_BYTES == 16
typedef ulong2 Slice;
FN Slice slice_of(Elem a, int i) { return (ulong2)(part_of(a, 2 * i), part_of(a, 2 * i + 1)); }
FN Elem with_slice(Elem a, int i, Slice slice) { return with_part(with_part(a, 2 * i, slice.x), 2 * i + 1, slice.y); }
#elif SLICE_BYTES == 8
typedef ulong Slice;
FN Slice slice_of(Elem a, int i) { return part_of(a, i); }
FN Elem with_slice(Elem a, int i, Slice slice) { return with_part(a, i, slice); }
#else
typedef uint Slice;
FN Slice slice_of(Elem a, int i) { return part_of(a, i / 2) >> 32 * (i % 2); }
FN Elem with_slice(Elem a, int i, Slice slice) {
    uint2 halves = as_uint2(part_of(a, i / 2));
    return with_part(a, i / 2, as_ulong(i % 2 ? (uint2)(halves.x, slice) : (uint2)(slice, halves.y)));
}
#endif
#else
typedef uint Slice;  // unused: nothing crosses between work-items
#endif

// The twiddles of one direction: a large table that all tiles share, and a small one for this tile.
// With NEAR_TABLES the small one is in local memory. Compilers read that just in time, whereas they start
// all of a stage's global reads at once, and run out of registers.
#if NEAR_TABLES
#define NEAR local
#else
#define NEAR global
#endif

typedef struct {
    global const Root *shared;
    NEAR const Factor *own;
} Twiddles;

typedef struct { Twiddles in, out; } TwoWays;

// The ways in and out have a table each. Where conjugation inverts a root they are one buffer, but the
// compiler cannot know: it reads them again, which is faster than keeping them in registers.
typedef struct { global const Root *in, *out; } RootTables;

// The tile's own `count` entries start `offset` Factors after Root `start`. sync_twiddles() must follow.
FN TwoWays fetch_twiddles(RootTables roots, uint start, uint offset, int count, local Factor *near, int group) {
    global const Factor *in = (global const Factor *)(roots.in + start) + offset;
    global const Factor *out = (global const Factor *)(roots.out + start) + offset;
#if NEAR_TABLES
    local Factor *near_out = CONJUGATE_INVERTS ? near : near + count;
    EACH(round, (count + group - 1) / group) {
        uint i = WORK_ITEM + round * group;
        if (i < count) {
            near[i] = in[i];
            if (!CONJUGATE_INVERTS) near_out[i] = out[i];
        }
    }
    return (TwoWays){{roots.in, near}, {roots.out, near_out}};
#else
    return (TwoWays){{roots.in, in}, {roots.out, out}};
#endif
}

FN void sync_twiddles(void) {
    if (NEAR_TABLES) sync_group();
}

// A kernel's local memory.
typedef struct {
    local Slice *shelf;
    local Factor *near;
} Workspace;

#define WORKSPACE(name, slices, factors) \
    local Slice name##_shelf[slices] __attribute__((aligned(16))); \
    local Factor name##_near[factors]; \
    Workspace name = {name##_shelf, name##_near}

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
