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
};

FN uint STAGE(unit)(int round) { return WORK_ITEM + round * GROUP; }
FN bool STAGE(busy)(int round) { return (round + 1) * GROUP <= UNITS || STAGE(unit)(round) < UNITS; }

// Where value i of a unit lies in the tile. A gap after each BLOCK values keeps accesses on separate banks.
// The constant part is added last and cannot wrap, so that it folds into the instruction.
FN size_t STAGE(position)(uint unit, int i) {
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
    start += start / BLOCK * GAP;
    return i == 0 ? start : start + (mirror ? RADIX * stride : 0) + i * (mirror ? -stride : stride);
#else
    uint start = unit / SPAN * (SPAN * RADIX) + unit % SPAN;
    return (size_t)(start + start / BLOCK * GAP) + i * stride;
#endif
#endif
}

FN size_t STAGE(index)(int round, int i) { return LANES > 1 ? STAGE(position)(round, i) : round * STAGE(values) + i; }
FN void STAGE(take)(Elem *unit, const Elem *v, int round) {
    EACH(i, STAGE(values)) unit[i] = v[STAGE(index)(round, i)];
}
FN void STAGE(keep)(const Elem *unit, Elem *v, int round) {
    EACH(i, STAGE(values)) v[STAGE(index)(round, i)] = unit[i];
}

// A twiddle depends on the digits transformed so far, of which there are PREFIXES combinations, and perhaps
// on the tile. Where a table of all of them would rival the data, it is the product of two entries.
FN Factor STAGE(twiddle)(Twiddles tables, int round, int j) {
    size_t prefix = PREFIXES == 1 ? 0 : STAGE(unit)(round) / (UNITS / PREFIXES);
#if SHARED_AT >= 0 && OWN_AT >= 0
    return as_factor(mul(as_elem(spread(tables.shared[prefix + SHARED_AT + j * PREFIXES])), tables.own[OWN_AT + j]));
#elif OWN_AT >= 0
    return tables.own[prefix + OWN_AT + j * PREFIXES];
#else
    return spread(tables.shared[prefix + SHARED_AT + j * PREFIXES]);
#endif
}

// An inverse DFT is a forward one with its outputs reversed.
FN void STAGE(line_dft)(Elem *unit, int line, bool inverse) {
    Elem u[RADIX];
    EACH(j, RADIX) u[j] = unit[j * TOGETHER + line];
    JOIN(dft, RADIX)(u);
    EACH(k, RADIX) unit[k * TOGETHER + line] = u[inverse ? (RADIX - k) % RADIX : k];
}

// Each twiddle is read just before its use: read together, they would not fit in registers beside the values.
// A stage that KEEPS them leaves them in `kept`, for the way out.
FN void STAGE(inward)(Elem *unit, Twiddles tables, int round, Factor *kept) {
    EACH(j, RADIX) {
        Elem *values = unit + j * TOGETHER;
        if (j >= FIRST_TWIDDLED) {
            Factor w = STAGE(twiddle)(tables, round, j);
            if (KEEPS) kept[j] = w;
            EACH(line, TOGETHER) values[line] = mul(values[line], w);
        } else if (!IS_FIRST) {
            EACH(line, TOGETHER) values[line] = reduce(values[line]);
        }
    }
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, INVERSE_INWARD);
}

FN void STAGE(untwiddle)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(j, RADIX) {
        Elem *values = unit + j * TOGETHER;
        if (j > 0 && j >= FIRST_TWIDDLED) {
            Factor w = KEEPS && CONJUGATE_INVERTS ? kept[j] : STAGE(twiddle)(tables, round, j);
            EACH(line, TOGETHER) values[line] = mul_conjugate(values[line], w);
        } else {
            EACH(line, TOGETHER) values[line] = reduce(values[line]);
        }
    }
}

FN void STAGE(outward)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, !INVERSE_INWARD);
    STAGE(untwiddle)(unit, tables, round, kept);
}

FN void STAGE(sweep)(Elem *v, Twiddles tables, bool inward) {
    EACH_ROUND(round, ROUNDS) {
        if (!STAGE(busy)(round)) continue;
        Elem unit[STAGE(values)];
        STAGE(take)(unit, v, round);
        if (inward) STAGE(inward)(unit, tables, round, 0);
        else STAGE(outward)(unit, tables, round, 0);
        STAGE(keep)(unit, v, round);
    }
}

#if LANES == 1

// One turn's slices of this work-item's values, to or from their positions in local memory.
FN void STAGE(write)(const Elem *v, local Slice *shelf, int turn) {
    EACH(round, ROUNDS) {
        if (!STAGE(busy)(round)) continue;
        uint unit = opaque(STAGE(unit)(round));
        EACH(n, STAGE(values) * SLICES_A_TURN) {
            int i = n / SLICES_A_TURN, s = n % SLICES_A_TURN;
            shelf[s * POSITIONS + STAGE(position)(unit, i)] =
                slice_of(v[STAGE(index)(round, i)], turn * SLICES_A_TURN + s);
        }
    }
}

FN void STAGE(read)(Elem *v, local const Slice *shelf, int turn) {
    EACH(round, ROUNDS) {
        // An idle work-item takes zeros, so that the compiler need not preserve its stale values.
        Slice slices[STAGE(values) * SLICES_A_TURN];
        EACH(n, STAGE(values) * SLICES_A_TURN) slices[n] = 0;
        if (STAGE(busy)(round)) {
            uint unit = opaque(STAGE(unit)(round));
            EACH(n, STAGE(values) * SLICES_A_TURN) {
                slices[n] = shelf[n % SLICES_A_TURN * POSITIONS + STAGE(position)(unit, n / SLICES_A_TURN)];
            }
        }
        EACH(n, STAGE(values) * SLICES_A_TURN) {
            int index = STAGE(index)(round, n / SLICES_A_TURN);
            v[index] = with_slice(v[index], turn * SLICES_A_TURN + n % SLICES_A_TURN, slices[n]);
        }
    }
}

#endif

#if !IS_LAST

FN void STAGE(sync)(void) {
    if (WITHIN_WARP) sync_warp();
    else sync_group();
}

// A work-item first writes to the positions that it last read, so no barrier is needed before an exchange.
FN void STAGE(exchange)(Elem *v, local Slice *shelf, bool inward) {
#if LANES == 1
    EACH(turn, TURNS) {
        if (turn > 0) STAGE(sync)();
        if (inward) STAGE(write)(v, shelf, turn);
        else NEXT(write)(v, shelf, turn);
        STAGE(sync)();
        if (inward) NEXT(read)(v, shelf, turn);
        else STAGE(read)(v, shelf, turn);
    }
#endif
}

// From this stage's outputs to the last stage's inputs.
FN void STAGE(descend)(Elem *v, local Slice *shelf, Twiddles tables) {
    STAGE(exchange)(v, shelf, true);
#if !NEXT_IS_LAST
    NEXT(sweep)(v, tables, true);
    NEXT(descend)(v, shelf, tables);
#endif
}

// And back.
FN void STAGE(ascend)(Elem *v, local Slice *shelf, Twiddles tables) {
#if !NEXT_IS_LAST
    NEXT(ascend)(v, shelf, tables);
    NEXT(sweep)(v, tables, false);
#endif
    STAGE(exchange)(v, shelf, false);
}

#endif
