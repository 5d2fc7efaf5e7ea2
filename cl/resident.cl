// Many squarings in one launch, which saves the time that the device idles between launches.
// All RESIDENT groups must be on the device at once.

// With `lucas`, step i subtracts the bit that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const uint2 *restrict row_pairs, global uint *arrivals,
                                global const uint2 *targets, uint lucas, uint count) {
    WORKSPACE(square_space, CARRY_SHELF > SQUARE_SHELF ? CARRY_SHELF : SQUARE_SHELF, SQUARE_NEAR + CARRY_NEAR);
    Workspace workspace = {square_space.shelf, square_space.near + SQUARE_NEAR};
    CARRY_SPACE(carry_space, CARRY_JOB, workspace);
    SquareJob square_job = {data, {roots_in, roots_out}, row_pairs, 0};
    uint group = get_group_id(0);
    _Pragma("nounroll") for (uint step = 0; step < count; step++) {
        _Pragma("nounroll") for (uint tile = group; tile < SQUARE_TILES; tile += RESIDENT) {
            square_tile(square_job, square_space, opaque(tile), SQUARE);
            if (SQUARE_TILES <= RESIDENT) break;
            sync_twiddles();
        }
        sync_launch(arrivals, (2 * step + 1) * RESIDENT);
        // The first slot waits for the last, so its group can take no other.
        _Pragma("nounroll") for (uint slot = group; slot < CARRY_GROUPS; slot += RESIDENT - 1) {
            carry_tiles(CARRY_JOB, carry_space, opaque(slot), WALK, true, lucas || step == 0, lucas ? targets[step] : NO_TARGET);
            if (CARRY_GROUPS <= RESIDENT || group == 0) break;
        }
        sync_launch(arrivals, (2 * step + 2) * RESIDENT);
    }
}
