// Template: a lone group's walk through several tiles of one pass. carry_walk is PASS(walk), and so on.
//
// A group that has a multiprocessor to itself has no other group to hide its waits for memory. So it divides the
// work: its producer warps take each tile's first stage, between memory and a tile buffer, and its consumer warps
// take the others. While the consumers work in one of two buffers, the producers empty and fill the other.
//
// The pass says how many steps() it has, and whether it loads() and stores() a tile at each. It supplies load_unit(),
// transform_unit() and store_unit() for the first stage, and consume() for the rest.

FN local Slice *PASS(buffer)(Walk walk, int step) { return walk.buffers + (step & 1) * BUFFER; }

FN void PASS(put)(const Elem *u, Walk walk, int step, uint unit) {
    PASS(first_write_unit)(u, PASS(buffer)(walk, step), opaque(unit), 0, false);
}

FN void PASS(take_away)(Args args, Walk walk, int step, uint unit) {
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = one();
    PASS(first_read_unit)(u, PASS(buffer)(walk, step), unit, true, 0, false);
    PASS(store_unit)(u, args, walk, step, unit);
}

// The consumers have nothing else to do until the first tile is there, so every work-item brings a unit of that.
// After the persistent kernel's square pass, it has most of that unit already.
FN void PASS(open)(Args args, Walk walk) {
    EACH(round, (PASS(first_units) + ITEMS - 1) / ITEMS) {
        uint unit = opaque(WORK_ITEM + round * ITEMS);
        if (same_in_warp(unit >= PASS(first_units))) break;
        Elem u[PASS(first_radix)];
        if (round == 0 && walk.writer.phase) EACH(j, PASS(first_radix)) u[j] = walk.writer.early[j];
        else PASS(load_unit)(u, args, walk, 0, unit, false);
        WHILE_STALE(u, PASS(first_radix), walk.writer) PASS(load_unit)(u, args, walk, 0, unit, true);
        PASS(transform_unit)(u, args, walk, 0, unit);
        PASS(put)(u, walk, 0, unit);
    }
    sync_roles(BARRIER, ITEMS);
}

// Whether this producer has a unit in the round that begins with unit `first`.
FN bool PASS(has_round)(uint first) {
    if (PASS(first_units) % PRODUCERS == 0) return first < PASS(first_units);
    return same_in_warp(first + WORK_ITEM - FIRST_PRODUCER < PASS(first_units));
}

// The producer's unit of that round, from `arrived` to the buffer. Its next unit then arrives in those registers.
FN void PASS(bring)(Elem *arrived, Args args, Walk walk, int step, uint first) {
    uint producer = WORK_ITEM - FIRST_PRODUCER;
    Elem u[PASS(first_radix)];
    EACH(j, PASS(first_radix)) u[j] = arrived[j];
    PASS(transform_unit)(u, args, walk, step, opaque(first + producer));
    bool wraps = !PASS(has_round)(first + PRODUCERS);
    uint next = (wraps ? 0 : first + PRODUCERS) + producer;
    // After the last unit, all load a single one again: with a branch, the old values would keep their registers.
    bool is_last = !PASS(loads)(walk, step + wraps);
    PASS(load_unit)(arrived, args, walk, is_last ? step : step + wraps, opaque(is_last ? 0 : next), false);
    PASS(put)(u, walk, step, first + producer);
}

// While the consumers are at `step`. A unit's new values take the positions of its old ones, so this needs no barrier.
FN void PASS(produce)(Elem *arrived, Args args, Walk walk, int step) {
    LOOP for (uint first = 0; PASS(has_round)(first); first += PRODUCERS) {
        uint unit = first + WORK_ITEM - FIRST_PRODUCER;
        if (step > 0 && PASS(stores)(walk, step - 1)) PASS(take_away)(args, walk, step - 1, opaque(unit));
        if (PASS(loads)(walk, step + 1)) PASS(bring)(arrived, args, walk, step + 1, first);
    }
}

FN void PASS(walk_as)(Args args, Walk walk, Factor *preloaded, bool is_producer, bool is_consumer) {
    Elem arrived[PASS(first_radix)];
    uint first_unit = opaque(min(WORK_ITEM - FIRST_PRODUCER, PASS(first_units) - 1u));
    // The other pass has just about finished by now, so the producers wait for that, and need not look at phases.
    if (is_producer && walk.writer.overlaps) await_count(walk.writer.finished, walk.writer.all, WORK_ITEM / 32);
    if (is_producer) PASS(load_unit)(arrived, args, walk, PASS(loads)(walk, 1) ? 1 : 0, first_unit, false);
    LOOP for (int step = 0; step <= PASS(steps)(walk); step++) {
        if (is_producer) PASS(produce)(arrived, args, walk, step);
        if (step == PASS(steps)(walk)) break;
        if (is_consumer) PASS(consume)(args, walk, step, PASS(buffer)(walk, step), preloaded);
        sync_roles(BARRIER, ITEMS);
    }
}

// Each role has a loop of its own, or it would keep the other's registers. Without a FIRST_PRODUCER all play both.
// A persistent group may have work-items to spare, for the sake of the other pass.
FN void PASS(walk)(Args args, Walk walk) {
    if (FIRST_PRODUCER > 0 && same_in_warp(WORK_ITEM >= ITEMS)) return;
    Factor preloaded[PASS(last_twiddles)];
    PASS(last_preload)(preloaded, args.roots);
    PASS(open)(args, walk);
    if (FIRST_PRODUCER == 0) PASS(walk_as)(args, walk, preloaded, true, true);
    else if (same_in_warp(WORK_ITEM < FIRST_PRODUCER)) PASS(walk_as)(args, walk, preloaded, false, true);
    else PASS(walk_as)(args, walk, preloaded, true, false);
}
