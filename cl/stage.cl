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
FN uint STAGE(position)(int round, int i) {
    uint unit = STAGE(unit)(round);
#if IS_LAST
    return unit * (BLOCK + GAP) + i;
#else
#if FOLDED
    // Neighbours in memory are a row and its mirror: see carry_pass.cl.
    uint slot = unit / LINES, rows = SPAN / LINES;
    uint row = slot % 2 == 0 ? slot / 2 : slot == 1 ? rows / 2 : rows - slot / 2;
    unit = row * LINES + unit % LINES;
#endif
    uint start = unit / SPAN * (SPAN * RADIX) + unit % SPAN;
    return start + start / BLOCK * GAP + i * (SPAN + SPAN / BLOCK * GAP);
#endif
}

FN uint STAGE(index)(int round, int i) { return LANES > 1 ? STAGE(position)(round, i) : round * STAGE(values) + i; }
FN void STAGE(take)(Elem *unit, const Elem *v, int round) { EACH(i, STAGE(values)) unit[i] = v[STAGE(index)(round, i)]; }
FN void STAGE(keep)(const Elem *unit, Elem *v, int round) { EACH(i, STAGE(values)) v[STAGE(index)(round, i)] = unit[i]; }

// A twiddle depends on the digits transformed so far, of which there are PREFIXES combinations, and perhaps
// on the tile. Where a table of all of them would rival the data, it is the product of two entries.
FN void STAGE(twiddles)(Factor *w, Twiddles tables, int round) {
    uint prefix = PREFIXES == 1 ? 0 : STAGE(unit)(round) / (UNITS / PREFIXES);
    EACH(j, RADIX) {
        if (j < FIRST_TWIDDLED) continue;
#if SHARED_AT >= 0 && OWN_AT >= 0
        w[j] = as_factor(mul(as_elem(spread((tables.shared + prefix)[SHARED_AT + j * PREFIXES])), tables.own[OWN_AT + j]));
#elif OWN_AT >= 0
        w[j] = (tables.own + prefix)[OWN_AT + j * PREFIXES];
#elif SHARED_AT >= 0
        w[j] = spread((tables.shared + prefix)[SHARED_AT + j * PREFIXES]);
#endif
    }
}

// An inverse DFT is a forward one with its outputs reversed.
FN int STAGE(output)(int k, bool inverse) { return inverse ? (RADIX - k) % RADIX : k; }

FN void STAGE(inward)(Elem *unit, const Factor *w) {
    EACH(line, TOGETHER) {
        Elem u[RADIX];
        EACH(j, RADIX) {
            Elem value = unit[j * TOGETHER + line];
            u[j] = j >= FIRST_TWIDDLED ? mul(value, w[j]) : IS_FIRST ? value : reduce(value);
        }
        JOIN(dft, RADIX)(u);
        EACH(k, RADIX) unit[k * TOGETHER + line] = u[STAGE(output)(k, INVERSE_INWARD)];
    }
}

FN void STAGE(outward)(Elem *unit, const Factor *w) {
    EACH(line, TOGETHER) {
        Elem u[RADIX];
        EACH(k, RADIX) u[k] = unit[k * TOGETHER + line];
        JOIN(dft, RADIX)(u);
        EACH(j, RADIX) {
            Elem value = u[STAGE(output)(j, !INVERSE_INWARD)];
            unit[j * TOGETHER + line] = j > 0 && j >= FIRST_TWIDDLED ? mul_conjugate(value, w[j]) : reduce(value);
        }
    }
}

FN void STAGE(sweep)(Elem *v, Twiddles tables, bool inward) {
    EACH_ROUND(round, ROUNDS) {
        if (!STAGE(busy)(round)) continue;
        Elem unit[STAGE(values)];
        Factor w[RADIX];
        STAGE(twiddles)(w, tables, round);
        STAGE(take)(unit, v, round);
        if (inward) STAGE(inward)(unit, w);
        else STAGE(outward)(unit, w);
        STAGE(keep)(unit, v, round);
    }
}

// Writes one turn's slices of this work-item's values to their positions, or reads them from there.
FN void STAGE(move)(Elem *v, local Slice *shelf, int turn, bool write) {
#if LANES == 1
    EACH(round, ROUNDS) {
        // An idle work-item "reads" zeros, so that the compiler need not preserve its stale values.
        bool busy = STAGE(busy)(round);
        if (busy) {
            EACH(i, STAGE(values)) EACH(s, SLICES_A_TURN) {
                local Slice *place = shelf + s * POSITIONS + STAGE(position)(round, i);
                Elem *value = &v[STAGE(index)(round, i)];
                if (write) *place = slice_of(*value, turn * SLICES_A_TURN + s);
                else *value = with_slice(*value, turn * SLICES_A_TURN + s, *place);
            }
        } else if (!write) {
            EACH(i, STAGE(values)) EACH(s, SLICES_A_TURN) {
                Elem *value = &v[STAGE(index)(round, i)];
                *value = with_slice(*value, turn * SLICES_A_TURN + s, (Slice)0);
            }
        }
    }
#endif
}

#if !IS_LAST

FN void STAGE(sync)(void) {
    if (WITHIN_WARP) sync_warp();
    else sync_group();
}

// A work-item first writes to the positions that it last read, so no barrier is needed before an exchange.
FN void STAGE(exchange)(Elem *v, local Slice *shelf, bool inward) {
    EACH(turn, TURNS) {
        if (turn > 0) STAGE(sync)();
        if (inward) STAGE(move)(v, shelf, turn, true);
        else NEXT(move)(v, shelf, turn, true);
        STAGE(sync)();
        if (inward) NEXT(move)(v, shelf, turn, false);
        else STAGE(move)(v, shelf, turn, false);
    }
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
