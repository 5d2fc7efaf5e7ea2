// Template: one stage of a tile's transform, in both directions. carry_last_take is STAGE(take), and so on.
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
    STAGE(preloads) = PRELOADS,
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

// The place of the frequency before that of `place`, which is output * units + unit in the last stage.
// A frequency's digits are the stages' outputs, least first; the earlier stages' have wrapped already.
FN uint STAGE(previous)(uint place) {
    const uint stride = IS_LAST ? UNITS : SPAN / BLOCK;
    if (place / stride % RADIX > 0) return place - stride;
    place += (RADIX - 1) * stride;
#if !IS_LAST
    place = NEXT(previous)(place);
#endif
    return place;
}

// A twiddle depends on the digits transformed so far, of which there are PREFIXES combinations, and perhaps
// on the tile.
FN size_t STAGE(prefix)(uint unit) { return PREFIXES == 1 ? 0 : unit / (UNITS / PREFIXES); }

FN Factor STAGE(shared_entry)(global const Root *shared, uint unit, int j) {
    return spread(shared[STAGE(prefix)(unit) + SHARED_AT + j * PREFIXES]);
}

// Read where it is used, an entry in global memory would queue behind the data.
FN void STAGE(preload)(Factor *preloaded, RootTables roots) {
    uint unit = STAGE(table_unit)(0);
    if (PRELOADS && SHARED_AT >= 0) EACH(j, TWIDDLES) {
        if (j >= FIRST_TWIDDLED) preloaded[j] = STAGE(shared_entry)(roots.in, unit, j);
    }
}

// Where a table for each tile would rival the data, a twiddle is the product of two entries.
FN Factor STAGE(root)(Twiddles tables, int round, int j) {
    uint unit = STAGE(unit)(round);
    if (SHARED_AT < 0) return tables.own[STAGE(prefix)(unit) + OWN_AT + j * PREFIXES];
    Factor shared = PRELOADS ? tables.preloaded[j] : STAGE(shared_entry)(tables.shared, unit, j);
    return OWN_AT < 0 ? shared : as_factor(mul(as_elem(shared), tables.own[OWN_AT + j]));
}

FN Factor STAGE(twiddle)(Twiddles tables, int round, int j, bool inward) {
    Factor w = STAGE(root)(tables, round, j);
    return WEIGHS ? factor_with_row_weight(w, tables.row, inward) : w;
}

// An inverse DFT is a forward one with its outputs reversed. One that is `begun` has its first sums and differences.
FN void STAGE(line_dft)(Elem *unit, int line, bool inverse, bool begun) {
    Elem u[RADIX];
    EACH(j, RADIX) u[j] = unit[j * TOGETHER + line];
    if (begun) JOIN(finish_dft, RADIX)(u, true);
    else JOIN(dft, RADIX)(u);
    EACH(k, RADIX) unit[k * TOGETHER + line] = u[inverse ? (RADIX - k) % RADIX : k];
}

// Where the upper digits count as negative, such an input j takes the conjugate of input RADIX - j's twiddle.
FN bool STAGE(is_negative)(int j) { return j >= TWIDDLES; }

FN void STAGE(apply)(Elem *unit, int j, Factor w, bool conjugate) {
    Elem *values = unit + j * TOGETHER;
    EACH(line, TOGETHER) values[line] = conjugate ? mul_conjugate(values[line], w) : mul(values[line], w);
}

// For an input that has no twiddle.
FN void STAGE(let_by)(Elem *unit, int j, Twiddles tables, bool inward) {
    Elem *values = unit + j * TOGETHER;
    EACH(line, TOGETHER) values[line] = reduce(values[line]);
    if (WEIGHS) EACH(line, TOGETHER) values[line] = with_row_weight(values[line], tables.row, inward);
}

// Input j is the digit j - CENTRE, whereas the DFT wants digit 0 first.
FN void STAGE(rotate)(Elem *unit, int inputs) {
    Elem before[STAGE(values)];
    EACH(i, STAGE(values)) before[i] = unit[i];
    EACH(i, STAGE(values)) unit[i] = before[(i + inputs * TOGETHER) % STAGE(values)];
}

// Twiddles input j. If the DFT pairs it with a minuend, which comes first, their sum and difference are fused in.
// A stage that KEEPS its twiddles leaves them in `kept`, for the way out.
FN void STAGE(admit)(Elem *unit, int j, Twiddles tables, int round, Factor *kept) {
    bool negative = STAGE(is_negative)(j);
    int minuend = JOIN(minuend, RADIX)(j);
    Factor w = STAGE(twiddle)(tables, round, negative ? RADIX - j : j, true);
    if (KEEPS && !negative) kept[j] = w;
    if (minuend == j) STAGE(apply)(unit, j, w, negative);
    else EACH(line, TOGETHER) mul_butterfly(unit + minuend * TOGETHER + line, unit + j * TOGETHER + line, w, negative);
}

// Each twiddle is read just before its use: read together, they would not fit in registers beside the values.
FN void STAGE(inward)(Elem *unit, Twiddles tables, int round, Factor *kept) {
    const bool twiddled = FIRST_TWIDDLED < RADIX;
    STAGE(rotate)(unit, CENTRE);
    if (twiddled) EACH(j, RADIX) {
        if (JOIN(minuend, RADIX)(j) != j) continue;
        if (j >= FIRST_TWIDDLED) STAGE(admit)(unit, j, tables, round, kept);
        else if (!IS_FIRST) STAGE(let_by)(unit, j, tables, true);
        EACH(i, RADIX) if (i != j && JOIN(minuend, RADIX)(i) == j) STAGE(admit)(unit, i, tables, round, kept);
    }
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, INVERSE_INWARD, twiddled);
}

FN void STAGE(untwiddle)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(j, TWIDDLES) {
        if (j > 0 && j >= FIRST_TWIDDLED) {
            Factor w = KEEPS && CONJUGATE_INVERTS ? kept[j] : STAGE(twiddle)(tables, round, j, false);
            STAGE(apply)(unit, j, w, true);
            if (STAGE(is_negative)(RADIX - j)) STAGE(apply)(unit, RADIX - j, w, false);
        } else {
            STAGE(let_by)(unit, j, tables, false);
        }
    }
    STAGE(rotate)(unit, RADIX - CENTRE);
}

FN void STAGE(outward)(Elem *unit, Twiddles tables, int round, const Factor *kept) {
    EACH(line, TOGETHER) STAGE(line_dft)(unit, line, !INVERSE_INWARD, false);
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
