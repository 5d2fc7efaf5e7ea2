// Many squarings in one launch, which saves the time that the device idles between launches.
// All RESIDENT groups must be on the device at once. handover.cl says how the passes wait for one another.

#define CARRIERS (CARRY_GROUPS < RESIDENT ? CARRY_GROUPS : RESIDENT)  // groups that have a slot in the carry pass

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
FN void finish(Supplier pass, uint workers, global Counts *counts, uint passes) {
    // Reading what is still to be written slows the writer, so a group first waits for some or all of the others.
    if (AWAITED_QUARTERS > 0) await_count(&counts->issued, passes * RESIDENT - workers * (4 - AWAITED_QUARTERS) / 4, 0);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    // An idle group could run ahead, so it does not count. Counting stalls a warp, and the last has least to do.
    if (get_group_id(0) < workers && WORK_ITEM == get_local_size(0) - 1) count_after_stores(pass.finished);
}

FN Supplier square_passes(global Counts *counts, uint steps) {
    return (Supplier){.overlaps = true, .stamps = true, .finished = &counts->squared, .all = steps * SQUARE_GROUPS};
}

FN Supplier carry_passes(global Counts *counts, uint steps) {
    return (Supplier){.overlaps = true, .stamps = false, .finished = &counts->carried, .all = steps * CARRIERS};
}

// While porters store the square pass's last tiles, a crew is idle, and so is the way from memory. It loads the rows
// of its first unit that earlier tiles wrote. The others stay unstamped, and so are loaded later.
FN void glimpse(Elem *u, CarryJob job, uint slot) {
    uint unit = opaque(WORK_ITEM);
    EACH(j, carry_first_radix) u[j] = (Elem){0};
    if (same_in_warp(unit < carry_first_units && slot < CARRY_GROUPS))
        EACH(j, carry_first_radix * (SQUARE_WALK - 1) / SQUARE_WALK)
            u[j] = load(job.data, column_element(slot * WALK, unit, j));
}

// Steps are numbered through all launches, from `first` in this one. With `lucas`, its i-th step subtracts the bit
// that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const TileRows *tiles, global Counts *counts,
                                global const uint2 *targets, uint lucas, uint first, uint count) {
    SHELF(shelf, CARRY_ROOM > SQUARE_ROOM ? CARRY_ROOM : SQUARE_ROOM);
    CarryJob carry_job = CARRY_JOB;
    SquareJob square_job = {data, {roots_in, roots_out}, tiles, .first_tile = same_in_warp(get_group_id(0))};
    CARRY_SPACE(carry_space, carry_job, shelf);
    SQUARE_SPACE(square_space, shelf);
    uint group = get_group_id(0);
#if HALVES
    local uint rank;
    if (WORK_ITEM == 0) rank = draw_rank(data, counts->tickets);
    sync_group();
    square_job.first_tile = same_in_warp(rank);
#endif
    fetch_rows(carry_job, carry_space, group);
    settle(square_job, square_space);

    LOOP for (uint step = first; step != first + count; step++) {
        square_job.supplier = carry_passes(counts, step);
        square_tiles(square_job, square_space, SQUARE);
        if (WORK_ITEM == 0) *carry_space.target = lucas ? targets[step - first] : NO_TARGET;
        announce(counts);
        Elem first_unit[carry_first_radix];
        if (CARRY_PORTERS) glimpse(first_unit, carry_job, group);
        finish(square_passes(counts, step + 1), SQUARE_GROUPS, counts, 2 * step + 1);

        carry_job.supplier = square_passes(counts, step + 1);
        carry_job.supplier.glimpse = first_unit;
        // Only porters wait for the counts. Otherwise a box is not known to be empty again until a step later.
        if (!CARRY_PORTERS) carry_job.carries = carries + step % 2 * CARRY_GROUPS * ROWS;
        // The first slot waits for the last, so its group can take no other.
        LOOP for (uint slot = group; slot < CARRY_GROUPS; slot += RESIDENT - 1) {
            carry_tiles(carry_job, carry_space, opaque(slot), lucas || step == first);
            if (CARRY_GROUPS <= RESIDENT || group == 0) break;
        }
        announce(counts);
        if (SQUARE_PORTERS) settle_twiddles(square_job, square_space);  // the carry pass had their room
        finish(carry_passes(counts, step + 1), CARRIERS, counts, 2 * step + 2);
    }
    if (HALVES && group == 0 && WORK_ITEM < 2) counts->tickets[WORK_ITEM] = 0;
}
