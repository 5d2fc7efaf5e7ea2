// Template: a lone group's walk through several tiles of one pass. Its functions are named PASS(...).
//
// A group that has a multiprocessor to itself has no other group to hide its waits for memory. So it divides the
// work: its porters take each tile's first stage, between memory and a shelf, and its crew takes the others.
// While the crew works at one of two shelves, the porters empty and fill the other.
//
// The pass says whether it loads() and stores() a tile at each step, and supplies the porters' load_unit(),
// transform_unit() and store_unit(), and the crew's visit(). The crew first reads its tables, in muster().

FN local Slice *PASS(shelf)(Space space, int step) { return space.work.shelf + (step & 1) * SHELF_SLICES; }

// One unit of the first stage, from `arrived` to the shelf. The porter's next unit then arrives in those registers.
FN void PASS(bring)(Elem *arrived, Job job, Space space, Walk walk, int step, uint unit) {
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = arrived[j];
    PASS(transform_unit)(u, job, space, walk, step, unit);
    EACH(j, PASS(first_radix)) arrived[j] = one();  // or the compiler would keep the old values
    bool wraps = unit + PORTERS >= PASS(first_units);
    if (PASS(loads)(walk, step + wraps))
        PASS(load_unit)(arrived, job, space, walk, step + wraps, wraps ? WORK_ITEM - FIRST_PORTER : unit + PORTERS);
    PASS(first_write_unit)(u, PASS(shelf)(space, step), opaque(unit), 0, false);
}

FN void PASS(take_away)(Job job, Space space, Walk walk, int step, uint unit) {
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = one();
    PASS(first_read_unit)(u, PASS(shelf)(space, step), unit, true, 0, false);
    PASS(store_unit)(u, job, space, walk, step, unit);
}

// While the crew is at `step`. A unit's new values take the positions of its old ones, so this needs no barrier.
FN void PASS(serve)(Elem *arrived, Job job, Space space, Walk walk, int step) {
    LOOP for (uint first = 0; first < PASS(first_units); first += PORTERS) {
        uint unit = first + WORK_ITEM - FIRST_PORTER;
        if (PASS(first_units) % PORTERS != 0 && same_in_warp(unit >= PASS(first_units))) break;
        if (step > 0 && PASS(stores)(walk, step - 1)) PASS(take_away)(job, space, walk, step - 1, opaque(unit));
        if (PASS(loads)(walk, step + 1)) PASS(bring)(arrived, job, space, walk, step + 1, opaque(unit));
    }
}

FN void PASS(walk_as)(Job job, Space space, Walk walk, bool is_porter, bool is_crew) {
    Elem arrived[PASS(first_radix)];
    Factor held[PASS(last_twiddles)];
    uint first_unit = opaque(min(WORK_ITEM - FIRST_PORTER, PASS(first_units) - 1u));
    if (is_porter) PASS(load_unit)(arrived, job, space, walk, 0, first_unit);
    if (is_crew) PASS(muster)(job, space, walk, held);
    LOOP for (int step = -1; step <= walk.steps; step++) {
        if (is_porter) PASS(serve)(arrived, job, space, walk, step);
        if (step == walk.steps) break;
        if (is_crew && step >= 0) {
            Space own = space;
            own.work = (Workspace){PASS(shelf)(space, step), .has_porters = true};
            PASS(visit)(job, own, walk, step, held);
        }
        sync_roles(BARRIER, FIRST_PORTER + PORTERS);
    }
}

// Each role has a loop of its own, or it would keep the other's registers. Without a FIRST_PORTER all play both.
// A resident group may have work-items to spare, for the sake of the other pass.
FN void PASS(walk_with_porters)(Job job, Space space, Walk walk) {
    if (FIRST_PORTER == 0) PASS(walk_as)(job, space, walk, true, true);
    else if (same_in_warp(WORK_ITEM < FIRST_PORTER)) PASS(walk_as)(job, space, walk, false, true);
    else if (same_in_warp(WORK_ITEM < FIRST_PORTER + PORTERS)) PASS(walk_as)(job, space, walk, true, false);
}
