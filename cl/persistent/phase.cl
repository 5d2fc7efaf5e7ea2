// How the passes of the persistent kernel hand the data to one another.
//
// A barrier across the device costs three trips to memory before a load can start. But the passes alternate at each
// element, so a spare bit, its phase bit, can say which wrote it last. A work-item reads its elements at once, and
// again until the other pass has written them all.

// Each aligned 16 bytes of a reduced value have the bit. It is 0 unless with_phase() sets it.
FN Elem with_phase(Elem a, bool wanted) { return (Elem){PARTS(FLAGGED, with_phase)}; }
FN Elem without_phase(Elem a) { return (Elem){PARTS(UNARY, without_phase)}; }
#define ALL(function, part) &&part##_##function(a.part, wanted)
FN bool has_phase(Elem a, bool wanted) { return true PARTS(ALL, has_phase); }

#define QUIET_TRIES 64  // before a waiting work-item also reads the count, which all of them share
#define LAST_TRY UINT_MAX

// The pass that writes what this one reads.
typedef struct {
    bool overlaps;          // it runs in the same launch; otherwise the data has no phase bits
    bool phase;             // only the square pass sets the bit, so a register at rest is plain data
    global uint *finished;  // how often a group has finished it
    uint all;               // that count once the data is complete
    const Elem *early;      // with `phase` and producers: what load_early() saw of this work-item's first unit
} Writer;

// Counts only grow, and wrap.
FN bool has_reached(global uint *count, uint wanted) { return (int)(*(volatile global uint *)count - wanted) >= 0; }

// A whole warp waits: if one split, the assembler would keep the loops' counters in every work-item's registers.
FN void await_count(global uint *count, uint wanted, uint warp) {
    if (same_in_warp(WORK_ITEM / 32 == warp)) while (same_in_warp(!has_reached(count, wanted)));
}

FN bool is_fresh(Elem a, Writer writer) { return !writer.overlaps || has_phase(a, writer.phase); }

// With producers, few of a unit's elements are late and memory is busy, so only those are loaded `again`.
FN void fetch(Elem *a, global const Elem *data, size_t index, Writer writer, bool again) {
    if (!(CARRY_PRODUCERS && again && is_fresh(*a, writer))) *a = load(data, index);
}

// Whether a unit of `count` elements must be loaded again. `tries` starts at 0.
// Faulty hardware can spoil a phase bit, so the writer's count ends the wait too. A check then finds the error.
FN bool is_stale(const Elem *u, int count, Writer writer, uint *tries) {
    bool is_complete = true;
    EACH(j, count) is_complete &= is_fresh(u[j], writer);
    if (is_complete || *tries == LAST_TRY) return false;
    if (*tries < QUIET_TRIES) {
        ++*tries;
    } else if (has_reached(writer.finished, writer.all)) {
        fence_device();
        *tries = LAST_TRY;
    }
    return true;
}

#define WHILE_STALE(u, count, writer) LOOP for (uint tries = 0; is_stale(u, count, writer, &tries);)

// The plain value of a fresh element.
FN Elem taken_over(Elem a, Writer writer) { return writer.overlaps && writer.phase ? without_phase(a) : a; }

// The carry pass clears the bit, or a group could take its own corrupt values for fresh ones, and run ahead.
FN void hand_back(global Elem *data, size_t index, Elem a, bool pinned, Writer writer) {
    if (writer.overlaps) a = with_phase(a, !writer.phase);
    publish(data, index, a, pinned);
}
