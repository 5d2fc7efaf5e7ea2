// The H100's second-level cache has two halves, each near half of the multiprocessors. Data from the far half is
// slower, and takes room in both. So a group of the square pass takes the rows that lie in its own half.
//
// Which half that is shows only in timings. A wrong guess costs time, and never changes a result.

#define HALF_TRIALS 3

// Whether an element is farther from this multiprocessor than its twin in the other half.
FN uint is_far(global Elem *data, size_t index) {
    uint own = UINT_MAX, twin = UINT_MAX;
    LOOP for (int trial = 0; trial < HALF_TRIALS; trial++) {
        own = min(own, round_trip_ticks((global uint *)(data + index)));
        twin = min(twin, round_trip_ticks((global uint *)(data + (index ^ HALF_BIT))));
    }
    return own > twin;
}

// Half 0 is the one with a register's first element. The others' depend on where its pages are.
KERNEL(1) find_halves(global Elem *data, global const TileRows *tiles, global ulong *halves) {
    uint own_half = is_far(data, 0);
    LOOP for (uint tile = 0; tile < SQUARE_TILES; tile++) halves[tile] = own_half ^ is_far(data, tiles[tile].row);
}

// Numbers the resident groups: even near half 0, odd near half 1. Where one half has more, they take what is left.
FN uint draw_rank(global Elem *data, global uint *tickets) {
    uint own_half = is_far(data, get_group_id(0) % HALF_BIT);
    uint rank = 2 * atomic_inc(tickets + own_half) + own_half;
    return rank < RESIDENT ? rank : 2 * RESIDENT - 1 - rank;
}
