// Template: a lone group's walk through several tiles of one pass. Its functions are named PASS(...).
//
// A group that has a multiprocessor to itself has no other group to hide its waits for memory. So it divides the
// work: its porters take each tile's first stage, between memory and a shelf, and its crew takes the others.
// While the crew works at one of two shelves, the porters empty and fill the other.
//
// The pass says whether it loads() and stores() a tile at each step. It supplies load_unit(), transform_unit()
// and store_unit() for the first stage, and the crew's visit().

FN local Slice *PASS(shelf)(Space space, int step) { return space.work.shelf + (step & 1) * SHELF_SLICES; }

FN void PASS(shelve)(const Elem *u, Space space, int step, uint unit) {
    PASS(first_write_unit)(u, PASS(shelf)(space, step), opaque(unit), 0, false);
}

FN void PASS(take_away)(Job job, Space space, Walk walk, int step, uint unit) {
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = one();
    PASS(first_read_unit)(u, PASS(shelf)(space, step), unit, true, 0, false);
    PASS(store_unit)(u, job, space, walk, step, unit);
}

// The crew has nothing else to do until the first tile is there, so every work-item brings a unit of that.
// After a resident square pass, it has most of that unit already.
FN void PASS(open)(Job job, Space space, Walk walk) {
    EACH(round, (PASS(first_units) + ITEMS - 1) / ITEMS) {
        uint unit = opaque(WORK_ITEM + round * ITEMS);
        if (same_in_warp(unit >= PASS(first_units))) break;
        Elem u[PASS(first_radix)];
        if (round == 0 && job.supplier.stamps) EACH(j, PASS(first_radix)) u[j] = job.supplier.glimpse[j];
        else PASS(load_unit)(u, job, space, walk, 0, unit, false);
        WHILE_STALE(u, PASS(first_radix), job.supplier) PASS(load_unit)(u, job, space, walk, 0, unit, true);
        PASS(transform_unit)(u, job, space, walk, 0, unit);
        PASS(shelve)(u, space, 0, unit);
    }
    sync_roles(BARRIER, ITEMS);
}

// Whether this porter has a unit in the round that begins with unit `first`.
FN bool PASS(has_errand)(uint first) {
    if (PASS(first_units) % PORTERS == 0) return first < PASS(first_units);
    return same_in_warp(first + WORK_ITEM - FIRST_PORTER < PASS(first_units));
}

// The porter's unit of that round, from `arrived` to the shelf. Its next unit then arrives in those registers.
FN void PASS(bring)(Elem *arrived, Job job, Space space, Walk walk, int step, uint first) {
    uint porter = WORK_ITEM - FIRST_PORTER;
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = arrived[j];
    PASS(transform_unit)(u, job, space, walk, step, opaque(first + porter));
    bool wraps = !PASS(has_errand)(first + PORTERS);
    uint next = (wraps ? 0 : first + PORTERS) + porter;
    // After the last unit, all load a single one again: with a branch, the old values would keep their registers.
    bool is_last = !PASS(loads)(walk, step + wraps);
    PASS(load_unit)(arrived, job, space, walk, is_last ? step : step + wraps, opaque(is_last ? 0 : next), false);
    PASS(shelve)(u, space, step, first + porter);
}

// While the crew is at `step`. A unit's new values take the positions of its old ones, so this needs no barrier.
FN void PASS(serve)(Elem *arrived, Job job, Space space, Walk walk, int step) {
    LOOP for (uint first = 0; PASS(has_errand)(first); first += PORTERS) {
        uint unit = first + WORK_ITEM - FIRST_PORTER;
        if (step > 0 && PASS(stores)(walk, step - 1)) PASS(take_away)(job, space, walk, step - 1, opaque(unit));
        if (PASS(loads)(walk, step + 1)) PASS(bring)(arrived, job, space, walk, step + 1, first);
    }
}

FN void PASS(walk_as)(Job job, Space space, Walk walk, Factor *held, bool is_porter, bool is_crew) {
    Elem arrived[PASS(first_radix)];
    uint first_unit = opaque(min(WORK_ITEM - FIRST_PORTER, PASS(first_units) - 1u));
    // The other pass has just about finished by now, so the porters wait for that, and need not look at stamps.
    if (is_porter && job.supplier.overlaps) await_count(job.supplier.finished, job.supplier.all, WORK_ITEM / 32);
    if (is_porter) PASS(load_unit)(arrived, job, space, walk, PASS(loads)(walk, 1) ? 1 : 0, first_unit, false);
    LOOP for (int step = 0; step <= walk.steps; step++) {
        if (is_porter) PASS(serve)(arrived, job, space, walk, step);
        if (step == walk.steps) break;
        if (is_crew) {
            Space own = space;
            own.work = (Workspace){PASS(shelf)(space, step), .has_porters = true};
            PASS(visit)(job, own, walk, step, held);
        }
        sync_roles(BARRIER, ITEMS);
    }
}

// Each role has a loop of its own, or it would keep the other's registers. Without a FIRST_PORTER all play both.
// A resident group may have work-items to spare, for the sake of the other pass.
FN void PASS(walk_with_porters)(Job job, Space space, Walk walk) {
    if (FIRST_PORTER > 0 && same_in_warp(WORK_ITEM >= ITEMS)) return;
    Factor held[PASS(last_twiddles)];
    PASS(last_hold)(held, job.roots);
    PASS(open)(job, space, walk);
    if (FIRST_PORTER == 0) PASS(walk_as)(job, space, walk, held, true, true);
    else if (same_in_warp(WORK_ITEM < FIRST_PORTER)) PASS(walk_as)(job, space, walk, held, false, true);
    else PASS(walk_as)(job, space, walk, held, true, false);
}
