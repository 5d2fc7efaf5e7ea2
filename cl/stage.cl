// Template: one stage of a tile's transform, in both directions. Its functions are named STAGE(...).
//
// A tile is a few lines of equal length, interleaved. A stage transforms, in place, one digit of the position
// along a line, the most significant first: its inputs lie SPAN apart. A unit of work is one butterfly, or in
// the last stage one for each of the TOGETHER lines. The GROUP work-items take the UNITS in ROUNDS, and hold
// their values in an array v. On the way in a stage twiddles and then transforms; the way out undoes that.

enum {
    STAGE(radix) = RADIX,
    STAGE(values) = RADIX * TOGETHER,
    STAGE(units) = UNITS,
    STAGE(rounds) = ROUNDS,
    STAGE(twiddles) = TWIDDLES,
};

FN uint STAGE(unit)(int round) { return WORK_ITEM + round * GROUP; }

// In a PADDED stage the spare work-items transform spare positions, which costs less than telling them apart.
FN bool STAGE(has_unit)(int round) { return PADDED || (round + 1) * GROUP <= UNITS || STAGE(unit)(round) < UNITS; }

// For reading tables ahead, which idle work-items do too.
FN uint STAGE(table_unit)(int round) { return opaque(min(STAGE(unit)(round), UNITS - 1u)); }

// Where value i of a unit lies in the tile. A gap after each BLOCK values keeps accesses on separate banks.
// The constant part is added last and cannot wrap, so that it folds into the instruction.
//
// A FOLDED stage would clash on those gaps. With a SKEW, its exchange (the `outer` one of the next stage) has a
// single gap in the middle of each span instead, which puts a butterfly and its mirror on separate banks.
FN size_t STAGE(position)(uint unit, int i, bool outer) {
#if IS_LAST
    return (size_t)(unit * (BLOCK + GAP)) + i;
#else
    const int stride = SPAN + SPAN / BLOCK * GAP;
#if FOLDED
    // Memory holds each row beside its mirror, which doubles the runs of both passes. So every other butterfly
    // is a mirror image, with its inputs, and hence its outputs, in reverse order.
    uint slot = unit / LINES, rows = SPAN / LINES;
    bool mirror = slot % 2;
    uint start = (!mirror ? slot / 2 : slot == 1 ? rows / 2 : rows - slot / 2) * LINES + unit % LINES;
    start += SKEW ? (mirror ? SKEW : 0) : start / BLOCK * GAP;
    return i == 0 ? start : start + (mirror ? RADIX * stride : 0) + i * (mirror ? -stride : stride);
#else
    if (SKEW && outer) return (size_t)(unit / SPAN * (stride * RADIX) + unit % SPAN) + i * SPAN + 2 * i / RADIX * SKEW;
    uint start = IS_FIRST ? unit : unit / SPAN * (SPAN * RADIX) + unit % SPAN;
    return (size_t)(start + start / BLOCK * GAP) + i * stride;
#endif
#endif
}

FN size_t STAGE(index)(int round, int i) {
    return LANES > 1 ? STAGE(position)(round, i, false) : round * STAGE(values) + i;
}
FN void STAGE(take)(Elem *unit, const Elem *v, int round) {
    EACH(i, STAGE(values)) unit[i] = v[STAGE(index)(round, i)];
}
FN void STAGE(keep)(const Elem *unit, Elem *v, int round) {
    EACH(i, STAGE(values)) v[STAGE(index)(round, i)] = unit[i];
}

// A twiddle depends on the digits transformed so far, of which there are PREFIXES combinations, and perhaps
// on the tile.
FN size_t STAGE(prefix)(uint unit) { return PREFIXES == 1 ? 0 : unit / (UNITS / PREFIXES); }

FN Factor STAGE(shared_entry)(global const Root *shared, uint unit, int j) {
    return spread(shared[STAGE(prefix)(unit) + SHARED_AT + j * PREFIXES]);
}

// Read where it is used, an entry in global memory would queue behind the data.
FN void STAGE(hold)(Factor *held, RootTables roots) {
    uint unit = STAGE(table_unit)(0);
    if (HOLDS && SHARED_AT >= 0) EACH(j, TWIDDLES) {
        if (j >= FIRST_TWIDDLED) held[j] = STAGE(shared_entry)(roots.in, unit, j);
    }
}

