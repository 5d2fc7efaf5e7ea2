// The square pass: transform along the rows, multiply point by point, and transform back.
//
// A tile is a row and the conjugate of its mirror row. Both take the same twiddles, so the two values that
// the transform of real words pairs up meet in one work-item.

typedef enum { SQUARE, PREPARE, MULTIPLY } Mode;

// A group takes every SQUARE_GROUPS-th tile. If it has several, or comes back to one, it SETTLES: it first reads
// into local memory what they cannot start without.
#define SETTLES (SQUARE_WALK > 1 || RESIDENT)

typedef struct {
    global Elem *data;
    RootTables roots;
    global const uint2 *row_pairs;  // the offsets of each tile's two rows, for each lane
    global Elem *spectrum;          // the other factor: PREPARE writes it and MULTIPLY reads it
} SquareJob;

typedef struct {
    Workspace work;
    local Factor *near;
    local uint2 *row_pairs;
} SquareSpace;

#define SQUARE_SPACE(name, shelf) \
    local Factor name##_near[SQUARE_WALK * SQUARE_NEAR]; \
    local uint2 name##_row_pairs[SQUARE_WALK]; \
    SquareSpace name = {{shelf, 0}, name##_near, name##_row_pairs}

FN uint tile_at(uint step) { return get_group_id(0) + step * SQUARE_GROUPS; }

FN OwnTwiddles square_twiddles(SquareJob job, SquareSpace space, uint step) {
    local Factor *near = space.near + step * SQUARE_NEAR;
    return (OwnTwiddles){job.roots, SQUARE_ROOTS, tile_at(step) * SQUARE_OWN, SQUARE_OWN, near};
}

FN void settle(SquareJob job, SquareSpace space) {
    EACH(step, SQUARE_WALK) {
        if (tile_at(step) >= SQUARE_TILES) continue;
        fetch_twiddles(square_twiddles(job, space, step), SQUARE_GROUP);
        if (WORK_ITEM == 0) space.row_pairs[step] = job.row_pairs[tile_at(step)];
    }
    sync_group();
}

// A first-stage butterfly spans the columns. On a CPU it spans the lanes instead, and a transposition
// turns those into the rows of LANES tiles.
#define ROW_STRIDE column_offset(square_first_units / 2)

FN size_t row_element(uint2 rows, uint unit, int j) {
    size_t start = (unit % 2 ? rows.y : rows.x) + column_offset(unit / 2);
    return start + j / LANES * ROW_STRIDE;
}

// A row that is its own mirror is written once. One test, so that a warp does not split.
FN bool is_written(uint2 rows, uint unit) { return opaque(unit % 2 == 0 ? 1 : rows.x ^ rows.y) != 0; }

FN void load_rows(Elem *v, SquareJob job, const uint2 *pairs, const Relay *relay) {
    EACH_ROUND(round, square_first_rounds) {
        uint unit = opaque(square_first_unit(round));
        Elem u[square_first_radix];
        EACH(j, square_first_radix) u[j] = one();
        if (relayed(relay)) take_over(u, relay, square_first_radix);
        else if (square_first_busy(round)) EACH(lane, LANES) {
            uint2 rows = pairs[lane];
            EACH(i, square_first_radix / LANES)
                u[i * LANES + lane] = load(job.data, row_element(rows, unit, i * LANES));
        }
        transpose(u);
        EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2);
        square_first_keep(u, v, round);
    }
}

FN void store_rows(const Elem *v, SquareJob job, const uint2 *pairs, Twiddles tables, Relay *relay) {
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
            if (relayed(relay))
                hand_over(relay, u, square_first_radix, job.data + row_element(rows, unit, 0), is_written(rows, unit));
            else if (is_written(rows, unit)) EACH(i, square_first_radix / LANES)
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

// `held` has room for the last stage's shared twiddles; a relay's group has read them already.
FN void square_tile(SquareJob job, SquareSpace space, uint step, Factor *held, Mode mode) {
    Relay *relay = space.work.relay;
    uint tile = tile_at(step);
    uint2 pairs[LANES];
    EACH(lane, LANES) pairs[lane] = SETTLES ? space.row_pairs[step] : job.row_pairs[tile * LANES + lane];
    if (!SQUARE_RELAYS) square_last_hold(held, job.roots);
    Elem v[SQUARE_HELD];
    load_rows(v, job, pairs, relay);
    run_leg(relay);
    if (!SETTLES && NEAR_TABLES) {
        fetch_twiddles(square_twiddles(job, space, step), SQUARE_GROUP);
        sync_group();
    }
    TwoWays tables = tables_of(square_twiddles(job, space, step));
    Twiddles in = tables.in, out = tables.out;
    in.held = held;
    square_first_sweep(v, in, true);
    square_first_descend(v, space.work, in);
    EACH_ROUND(round, square_last_rounds) {
        if (!square_last_busy(round)) continue;
        uint unit = square_last_table_unit(round);
        Elem u[square_last_values];
        Factor w[square_last_radix];
        square_last_take(u, v, round);
        square_last_inward(u, in, round, w);
        EACH(i, square_last_values) u[i] = reduce(u[i]);
        if (mode == PREPARE) {
            if (square_last_is_scrap(round)) continue;
            EACH(i, square_last_values) store(job.spectrum, spectrum_element(tile, unit, i), u[i]);
            continue;
        }
        multiply_points(u, as_elem(w[1]), job, tile, unit, mode);
        square_last_outward(u, out, round, w);
        square_last_keep(u, v, round);
    }
    if (mode != PREPARE) square_first_ascend(v, space.work, out);
    else if (SQUARE_WALK > 1) sync_group();  // before the next tile takes the shelf
    finish_legs(relay);
    if (mode != PREPARE) store_rows(v, job, pairs, out, relay);
}

FN global Elem *rows_start(SquareJob job, SquareSpace space, uint step) {
    return job.data + row_element(space.row_pairs[min(step, SQUARE_WALK - 1u)], WORK_ITEM, 0);
}

FN void square_tiles(SquareJob job, SquareSpace space, Mode mode) {
    Factor held[square_last_twiddles];
    Relay relay;
    if (SQUARE_RELAYS) {
        square_last_hold(held, job.roots);
        space.work.relay = &relay;
        start_relay(&relay, rows_start(job, space, 0), square_first_busy(0), square_first_radix, ROW_STRIDE);
    }
    LOOP for (uint step = 0; step < SQUARE_WALK; step++) {
        if (SETTLES && tile_at(step) >= SQUARE_TILES) break;
        bool more = tile_at(step + 1) < SQUARE_TILES;
        if (SQUARE_RELAYS) send_for(&relay, rows_start(job, space, step + 1), more && square_first_busy(0));
        square_tile(job, space, step, held, mode);
    }
    finish_legs(space.work.relay);
}

#define SQUARE_KERNEL(name, mode) \
    KERNEL(SQUARE_GROUP) name(global Elem *data, global const Root *roots_in, global const Root *roots_out, \
                              global const uint2 *restrict row_pairs, global Elem *spectrum) { \
        SHELF(shelf, SQUARE_SHELF); \
        SQUARE_SPACE(space, shelf); \
        SquareJob job = {data, {roots_in, roots_out}, row_pairs, spectrum}; \
        if (SETTLES) settle(job, space); \
        square_tiles(job, space, mode); \
    }

SQUARE_KERNEL(square_pass, SQUARE)
SQUARE_KERNEL(prepare_pass, PREPARE)
SQUARE_KERNEL(multiply_pass, MULTIPLY)
