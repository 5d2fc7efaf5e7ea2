// How the passes of a resident launch hand the data to one another.
//
// A barrier across the device costs three trips to memory before a load can start. But the passes take turns at
// each element, so a spare bit, its stamp, can say which wrote it last. A work-item reads its elements at once, and
// again until the other pass has written them all.

#define QUIET_TRIES 64  // before a waiting work-item also reads the count, which all of them share
#define LAST_TRY UINT_MAX

// The pass that writes what this one reads.
typedef struct {
    bool overlaps;          // it runs in the same launch; otherwise the data has no stamps
    bool stamps;            // only the square pass does, so a register at rest is plain data
    global uint *finished;  // how often a group has finished it
    uint all;               // that count once the data is complete
    const Elem *glimpse;    // with `stamps` and porters: what glimpse() saw of this work-item's first unit
} Supplier;

#define NO_SUPPLIER ((Supplier){false})

// Counts only grow, and wrap.
FN bool has_reached(global uint *count, uint wanted) { return (int)(*(volatile global uint *)count - wanted) >= 0; }

// A whole warp waits: if one split, the assembler would keep the loops' counters in every work-item's registers.
FN void await_count(global uint *count, uint wanted, uint warp) {
    if (same_in_warp(WORK_ITEM / 32 == warp)) while (same_in_warp(!has_reached(count, wanted)));
}

FN bool is_fresh(Elem a, Supplier supplier) {
#if RESIDENT
    if (supplier.overlaps) return has_stamp(a, supplier.stamps);
#endif
    return true;
}

// With porters, few of a unit's elements are late and memory is busy, so only those are loaded `again`.
FN void fetch(Elem *a, global const Elem *data, size_t index, Supplier supplier, bool again) {
    if (!(CARRY_PORTERS && again && is_fresh(*a, supplier))) *a = load(data, index);
}

// Whether a unit of `count` elements must be loaded again. `tries` starts at 0.
// Faulty hardware can spoil a stamp, so the supplier's count ends the wait too. A check then finds the error.
FN bool is_stale(const Elem *u, int count, Supplier supplier, uint *tries) {
    bool is_complete = true;
    EACH(j, count) is_complete &= is_fresh(u[j], supplier);
    if (is_complete || *tries == LAST_TRY) return false;
    if (*tries < QUIET_TRIES) {
        ++*tries;
    } else if (has_reached(supplier.finished, supplier.all)) {
        fence_device();
        *tries = LAST_TRY;
    }
    return true;
}

#define WHILE_STALE(u, count, supplier) LOOP for (uint tries = 0; is_stale(u, count, supplier, &tries);)

// The plain value of a fresh element.
FN Elem taken_over(Elem a, Supplier supplier) {
#if RESIDENT
    if (supplier.overlaps && supplier.stamps) return unstamped(a);
#endif
    return a;
}

// The carry pass clears the bit, or a group could take its own corrupt values for fresh ones, and run ahead.
FN void hand_back(global Elem *data, size_t index, Elem a, bool pinned, Supplier supplier) {
#if RESIDENT
    if (supplier.overlaps) a = stamped(a, !supplier.stamps);
#endif
    store(data, index, a, pinned);
}
