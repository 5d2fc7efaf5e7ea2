// The square pass: transform along the rows, multiply point by point, and transform back.
//
// A tile is a row and the conjugate of its mirror row. Both take the same twiddles, so the two values that
// the transform of real words pairs up meet in one work-item.

typedef enum { SQUARE, PREPARE, MULTIPLY } Product;

typedef struct {
    global Elem *data;
    global const Root *roots_in, *roots_out;
    global const uint2 *row_pairs;  // the offsets of each tile's two rows, a pair for each lane
    global Elem *spectrum;          // the other factor: PREPARE writes it and MULTIPLY reads it
} SquareJob;

// A first-stage butterfly spans the columns. On a CPU it spans the lanes instead, and a transposition
// turns those into the rows of LANES tiles.
FN uint2 rows_of(SquareJob job, uint tile, int j) { return job.row_pairs[tile * LANES + j % LANES]; }

FN uint row_element(uint2 rows, uint unit, int j) {
    uint start = (unit % 2 ? rows.y : rows.x) + column_offset(unit / 2);
    return start + j / LANES * column_offset(square_first_units / 2);
}

#if AHEAD
FN local Elem *square_waiting(local Slice *shelf, int round, int j) {
    if (AHEAD == 2) return (local Elem *)shelf + square_first_position(round, j);
    return (local Elem *)(shelf + SQUARE_SHELF) + j * square_first_units + square_first_unit(round);
}
FN void fetch_rows(SquareJob job, local Slice *shelf, uint tile) {
    if (tile >= SQUARE_TILES) return;
    EACH(round, square_first_rounds) if (square_first_busy(round)) EACH(j, square_first_radix)
        copy_later(square_waiting(shelf, round, j), job.data + row_element(rows_of(job, tile, j), square_first_unit(round), j));
}
#endif

FN void load_rows(Elem *v, SquareJob job, local Slice *shelf, uint tile, Twiddles tables) {
#if AHEAD
    await_copies();
#endif
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_busy(round)) continue;
        uint unit = square_first_unit(round);
        Elem u[square_first_radix];
        Factor w[square_first_radix];
#if AHEAD
        EACH(j, square_first_radix) u[j] = *square_waiting(shelf, round, j);
#else
        EACH(j, square_first_radix) u[j] = load(job.data, row_element(rows_of(job, tile, j), unit, j));
#endif
#if FAR
        if (tile + FAR < SQUARE_TILES) EACH(j, square_first_radix) prefetch_far(job.data + row_element(rows_of(job, tile + FAR, j), unit, j));
#endif
        transpose(u);
        EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2);
        square_first_twiddles(w, tables, round);
        square_first_inward(u, w);
        square_first_keep(u, v, round);
    }
}

FN void store_rows(const Elem *v, SquareJob job, uint tile, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_busy(round)) continue;
        uint unit = square_first_unit(round);
        Elem u[square_first_radix];
        Factor w[square_first_radix];
        square_first_take(u, v, round);
        square_first_twiddles(w, tables, round);
        square_first_outward(u, w);
        EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2);
        transpose(u);
        EACH(j, square_first_radix) {
            uint2 rows = rows_of(job, tile, j);
            // A row that is its own mirror is written once.
            if (unit % 2 == 0 || rows.x != rows.y) store(job.data, row_element(rows, unit, j), u[j]);
        }
    }
}

// With Z and Z' a frequency and its conjugated mirror, r its root of unity, and D = Z - Z', the square of the
// real sequence has Z^2 - (1 + r) / 4 * D^2 there, and the same with Z' at the mirror.
FN void square_pair(Elem *pair, Elem mix) {
    Elem cross = mul(mix, as_factor(square(reduce(sub(pair[0], pair[1])))));
    EACH(line, 2) pair[line] = reduce(square_minus(pair[line], cross));
}

FN void multiply_pair(Elem *pair, const Elem *other, Elem mix) {
    Elem differences = mul(sub(pair[0], pair[1]), as_factor(reduce(sub(other[0], other[1]))));
    Elem cross = mul(mix, as_factor(differences));
    EACH(line, 2) pair[line] = reduce(sub(mul(pair[line], as_factor(other[line])), cross));
}

FN uint spectrum_element(uint tile, uint unit, int i) { return (tile * square_last_values + i) * square_last_units + unit; }

