// The square pass: transform along the rows, multiply point by point, and transform back.
//
// A tile is a row and the conjugate of its mirror row. Both take the same twiddles, so the two values that
// the transform of real words pairs up meet in one work-item.

typedef enum { SQUARE, PREPARE, MULTIPLY } Mode;

typedef struct {
    global Elem *data;
    RootTables roots;
    global Elem *spectrum;  // the other factor: PREPARE writes it and MULTIPLY reads it
} SquareJob;

// A first-stage butterfly spans the columns. On a CPU it spans the lanes instead, and a transposition
// turns those into the rows of LANES tiles.
FN size_t row_element(uint2 rows, uint unit, int j) {
    size_t start = (unit % 2 ? rows.y : rows.x) + column_offset(unit / 2);
    return start + j / LANES * column_offset(square_first_units / 2);
}

FN void read_rows(Elem *u, SquareJob job, const uint2 *pairs, int round) {
    uint unit = opaque(square_first_unit(round));
    EACH(lane, LANES) {
        uint2 rows = pairs[lane];
        EACH(i, square_first_radix / LANES) u[i * LANES + lane] = load(job.data, row_element(rows, unit, i * LANES));
    }
    transpose(u);
    EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2);
}

// Returns the tile's twiddles, and leaves the first stage's outputs in v.
FN TwoWays load_rows(Elem *v, SquareJob job, Workspace space, uint tile, const uint2 *pairs) {
    EACH_ROUND(round, square_first_rounds) {
        Elem u[square_first_radix];
        EACH(j, square_first_radix) u[j] = one();
        if (square_first_busy(round)) read_rows(u, job, pairs, round);
        square_first_keep(u, v, round);
    }
    TwoWays tables = fetch_twiddles(job.roots, SQUARE_ROOTS, tile * SQUARE_OWN, SQUARE_OWN, space.near, SQUARE_GROUP);
    sync_twiddles();
    square_first_sweep(v, tables.in, true);
    return tables;
}

FN void store_rows(const Elem *v, SquareJob job, const uint2 *pairs, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_busy(round)) continue;
        uint unit = opaque(square_first_unit(round));
        Elem u[square_first_radix];
        square_first_take(u, v, round);
        square_first_outward(u, tables, round, 0);
        EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2);
        transpose(u);
        EACH(lane, LANES) {
            uint2 rows = pairs[lane];
            // A row that is its own mirror is written once. One test, so that a warp does not split.
            if (opaque(unit % 2 == 0 ? 1 : rows.x ^ rows.y) == 0) continue;
            EACH(i, square_first_radix / LANES)
                store(job.data, row_element(rows, unit, i * LANES), u[i * LANES + lane]);
        }
    }
}

// With Z and Z' a frequency and its conjugated mirror, r its root of unity, and D = Z - Z', the square of the
// real sequence has Z^2 - (1 + r) / 4 * D^2 there, and the same with Z' at the mirror.
FN void square_pair(Elem *pair, Elem mix) {
    Elem cross = product(mix, square(reduce(sub(pair[0], pair[1]))));
    EACH(line, 2) pair[line] = square_minus(pair[line], cross);
}

FN void multiply_pair(Elem *pair, const Elem *other, Elem mix) {
    Elem differences = product(sub(pair[0], pair[1]), reduce(sub(other[0], other[1])));
    Elem cross = product(mix, differences);
    EACH(line, 2) pair[line] = reduce(sub(product(pair[line], other[line]), cross));
}

FN size_t spectrum_element(uint tile, uint unit, int i) {
    return (size_t)(tile * square_last_values * square_last_units + unit) + i * square_last_units;
}

// `root` belongs to the unit's first frequency; the others follow at equal turns.
FN void multiply_points(Elem *u, Elem root, SquareJob job, uint tile, uint unit, Mode mode) {
    Elem mixes[square_last_radix];
    EACH(k, square_last_radix / 2) {
        mixes[k] = quarter(one());
        mixes[k + square_last_radix / 2] = quarter(root);
        butterfly(&mixes[k], &mixes[k + square_last_radix / 2], k, square_last_radix, SQUARE_LAST_ROOTS);
    }
    EACH(k, square_last_radix) {
        Elem mix = square_last_radix > 4 ? reduce(mixes[k]) : mixes[k];
        if (mode == SQUARE) {
            square_pair(u + 2 * k, mix);
        } else {
            Elem other[2];
            EACH(line, 2) other[line] = load(job.spectrum, spectrum_element(tile, unit, 2 * k + line));
            multiply_pair(u + 2 * k, other, mix);
        }
    }
}

// `pairs` holds the offsets of the tile's two rows, for each lane.
FN void square_tile(SquareJob job, Workspace space, uint tile, const uint2 *pairs, Mode mode) {
    local Slice *shelf = space.shelf;
    Elem v[SQUARE_HELD];
    TwoWays tables = load_rows(v, job, space, tile, pairs);
    Twiddles in = tables.in, out = tables.out;
    square_first_descend(v, shelf, in);
    EACH_ROUND(round, square_last_rounds) {
        if (!square_last_busy(round)) continue;
        uint unit = square_last_unit(round);
        Elem u[square_last_values];
        Factor w[square_last_radix];
        square_last_take(u, v, round);
        square_last_inward(u, in, round, w);
        EACH(i, square_last_values) u[i] = reduce(u[i]);
        if (mode == PREPARE) {
            EACH(i, square_last_values) store(job.spectrum, spectrum_element(tile, unit, i), u[i]);
            continue;
        }
        multiply_points(u, as_elem(w[1]), job, tile, unit, mode);
        square_last_outward(u, out, round, w);
        square_last_keep(u, v, round);
    }
    if (mode == PREPARE) return;
    square_first_ascend(v, shelf, out);
    store_rows(v, job, pairs, out);
}

FN void square_own_tile(SquareJob job, Workspace space, global const uint2 *row_pairs, Mode mode) {
    uint2 pairs[LANES];
    EACH(lane, LANES) pairs[lane] = row_pairs[get_group_id(0) * LANES + lane];
    square_tile(job, space, get_group_id(0), pairs, mode);
}

#define SQUARE_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, \
    global const uint2 *restrict row_pairs, global Elem *spectrum
#define SQUARE_JOB ((SquareJob){data, {roots_in, roots_out}, spectrum})

KERNEL(SQUARE_GROUP) square_pass(SQUARE_PARAMETERS) {
    WORKSPACE(space, SQUARE_SHELF, SQUARE_NEAR);
    square_own_tile(SQUARE_JOB, space, row_pairs, SQUARE);
}

KERNEL(SQUARE_GROUP) prepare_pass(SQUARE_PARAMETERS) {
    WORKSPACE(space, SQUARE_SHELF, SQUARE_NEAR);
    square_own_tile(SQUARE_JOB, space, row_pairs, PREPARE);
}

KERNEL(SQUARE_GROUP) multiply_pass(SQUARE_PARAMETERS) {
    WORKSPACE(space, SQUARE_SHELF, SQUARE_NEAR);
    square_own_tile(SQUARE_JOB, space, row_pairs, MULTIPLY);
}
