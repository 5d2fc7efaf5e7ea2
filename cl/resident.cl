// Many squarings in one launch, which saves the time that the device idles between launches.
// All RESIDENT groups must be on the device at once.

// Steps are numbered through all launches, from `first` in this one. With `lucas`, its i-th step subtracts the bit that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const uint2 *row_pairs, global uint *arrivals,
                                global const uint2 *targets, uint lucas, uint first, uint count) {
    WORKSPACE(square_space, CARRY_SHELF > SQUARE_SHELF ? CARRY_SHELF : SQUARE_SHELF, SQUARE_NEAR + CARRY_NEAR);
    Workspace workspace = {square_space.shelf, square_space.near + SQUARE_NEAR};
    CARRY_SPACE(carry_space, CARRY_JOB, workspace);
    SquareJob square_job = {data, {roots_in, roots_out}, 0};
    uint group = get_group_id(0);
    #define OWN_TILES (DYN ? SQUARE_TILES : (SQUARE_TILES + RESIDENT - 1) / RESIDENT)
    local uint2 near_pairs[OWN_TILES];
    local uint next[2];
    for (uint i = WORK_ITEM; i < OWN_TILES; i += CARRY_GROUP) near_pairs[i] = row_pairs[DYN ? i : min(group + i * RESIDENT, SQUARE_TILES - 1u)];
    sync_group();
    _Pragma("nounroll") for (uint step = first; step != first + count; step++) {
        _Pragma("nounroll") for (uint tile = group; tile < SQUARE_TILES; ) {
            uint ticket = 0;
            if (DYN == 1 && WORK_ITEM == 0) ticket = atomic_inc(arrivals + 32);
            uint2 pair = near_pairs[DYN ? tile : tile / RESIDENT];
            square_tile(square_job, square_space, opaque(tile), &pair, SQUARE);
            if (SQUARE_TILES <= RESIDENT) break;
            if (DYN >= 2 && WORK_ITEM == 0) ticket = atomic_inc(arrivals + 32);
            if (DYN && WORK_ITEM == 0) next[0] = ticket + RESIDENT - step * SQUARE_TILES;
            sync_group();
            tile = DYN ? next[0] : tile + RESIDENT;
        }
        sync_launch(arrivals, (2 * step + 1) * RESIDENT);
        // The first slot waits for the last, so its group can take no other.
        _Pragma("nounroll") for (uint slot = group; slot < CARRY_GROUPS; ) {
            uint ticket = 0;
            if (DYN == 1 && WORK_ITEM == 0 && group) ticket = atomic_inc(arrivals + 64);
            carry_tiles(CARRY_JOB, carry_space, opaque(slot), WALK, true, lucas || step == first, lucas ? targets[step - first] : NO_TARGET);
            if (CARRY_GROUPS <= RESIDENT || group == 0) break;
            if (DYN == 2 && WORK_ITEM == 0) ticket = atomic_inc(arrivals + 64);
            if (DYN % 3) {
                if (WORK_ITEM == 0) next[1] = ticket + RESIDENT - step * (CARRY_GROUPS - 1);
                sync_group();
            }
            slot = DYN % 3 ? next[1] : slot + RESIDENT - 1;
        }
        sync_launch(arrivals, (2 * step + 2) * RESIDENT);
    }
}
