// Carrying a tile's words. A run is the RUN consecutive words that a tile holds of one row.
//
// A unit of the last stage has the runs of carry_last_radix rows. Buffers index rows by their place,
// m * carry_last_units + unit for the unit's m-th row, so that neighbouring work-items touch neighbouring entries.

#define RUN (2 * CARRY_LINES)
#define CARRY_TILES (LANE_COLUMNS / CARRY_LINES)
#define EACH_RUN(m) EACH(m, carry_last_radix)

typedef struct { Word words[carry_last_radix][RUN]; } Runs;

// A word's weight has two factors: the Row of its unit's first word, and the Column of its distance from that.
// A tile has a Column for each word of a unit, and for the word after each run.
#define TILE_COLUMNS (carry_last_radix * (RUN + 1))

typedef struct {
    Row row;
    NEAR const Column *columns;
} Weights;

FN Column column_at(Weights weights, int m, int j) {
#if LANES > 1
    return weights.columns[m * (RUN + 1) + j];
#else
    return column_from(((NEAR const int4 *)weights.columns)[m * (RUN + 1) + j]);  // in one access, not one a field
#endif
}

FN size_t place_of(uint unit, int m) { return (size_t)unit + m * carry_last_units; }

// Where word j of a run lies in a buffer of words that holds one tile in each slot.
FN size_t word_index(uint slot, int j, size_t place) { return slot * (RUN * ROWS) + place + j * ROWS; }

FN void carry_along(Runs *runs, Carry *outgoing, const Elem *u, Weights inverse, bool watch, Error *worst) {
    EACH_RUN(m) {
        Column column = column_at(inverse, m, 0);
        RunningCarry carry = no_carry(inverse.row, column);
        EACH(j, RUN) {
            Elem pair = u[m * CARRY_LINES + j / 2];
            Column next = column_at(inverse, m, j + 1);
            runs->words[m][j] = carry_word(j % 2 ? imaginary_part(pair) : real_part(pair), &carry, inverse.row, column,
                                           next, watch, worst);
            column = next;
        }
        outgoing[m] = CONVERT(CARRY_TYPE, carry_of(carry, inverse.row, column));
    }
}

// Subtracts 2^target.y from the word whose index, counted in single lanes, is target.x.
FN void subtract_bit(Runs *runs, uint2 target, Weights weights, uint tile, uint unit) {
    if (target.x / (RUN * ROWS * LANES) != tile) return;
    uint place = target.x / LANES % ROWS, run = place / carry_last_units, word = target.x / LANES / ROWS % RUN;
    union { Integer all; long lanes[LANES]; } bit;
    EACH(lane, LANES)
        bit.lanes[lane] = target.x % LANES == lane && place % carry_last_units == unit ? 1L << target.y : 0;
    Word amount = word_of(bit.all, weights.row, column_at(weights, run, word));
    EACH_RUN(m) EACH(j, RUN) runs->words[m][j] -= run * RUN + word == m * RUN + j ? amount : (Word)0;
}

FN void absorb_carries(Runs *runs, const Carry *incoming, Weights weights) {
    EACH_RUN(m)
        absorb(runs->words[m], CONVERT(long, incoming[m]), weights.row, column_at(weights, m, 0),
               column_at(weights, m, 1));
}

FN void weigh_line(Elem *u, const Runs *runs, int line, Weights forward) {
    EACH_RUN(m) {
        Scalar re = weigh(runs->words[m][2 * line], forward.row, column_at(forward, m, 2 * line));
        Scalar im = weigh(runs->words[m][2 * line + 1], forward.row, column_at(forward, m, 2 * line + 1));
        u[m * CARRY_LINES + line] = make_elem(re, im);
    }
}

FN void store_runs(global StoredWord *words, uint slot, const Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        Integer value = integer_of(runs->words[m][j], weights.row, column_at(weights, m, j));
        words[word_index(slot, j, place_of(unit, m))] = CONVERT(WORD_TYPE, value);
    }
}

FN void load_runs(global const StoredWord *words, uint slot, Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        Integer value = CONVERT(long, words[word_index(slot, j, place_of(unit, m))]);
        runs->words[m][j] = word_of(value, weights.row, column_at(weights, m, j));
    }
}
