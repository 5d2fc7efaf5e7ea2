// Carrying a tile's words. A run is the RUN consecutive words that a tile holds of one row.
//
// A work-item has the runs of carry_last_radix rows. Tables and buffers index rows by their place,
// m * carry_last_units + unit for the work-item's m-th row, so that neighbouring work-items touch neighbouring entries.

#define RUN (2 * CARRY_LINES)
#define CARRY_TILES (LANE_COLUMNS / CARRY_LINES)
#define EACH_RUN(m) EACH(m, carry_last_radix)

typedef struct { Word words[carry_last_radix][RUN]; } Runs;

// One direction's weights, from a tile's first column on.
typedef struct {
    global const Row *rows;
    global const Column *columns;
} Weights;

FN size_t place_of(uint unit, int m) { return (size_t)unit + m * carry_last_units; }

// In one access each, rather than one for each field.
FN Row row_at(Weights weights, uint unit, int m) {
    return row_from(((global const int4 *)weights.rows)[place_of(unit, m)]);
}

FN void read_columns(Column *columns, Weights weights) {
#if LANES > 1
    EACH(j, RUN + 1) columns[j] = weights.columns[j];
#else
    EACH(j, RUN + 1) columns[j] = column_from(((global const int4 *)weights.columns)[j]);
#endif
}

// Where word j of a run lies in a buffer of words that holds one tile in each slot.
FN size_t word_index(uint slot, int j, size_t place) { return slot * (RUN * ROWS) + place + j * ROWS; }

FN void carry_along(Runs *runs, Carry *outgoing, const Elem *u, Weights inverse, uint unit, bool watch, Error *worst) {
    Column columns[RUN + 1];
    read_columns(columns, inverse);
    EACH_RUN(m) {
        Row row = row_at(inverse, unit, m);
        RunningCarry carry = no_carry(row, columns[0]);
        EACH(j, RUN) {
            Elem pair = u[m * CARRY_LINES + j / 2];
            Scalar value = j % 2 ? imaginary_part(pair) : real_part(pair);
            runs->words[m][j] = carry_word(value, &carry, row, columns[j], columns[j + 1], watch, worst);
        }
        outgoing[m] = CONVERT(CARRY_TYPE, carry_of(carry, row, columns[RUN]));
    }
}

// Subtracts 2^target.y from the word whose index, counted in single lanes, is target.x.
FN void subtract_bit(Runs *runs, uint2 target, Weights weights, uint tile, uint unit) {
    if (target.x / (RUN * ROWS * LANES) != tile) return;
    union { Integer all; long lanes[LANES]; } amount;
    EACH(lane, LANES) amount.lanes[lane] = target.x % LANES == lane ? 1L << target.y : 0;
    EACH_RUN(m) EACH(j, RUN) {
        size_t place = place_of(unit, m);
        if (word_index(tile, j, place) == target.x / LANES) {
            runs->words[m][j] -= word_of(amount.all, weights.rows[place], weights.columns[j]);
        }
    }
}

FN void weigh_runs(Elem *u, Runs *runs, const Carry *incoming, Weights forward, uint unit) {
    Column columns[RUN + 1];
    read_columns(columns, forward);
    EACH_RUN(m) {
        Row row = row_at(forward, unit, m);
        Word *words = runs->words[m];
        absorb(words, CONVERT(long, incoming[m]), row, columns[0], columns[1]);
        EACH(line, CARRY_LINES) {
            Scalar re = weigh(words[2 * line], row, columns[2 * line]);
            Scalar im = weigh(words[2 * line + 1], row, columns[2 * line + 1]);
            u[m * CARRY_LINES + line] = make_elem(re, im);
        }
    }
}

FN void store_runs(global StoredWord *words, uint slot, const Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        size_t place = place_of(unit, m);
        Integer value = integer_of(runs->words[m][j], weights.rows[place], weights.columns[j]);
        words[word_index(slot, j, place)] = CONVERT(WORD_TYPE, value);
    }
}

FN void load_runs(global const StoredWord *words, uint slot, Runs *runs, Weights weights, uint unit) {
    EACH_RUN(m) EACH(j, RUN) {
        size_t place = place_of(unit, m);
        runs->words[m][j] = word_of(CONVERT(long, words[word_index(slot, j, place)]), weights.rows[place], weights.columns[j]);
    }
}

// A buffer of carries holds what leaves each of `slots` stretches of columns. This is the index, in single
// lanes, of what enters one: from the stretch before it, or else the lane before, or else the row before.
FN uint carry_source(uint slot, uint slots, uint place, uint lane, global const uint *previous_places) {
    if (slot > 0) return ((slot - 1) * ROWS + place) * LANES + lane;
    if (lane > 0) return ((slots - 1) * ROWS + place) * LANES + lane - 1;
    return ((slots - 1) * ROWS + previous_places[place]) * LANES + LANES - 1;
}

FN void read_carries(Carry *incoming, global const Carry *carries, uint slot, uint slots, uint unit, global const uint *previous_places) {
    EACH_RUN(m) {
        union { Carry all; CARRY_TYPE lanes[LANES]; } carry;
        EACH(lane, LANES) {
            carry.lanes[lane] = ((global const CARRY_TYPE *)carries)[carry_source(slot, slots, place_of(unit, m), lane, previous_places)];
        }
        incoming[m] = carry.all;
    }
}

FN void write_carries(global Carry *carries, uint slot, const Carry *outgoing, uint unit) {
    EACH_RUN(m) carries[slot * ROWS + place_of(unit, m)] = outgoing[m];
}

#if WAITS
// Within one launch the buffer is a set of mailboxes, which their readers leave empty.
#define EMPTY ((Carry)((ulong)1 << (8 * sizeof(Carry) - 1)))

FN void post_carries(global Carry *boxes, uint slot, const Carry *outgoing, uint unit) {
    // Corrupt data must not look like an empty box, or the neighbour would wait for ever.
    EACH_RUN(m) post(boxes + slot * ROWS + place_of(unit, m), max(outgoing[m], EMPTY + 1));
}

FN void await_boxes(Carry *incoming, global Carry *boxes, uint unit, global const uint *previous_places, bool row_before) {
    size_t places[carry_last_radix];
    EACH_RUN(m) places[m] = row_before ? previous_places[place_of(unit, m)] : place_of(unit, m);
    Carry least;
    do {
        least = 0;
        EACH_RUN(m) {
            incoming[m] = peek(boxes + places[m]);
            least = min(least, incoming[m]);
        }
    } while (least == EMPTY);
    EACH_RUN(m) post(boxes + places[m], EMPTY);
}

FN void await_carries(Carry *incoming, global Carry *boxes, uint slot, uint slots, uint unit, global const uint *previous_places) {
    // Only the first slot needs the table; two copies leave the others with constant offsets.
    if (slot == 0) await_boxes(incoming, boxes + (slots - 1) * ROWS, unit, previous_places, true);
    else await_boxes(incoming, boxes + (slot - 1) * ROWS, unit, previous_places, false);
}
#endif