// `root` belongs to the unit's first frequency; the others follow at equal turns.
FN void multiply_points(Elem *u, Elem root, SquareJob job, uint tile, uint unit, Product product) {
    Elem mixes[square_last_radix];
    EACH(k, square_last_radix / 2) {
        mixes[k] = quarter(one());
        mixes[k + square_last_radix / 2] = quarter(root);
        butterfly(&mixes[k], &mixes[k + square_last_radix / 2], k, square_last_radix, SQUARE_LAST_ROOTS);
    }
    EACH(k, square_last_radix) {
        if (product == SQUARE) {
            square_pair(u + 2 * k, mixes[k]);
        } else {
            Elem other[2];
            EACH(line, 2) other[line] = load(job.spectrum, spectrum_element(tile, unit, 2 * k + line));
            multiply_pair(u + 2 * k, other, mixes[k]);
        }
    }
}

FN void square_tile(SquareJob job, local Slice *shelf, uint tile, Product product) {
    Twiddles in = twiddles_at(job.roots_in + AGAIN(tile), OWN_ROOTS, tile * SQUARE_OWN);
    Twiddles out = twiddles_at(job.roots_out + AGAIN(tile), OWN_ROOTS, tile * SQUARE_OWN);
    Elem v[SQUARE_HELD];
#if NEAR
    if (WORK_ITEM * 2 < SQUARE_OWN) prefetch_near(in.own + WORK_ITEM * 2);
#endif
    load_rows(v, job, shelf, tile, in);
#if AHEAD == 1
    fetch_rows(job, shelf, tile + SQUARE_GROUPS);
#endif
    square_first_descend(v, shelf, in);
    EACH_ROUND(round, square_last_rounds) {
        if (!square_last_busy(round)) continue;
        uint unit = square_last_unit(round);
        Elem u[square_last_values];
        Factor w[square_last_radix];
        square_last_take(u, v, round);
        square_last_twiddles(w, in, round);
        square_last_inward(u, w);
        EACH(i, square_last_values) u[i] = reduce(u[i]);
        if (product == PREPARE) {
            EACH(i, square_last_values) store(job.spectrum, spectrum_element(tile, unit, i), u[i]);
            continue;
        }
        multiply_points(u, as_elem(w[1]), job, tile, unit, product);
        if (!CONJUGATE_INVERTS) square_last_twiddles(w, out, round);
        square_last_outward(u, w);
        square_last_keep(u, v, round);
    }
    if (product == PREPARE) {
        sync_group();
#if AHEAD == 2
        fetch_rows(job, shelf, tile + SQUARE_GROUPS);
#endif
        return;
    }
    square_first_ascend(v, shelf, out);
#if AHEAD == 2
    fetch_rows(job, shelf, tile + SQUARE_GROUPS);
#endif
    store_rows(v, job, tile, out);
}

FN void square_tiles(SquareJob job, local Slice *shelf, Product product) {
    uint group = get_group_id(0);
#if AHEAD
    fetch_rows(job, shelf, group);
#endif
#if SQUARE_GROUPS == SQUARE_TILES
    square_tile(job, shelf, group, product);
#else
    _Pragma("nounroll") for (uint tile = group; tile < SQUARE_TILES; tile += SQUARE_GROUPS) square_tile(job, shelf, tile, product);
#endif
}

#define SQUARE_PARAMETERS \
    global Elem *data, global const Root *restrict roots_in, global const Root *restrict roots_out, \
    global const uint2 *restrict row_pairs, global Elem *spectrum
#define SQUARE_JOB ((SquareJob){data, roots_in, roots_out, row_pairs, spectrum})

KERNEL(SQUARE_GROUP) square_pass(SQUARE_PARAMETERS) {
    local Slice shelf[SQUARE_SHELF + SQUARE_WAITING] __attribute__((aligned(16)));
    square_tiles(SQUARE_JOB, shelf, SQUARE);
}

#if !LEAN
KERNEL(SQUARE_GROUP) prepare_pass(SQUARE_PARAMETERS) {
    local Slice shelf[SQUARE_SHELF + SQUARE_WAITING] __attribute__((aligned(16)));
    square_tiles(SQUARE_JOB, shelf, PREPARE);
}

KERNEL(SQUARE_GROUP) multiply_pass(SQUARE_PARAMETERS) {
    local Slice shelf[SQUARE_SHELF + SQUARE_WAITING] __attribute__((aligned(16)));
    square_tiles(SQUARE_JOB, shelf, MULTIPLY);
}
#endif
