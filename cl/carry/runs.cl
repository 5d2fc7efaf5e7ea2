// Carrying a tile's words. A run is the RUN consecutive words that a tile holds of one row.
//
// A unit of the last stage has the runs of carry_last_radix rows. Buffers index rows by their place,
// m * carry_last_units + unit for the unit's m-th row, so that neighbouring work-items touch neighbouring entries.

#define RUN (2 * CARRY_LINES)
#define CARRY_TILES (LANE_COLUMNS / CARRY_LINES)
#define EACH_RUN(m) EACH(m, carry_last_radix)

typedef struct { Word words[carry_last_radix][RUN]; } Runs;

// A word's weight has two factors: the RowWeights of its unit's first word, and the ColumnWeights of its distance
// from that. The second are for each word of a unit, and for the word after each run.
typedef struct { ColumnWeights of[carry_last_radix][RUN + 1]; } ColumnTable;

typedef struct {
    RowWeights row;
    UNIFORM ColumnTable *columns;
} Weights;

FN ColumnWeights column_at(Weights weights, int m, int j) { return weights.columns->of[m][j]; }

// Otherwise the compiler works out every word's share once for several uses, and spills it.
FN Weights afresh(Weights weights) {
    weights.row.fraction = opaque(weights.row.fraction);
    return weights;
}

FN RowWeights row_at(global const RowWeights *rows, size_t index) {
    // In the widest accesses, not one a field.
    union { int4 quarters[sizeof(RowWeights) / 16]; RowWeights row; } entry;
    if (LANES > 1) return rows[index];
    EACH(i, (int)sizeof(RowWeights) / 16) entry.quarters[i] = ((global const int4 *)(rows + index))[i];
    return entry.row;
}

// The table has an entry for each unit of the first tile, and then one for each tile's distance from that.
FN RowWeights unit_row(global const RowWeights *rows, uint unit) { return row_at(rows, unit); }
FN RowWeights tile_row(global const RowWeights *rows, uint tile) {
    return row_at(rows, (size_t)tile + carry_last_units);
}

FN RowWeights row_sum(RowWeights a, RowWeights b) {
    WIDE(int) sum = a.fraction + b.fraction, wholes = sum >= (int)WORDS ? (WIDE(int))1 : (WIDE(int))0;
    return joined(a, b, wholes, sum - wholes * (int)WORDS);
}

FN size_t place_of(uint unit, int m) { return (size_t)unit + m * carry_last_units; }

// Where word j of a run lies in a buffer of words that holds one tile for each stretch.
FN size_t word_index(uint stretch, int j, size_t place) { return stretch * (RUN * ROWS) + place + j * ROWS; }

// `carries` holds what enters each run, and then what leaves it.
FN void carry_along(Runs *runs, Carry *carries, const Elem *u, Weights weights, int multiplier, bool watch,
                    Error *worst) {
    EACH_RUN(m) {
        ColumnWeights column = column_at(weights, m, 0);
        RunningCarry carry = running(CONVERT(long, carries[m]), weights.row, column);
        EACH(j, RUN) {
            Elem pair = u[m * CARRY_LINES + j / 2];
            ColumnWeights next = column_at(weights, m, j + 1);
            runs->words[m][j] = carry_word(j % 2 ? imaginary_part(pair) : real_part(pair), &carry, weights.row, column,
                                           next, multiplier, watch, worst);
            column = next;
        }
        Integer leaving = carry_of(carry, weights.row, column);
        carries[m] = CONVERT(CARRY_TYPE, leaving);
        // A number with regular digits can overflow a narrow carry, and yet round well.
        if (watch && NARROW_CARRIES) *worst = CONVERT(uint, (leaving + (1L << 31)) >> 32) != 0 ? UINT_MAX : *worst;
        if (watch) complete_iteration(m, worst, &weights.row.fraction);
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

// It begins the line's DFT too, whose radix is a power of two; see fft/dft/whole.cl.
FN void weigh_line(Elem *u, const Runs *runs, int line, Weights weights) {
    EACH(m, carry_last_radix / 2) {
        int other = m + carry_last_radix / 2;
        Scalar sums[2], differences[2];
        EACH(part, 2) {
            int j = 2 * line + part;
            sums[part] = weigh(runs->words[m][j], weights.row, column_at(weights, m, j));
            weigh_butterfly(&sums[part], &differences[part], runs->words[other][j], weights.row,
                            column_at(weights, other, j));
        }
        u[m * CARRY_LINES + line] = make_elem(sums[0], sums[1]);
        u[other * CARRY_LINES + line] = make_elem(differences[0], differences[1]);
    }
}

// Where one tile's words are kept: as integers in a buffer of words, or stashed in local memory.
typedef struct {
    global StoredWord *words;
    local StoredWord *stash;
    bool is_stashed;
} Aside;

FN void store_runs(Aside aside, const Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        Word word = runs->words[m][j];
        size_t index = word_index(0, j, place_of(unit, m));
        if (aside.is_stashed) aside.stash[index] = stashed(word);
        else aside.words[index] = CONVERT(WORD_TYPE, integer_of(word, weights.row, column_at(weights, m, j)));
    }
}

FN void load_runs(Aside aside, Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        size_t index = word_index(0, j, place_of(unit, m));
        if (aside.is_stashed) runs->words[m][j] = unstashed(aside.stash[index]);
        else runs->words[m][j] = word_of(CONVERT(long, aside.words[index]), weights.row, column_at(weights, m, j));
    }
}
