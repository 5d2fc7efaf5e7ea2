// Template: how a stage's values cross local memory, to and from the NEXT(...) stage. It follows stage.cl.

#if LANES == 1

// A FOLDED unit's step is not a constant. Counted in bytes, and hidden, it takes one instruction a value and not three.
FN void STAGE(locate)(local Slice **at, local Slice *shelf, uint unit, bool outer) {
    EACH(i, STAGE(values)) at[i] = shelf + STAGE(position)(unit, i, outer);
#if FOLDED
    uint second = STAGE(position)(unit, 1, outer);
    int step = opaque((STAGE(position)(unit, 2, outer) - second) * sizeof(Slice));
    EACH(i, RADIX - 1) at[i + 1] = (local Slice *)((local char *)(shelf + second) + i * step);
#endif
}

// One turn's slices of a unit's values, to or from their positions in local memory.
FN void STAGE(write_unit)(const Elem *values, local Slice *shelf, uint unit, int turn, bool outer) {
    local Slice *at[STAGE(values)];
    STAGE(locate)(at, shelf, unit, outer);
    EACH(n, STAGE(values) * SLICES_A_TURN) {
        int i = n / SLICES_A_TURN, s = n % SLICES_A_TURN;
        at[i][s * POSITIONS] = slice_of(values[i], turn * SLICES_A_TURN + s);
    }
}

// An idle work-item takes zeros, so that the compiler need not preserve its stale values.
FN void STAGE(read_unit)(Elem *values, local Slice *shelf, uint unit, bool busy, int turn, bool outer) {
    Slice slices[STAGE(values) * SLICES_A_TURN];
    EACH(n, STAGE(values) * SLICES_A_TURN) slices[n] = 0;
    if (busy) {
        local Slice *at[STAGE(values)];
        STAGE(locate)(at, shelf, unit, outer);
        EACH(n, STAGE(values) * SLICES_A_TURN) slices[n] = at[n / SLICES_A_TURN][n % SLICES_A_TURN * POSITIONS];
    }
    EACH(n, STAGE(values) * SLICES_A_TURN) {
        int i = n / SLICES_A_TURN;
        values[i] = with_slice(values[i], turn * SLICES_A_TURN + n % SLICES_A_TURN, slices[n]);
    }
}

FN void STAGE(write)(const Elem *v, local Slice *shelf, int turn, bool outer) {
    EACH(round, ROUNDS) {
        if (STAGE(has_unit)(round))
            STAGE(write_unit)(v + STAGE(index)(round, 0), shelf, opaque(STAGE(unit)(round)), turn, outer);
    }
}

FN void STAGE(read)(Elem *v, local Slice *shelf, int turn, bool outer) {
    EACH(round, ROUNDS) {
        uint unit = opaque(STAGE(unit)(round));
        STAGE(read_unit)(v + STAGE(index)(round, 0), shelf, unit, STAGE(has_unit)(round), turn, outer);
    }
}

#endif

#if !IS_LAST

FN void STAGE(sync)(void) {
    if (WITHIN_WARP) sync_warp();
    else sync_group();
}

// Without a SKEW a work-item first writes to the positions that it last read, so no barrier is needed before that.
FN void STAGE(exchange)(Elem *v, Workspace space, bool inward) {
#if LANES == 1
    local Slice *shelf = space.shelf;
    bool both_sides = !(IS_FIRST && space.has_porters);  // or the porters take the first stage's side
    if (SKEW && IS_FIRST != inward) sync_warp();
    if (space.has_porters && inward && IS_FIRST) await_leaders(GROUP);
    if (space.has_porters && inward && !IS_FIRST) release_followers(GROUP);
    EACH(turn, TURNS) {
        if (turn > 0) STAGE(sync)();
        if (!inward) NEXT(write)(v, shelf, turn, true);
        else if (both_sides) STAGE(write)(v, shelf, turn, false);
        if (both_sides) STAGE(sync)();
        if (inward) NEXT(read)(v, shelf, turn, true);
        else if (both_sides) STAGE(read)(v, shelf, turn, false);
    }
#endif
}

// From this stage's outputs to the last stage's inputs.
FN void STAGE(descend)(Elem *v, Workspace space, Twiddles tables) {
    STAGE(exchange)(v, space, true);
#if !NEXT_IS_LAST
    NEXT(sweep)(v, tables, true);
    NEXT(descend)(v, space, tables);
#endif
}

// And back.
FN void STAGE(ascend)(Elem *v, Workspace space, Twiddles tables) {
#if !NEXT_IS_LAST
    NEXT(ascend)(v, space, tables);
    NEXT(sweep)(v, tables, false);
#endif
    STAGE(exchange)(v, space, false);
}

#endif