// Where a table for each tile would rival the data, a twiddle is the product of two entries.
FN Factor STAGE(twiddle)(Twiddles tables, int round, int j) {
    uint unit = STAGE(unit)(round);
    if (SHARED_AT < 0) return tables.own[STAGE(prefix)(unit) + OWN_AT + j * PREFIXES];
    Factor shared = HOLDS ? tables.held[j] : STAGE(shared_entry)(tables.shared, unit, j);
    return OWN_AT < 0 ? shared : as_factor(mul(as_elem(shared), tables.own[OWN_AT + j]));
}

// An inverse DFT is a forward one with its outputs reversed.
FN void STAGE(line_dft)(Elem *unit, int line, bool inverse) {
    Elem u[RADIX];
    EACH(j, RADIX) u[j] = unit[j * TOGETHER + line];
    JOIN(dft, RADIX)(u);
    EACH(k, RADIX) unit[k * TOGETHER + line] = u[inverse ? (RADIX - k) % RADIX : k];
}

// Where the upper digits count as negative, input RADIX - j takes the conjugate of input j's twiddle.
FN bool STAGE(has_opposite)(int j) { return j > 0 && RADIX - j >= TWIDDLES; }

FN void STAGE(turn)(Elem *unit, int j, Factor w, bool conjugate) {
    Elem *values = unit + j * TOGETHER;
    EACH(line, TOGETHER) values[line] = conjugate ? mul_conjugate(values[line], w) : mul(values[line], w);
}

// Input j is the digit j - CENTRE, whereas the DFT wants digit 0 first.
FN void STAGE(rotate)(Elem *unit, int inputs) {
    Elem before[STAGE(values)];
    EACH(i, STAGE(values)) before[i] = unit[i];
    EACH(i, STAGE(values)) unit[i] = before[(i + inputs * TOGETHER) % STAGE(values)];
}

// Each twiddle is read just before its use: read together, they would not fit in registers beside the values.
// A stage that KEEPS them leaves them in `kept`, for the way out.
FN void STAGE(inward)(Elem *unit, Twiddles tables, int round, Factor *kept) {
    STAGE(rotate)(unit, CENTRE);
    EACH(j, TWIDDLES) {
        if (j >= FIRST_TWIDDLED) {
            Factor w = STAGE(twiddle)(tables, round, j);
            if (KEEPS) kept[j] = w;
            STAGE(turn)(unit, j, w, false);
            if (STAGE(has_opposite)(j)) STAGE(turn)(unit, RADIX - j, w, true);
        } else if (!IS_FIRST) {
            EACH(line, TOGETHER) unit[j * TOGETHER + line] = reduce(unit[j * TOGETHER + line]);
        }
    }
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, INVERSE_INWARD);
}

FN void STAGE(untwiddle)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(j, TWIDDLES) {
        if (j > 0 && j >= FIRST_TWIDDLED) {
            Factor w = KEEPS && CONJUGATE_INVERTS ? kept[j] : STAGE(twiddle)(tables, round, j);
            STAGE(turn)(unit, j, w, true);
            if (STAGE(has_opposite)(j)) STAGE(turn)(unit, RADIX - j, w, false);
        } else {
            EACH(line, TOGETHER) unit[j * TOGETHER + line] = reduce(unit[j * TOGETHER + line]);
        }
    }
    STAGE(rotate)(unit, RADIX - CENTRE);
}

FN void STAGE(outward)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, !INVERSE_INWARD);
    STAGE(untwiddle)(unit, tables, round, kept);
}

FN void STAGE(sweep)(Elem *v, Twiddles tables, bool inward) {
    EACH_ROUND(round, ROUNDS) {
        if (!STAGE(has_unit)(round)) continue;
        Elem unit[STAGE(values)];
        STAGE(take)(unit, v, round);
        if (inward) STAGE(inward)(unit, tables, round, 0);
        else STAGE(outward)(unit, tables, round, 0);
        STAGE(keep)(unit, v, round);
    }
}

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
