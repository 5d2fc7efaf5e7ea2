// Many squarings in one launch, which saves the time that the device idles between launches.
// All its groups must be on the device at once. phase.cl says how the passes wait for one another.

#define CARRIERS (CARRY_GROUPS < PERSISTENT_GROUPS ? CARRY_GROUPS : PERSISTENT_GROUPS)  // groups that have a stretch

// They run on through all launches.
typedef struct {
    uint squared, carried;  // groups that have finished each pass
    uint issued;            // groups that are through with either, but for stores that are yet to land
    uint tickets[2];        // for draw_rank(), in one launch
} Counts;

// This group is through with a pass, but for its last stores.
FN void announce(global Counts *counts) {
    if (AWAITED_QUARTERS > 0 && WORK_ITEM == 0) atomic_inc(&counts->issued);
}

// Ends a pass in which `workers` of the groups had tiles. `passes` is how many of either kind there have been.
FN void finish(Writer pass, uint workers, global Counts *counts, uint passes) {
    // Reading what is still to be written slows the writer, so a group first waits for some or all of the others.
    if (AWAITED_QUARTERS > 0)
        await_count(&counts->issued, passes * PERSISTENT_GROUPS - workers * (4 - AWAITED_QUARTERS) / 4, 0);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    // An idle group could run ahead, so it does not count. Counting stalls a warp, and the last has least to do.
    if (get_group_id(0) < workers && WORK_ITEM == get_local_size(0) - 1) count_after_stores(pass.finished);
}

FN Writer square_passes(global Counts *counts, uint steps) {
    return (Writer){.overlaps = true, .phase = true, .finished = &counts->squared, .all = steps * SQUARE_GROUPS};
}

FN Writer carry_passes(global Counts *counts, uint steps) {
    return (Writer){.overlaps = true, .phase = false, .finished = &counts->carried, .all = steps * CARRIERS};
}

// While producers store the square pass's last tiles, the consumers are idle, and so is the way from memory. Each loads
// the rows of its first unit that earlier tiles wrote. The others keep the wrong phase, and so are loaded later.
FN void load_early(Elem *u, CarryArgs args, uint stretch) {
    uint unit = opaque(WORK_ITEM);
    EACH(j, carry_first_radix) u[j] = (Elem){0};
    if (same_in_warp(unit < carry_first_units && stretch < CARRY_GROUPS))
        EACH(j, carry_first_radix * (SQUARE_WALK - 1) / SQUARE_WALK)
            u[j] = load(args.data, column_element(stretch * CARRY_WALK, unit, j));
}

// Steps are numbered through all launches, from `first` in this one. With `lucas`, its i-th step subtracts the bit
// that targets[i] names. A program that MULTIPLIES has its multipliers there instead.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const TileRows *tiles, global Counts *counts,
                                global const uint2 *targets, uint lucas, uint first, uint count) {
    TILE_BUFFER(room, CARRY_ROOM > SQUARE_ROOM ? CARRY_ROOM : SQUARE_ROOM);
    CarryArgs carry_args = CARRY_ARGS;
    SquareArgs square_args = {data, {roots_in, roots_out}, tiles};
    uint first_tile = same_in_warp(get_group_id(0));
    DECLARE_CARRY_WALK(carry, carry_args, room);
    DECLARE_SQUARE_WALK(square, room, first_tile, SQUARE);
    uint group = get_group_id(0);
#if PARTITIONED
    local uint rank;
    if (WORK_ITEM == 0) rank = draw_rank(data, counts->tickets);
    sync_group();
    square.first_tile = same_in_warp(rank);
#endif
    carry_fetch_tables(carry_args, carry, group);
    square_fetch_tables(square_args, square);

    LOOP for (uint step = first; step != first + count; step++) {
        square.writer = carry_passes(counts, step);
        square_tiles(square_args, square);
        if (WORK_ITEM == 0) *carry.space.target = lucas || MULTIPLIES ? targets[step - first] : NO_TARGET;
        announce(counts);
        Elem first_unit[carry_first_radix];
        if (CARRY_PRODUCERS) load_early(first_unit, carry_args, group);
        finish(square_passes(counts, step + 1), SQUARE_GROUPS, counts, 2 * step + 1);

        carry.writer = square_passes(counts, step + 1);
        carry.writer.early = first_unit;
        // Only producers wait for the counts. Otherwise a mailbox is not known to be empty again until a step later.
        if (!CARRY_PRODUCERS) carry_args.carries = carries + step % 2 * CARRY_GROUPS * ROWS;
        // The first stretch waits for the last, so its group can take no other.
        LOOP for (uint stretch = group; stretch < CARRY_GROUPS; stretch += PERSISTENT_GROUPS - 1) {
            carry_tiles(carry_args, carry, opaque(stretch), lucas || step == first);
            if (CARRY_GROUPS <= PERSISTENT_GROUPS || group == 0) break;
        }
        announce(counts);
        if (SQUARE_PRODUCERS) fetch_first_twiddles(square_args, square);  // the carry pass had their room
        finish(carry_passes(counts, step + 1), CARRIERS, counts, 2 * step + 2);
    }
    if (PARTITIONED && group == 0 && WORK_ITEM < 2) counts->tickets[WORK_ITEM] = 0;
}
