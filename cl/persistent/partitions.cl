// The H100's L2 cache has two partitions, each near half of the multiprocessors. Data from the far one is slower,
// and takes room in both. So a group of the square pass takes the rows that lie in its own.
//
// Which that is shows only in timings. A wrong guess costs time, and never changes a result.

#define TRIALS 3

// Whether an element is farther from this multiprocessor than its twin in the other partition.
FN uint is_far(global Elem *data, size_t index) {
    uint own = UINT_MAX, twin = UINT_MAX;
    LOOP for (int trial = 0; trial < TRIALS; trial++) {
        own = min(own, round_trip_ticks((global uint *)(data + index)));
        twin = min(twin, round_trip_ticks((global uint *)(data + (index ^ PARTITION_BIT))));
    }
    return own > twin;
}

// Partition 0 is the one with a register's first element. The others' depend on where its pages are.
KERNEL(1) find_partitions(global Elem *data, global const TileRows *tiles, global ulong *partitions) {
    uint own = is_far(data, 0);
    LOOP for (uint tile = 0; tile < SQUARE_TILES; tile++) partitions[tile] = own ^ is_far(data, tiles[tile].row);
}

// Numbers the groups: even near partition 0, odd near partition 1. Where one has more, they take what is left.
FN uint draw_rank(global Elem *data, global uint *tickets) {
    uint own = is_far(data, get_group_id(0) % PARTITION_BIT);
    uint rank = 2 * atomic_inc(tickets + own) + own;
    return rank < PERSISTENT_GROUPS ? rank : 2 * PERSISTENT_GROUPS - 1 - rank;
}
