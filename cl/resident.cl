// Many squarings in one launch, which saves the time that the device idles between launches.
// All RESIDENT groups must be on the device at once.

#define OWN_TILES ((SQUARE_TILES + RESIDENT - 1) / RESIDENT)

// Steps are numbered through all launches, from `first` in this one. With `lucas`, its i-th step subtracts the bit
// that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const uint2 *row_pairs, global uint *arrivals,
                                global const uint2 *targets, uint lucas, uint first, uint count) {
    WORKSPACE(square_space, CARRY_SHELF > SQUARE_SHELF ? CARRY_SHELF : SQUARE_SHELF, SQUARE_NEAR + CARRY_NEAR);
    Workspace workspace = {square_space.shelf, square_space.near + SQUARE_NEAR};
    CARRY_SPACE(carry_space, CARRY_JOB, workspace);
    SquareJob square_job = {data, {roots_in, roots_out}, 0};
    uint group = get_group_id(0);

    // Read once, since a tile's loads cannot start without them.
    local uint2 own_pairs[OWN_TILES];
    for (uint i = WORK_ITEM; i < OWN_TILES; i += CARRY_GROUP) {
        own_pairs[i] = row_pairs[min(group + i * RESIDENT, SQUARE_TILES - 1u)];
    }
    sync_group();

    LOOP for (uint step = first; step != first + count; step++) {
        LOOP for (uint tile = group; tile < SQUARE_TILES; tile += RESIDENT) {
            uint2 pair = own_pairs[tile / RESIDENT];
            square_tile(square_job, square_space, opaque(tile), &pair, SQUARE);
            if (SQUARE_TILES <= RESIDENT) break;
            sync_twiddles();
        }
        if (WORK_ITEM == 0) *carry_space.target = lucas ? targets[step - first] : NO_TARGET;
        sync_launch(arrivals, (2 * step + 1) * RESIDENT);

        // The first slot waits for the last, so its group can take no other.
        LOOP for (uint slot = group; slot < CARRY_GROUPS; slot += RESIDENT - 1) {
            carry_tiles(CARRY_JOB, carry_space, opaque(slot), WALK, true, lucas || step == first);
            if (CARRY_GROUPS <= RESIDENT || group == 0) break;
        }
        sync_launch(arrivals, (2 * step + 2) * RESIDENT);
    }
}
