// Many squarings in one launch, for sizes where a launch would take longer than a pass.
// All RESIDENT groups must be on the device at once.

// With `lucas`, step i subtracts the bit that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const uint2 *row_pairs, global uint *arrivals,
                                global const uint2 *targets, uint lucas, uint count) {
    WORKSPACE(space, CARRY_SHELF + CARRY_WAITING > SQUARE_SHELF + SQUARE_WAITING ? CARRY_SHELF + CARRY_WAITING : SQUARE_SHELF + SQUARE_WAITING, SQUARE_NEAR + CARRY_NEAR);
    CarrySpace ready = carry_space(CARRY_JOB, (Workspace){space.shelf, space.near + SQUARE_NEAR});
    _Pragma("nounroll") for (uint step = 0; step < count; step++) {
        uint2 target = lucas ? targets[step] : NO_TARGET;
        if (get_group_id(0) < SQUARE_GROUPS) square_tiles((SquareJob){data, {roots_in, roots_out}, row_pairs, 0}, space, SQUARE);
        sync_launch(arrivals, (2 * step + 1) * RESIDENT);
        if (get_group_id(0) < CARRY_GROUPS) carry_tiles(CARRY_JOB, ready, WALK, true, lucas || step == 0, target);
        sync_launch(arrivals, (2 * step + 2) * RESIDENT);
    }
}
