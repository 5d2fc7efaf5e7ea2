// Many squarings in one launch, which saves the time that the device idles between launches.
// All RESIDENT groups must be on the device at once.

// Steps are numbered through all launches, from `first` in this one. With `lucas`, its i-th step subtracts the bit
// that targets[i] names.
KERNEL(CARRY_GROUP) square_many(CARRY_PARAMETERS, global const uint2 *row_pairs, global uint *arrivals,
                                global const uint2 *targets, uint lucas, uint first, uint count) {
    SHELF(shelf, CARRY_ROOM > SQUARE_ROOM ? CARRY_ROOM : SQUARE_ROOM);
    CARRY_SPACE(carry_space, CARRY_JOB, shelf);
    SQUARE_SPACE(square_space, shelf);
    SquareJob square_job = {data, {roots_in, roots_out}, row_pairs, 0};
    settle(square_job, square_space);
    uint group = get_group_id(0);

    LOOP for (uint step = first; step != first + count; step++) {
        square_tiles(square_job, square_space, SQUARE);
        if (WORK_ITEM == 0) *carry_space.target = lucas ? targets[step - first] : NO_TARGET;
        arrive(arrivals);
        await_arrivals(arrivals, (2 * step + 1) * RESIDENT);

        // The first slot waits for the last, so its group can take no other.
        LOOP for (uint slot = group; slot < CARRY_GROUPS; slot += RESIDENT - 1) {
            carry_tiles(CARRY_JOB, carry_space, opaque(slot), lucas || step == first);
            if (CARRY_GROUPS <= RESIDENT || group == 0) break;
        }
        arrive(arrivals);
        if (SQUARE_PORTERS) settle_twiddles(square_job, square_space);  // the carry pass has used that room
        await_arrivals(arrivals, (2 * step + 2) * RESIDENT);
    }
}
