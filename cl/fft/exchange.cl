// Template: how a stage's values cross local memory, to and from the NEXT(...) stage. It follows stage.cl.

#if LANES == 1

// A FOLDED unit's step is not a constant. Counted in bytes, and hidden, it takes one instruction a value and not three.
FN void STAGE(locate)(local Slice **at, local Slice *buffer, uint unit, bool outer) {
    EACH(i, STAGE(values)) at[i] = buffer + STAGE(position)(unit, i, outer);
#if FOLDED
    uint second = STAGE(position)(unit, 1, outer);
    int step = opaque((STAGE(position)(unit, 2, outer) - second) * sizeof(Slice));
    EACH(i, RADIX - 1) at[i + 1] = (local Slice *)((local char *)(buffer + second) + i * step);
#endif
}

// One portion's slices of a unit's values, to or from their positions in local memory.
FN void STAGE(write_unit)(const Elem *values, local Slice *buffer, uint unit, int portion, bool outer) {
    local Slice *at[STAGE(values)];
    STAGE(locate)(at, buffer, unit, outer);
    EACH(n, STAGE(values) * PORTION_SLICES) {
        int i = n / PORTION_SLICES, s = n % PORTION_SLICES;
        at[i][s * POSITIONS] = slice_of(values[i], portion * PORTION_SLICES + s);
    }
}

// An idle work-item takes zeros, so that the compiler need not preserve its stale values.
FN void STAGE(read_unit)(Elem *values, local Slice *buffer, uint unit, bool busy, int portion, bool outer) {
    Slice slices[STAGE(values) * PORTION_SLICES];
    EACH(n, STAGE(values) * PORTION_SLICES) slices[n] = 0;
    if (busy) {
        local Slice *at[STAGE(values)];
        STAGE(locate)(at, buffer, unit, outer);
        EACH(n, STAGE(values) * PORTION_SLICES) slices[n] = at[n / PORTION_SLICES][n % PORTION_SLICES * POSITIONS];
    }
    EACH(n, STAGE(values) * PORTION_SLICES) {
        int i = n / PORTION_SLICES;
        values[i] = with_slice(values[i], portion * PORTION_SLICES + n % PORTION_SLICES, slices[n]);
    }
}

FN void STAGE(write)(const Elem *v, local Slice *buffer, int portion, bool outer) {
    EACH(round, ROUNDS) {
        if (STAGE(has_unit)(round))
            STAGE(write_unit)(v + STAGE(index)(round, 0), buffer, opaque(STAGE(unit)(round)), portion, outer);
    }
}

FN void STAGE(read)(Elem *v, local Slice *buffer, int portion, bool outer) {
    EACH(round, ROUNDS) {
        uint unit = opaque(STAGE(unit)(round));
        STAGE(read_unit)(v + STAGE(index)(round, 0), buffer, unit, STAGE(has_unit)(round), portion, outer);
    }
}

#endif

#if !IS_LAST

FN void STAGE(sync)(void) {
    if (WITHIN_WARP) sync_warp();
    else sync_group();
}

FN void STAGE(cross)(Elem *v, local Slice *buffer, bool inward) {
#if LANES == 1
    EACH(portion, PORTIONS) {
        if (portion > 0) STAGE(sync)();
        if (inward) STAGE(write)(v, buffer, portion, false);
        else NEXT(write)(v, buffer, portion, true);
        STAGE(sync)();
        if (inward) NEXT(read)(v, buffer, portion, true);
        else STAGE(read)(v, buffer, portion, false);
    }
#endif
}

// Without a SKEW a work-item first writes to the positions that it last read, so no barrier is needed before that.
FN void STAGE(exchange)(Elem *v, local Slice *buffer, bool inward) {
    if (SKEW && IS_FIRST != inward) sync_warp();
    STAGE(cross)(v, buffer, inward);
}

// From this stage's outputs to the last stage's inputs.
FN void STAGE(descend)(Elem *v, local Slice *buffer, Twiddles tables) {
    STAGE(exchange)(v, buffer, true);
#if !NEXT_IS_LAST
    NEXT(sweep)(v, tables, true);
    NEXT(descend)(v, buffer, tables);
#endif
}

// And back.
FN void STAGE(ascend)(Elem *v, local Slice *buffer, Twiddles tables) {
#if !NEXT_IS_LAST
    NEXT(ascend)(v, buffer, tables);
    NEXT(sweep)(v, tables, false);
#endif
    STAGE(exchange)(v, buffer, false);
}

#endif
