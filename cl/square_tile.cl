// A tile of the square pass: transform along the rows, multiply point by point, and transform back.
//
// It is a row and the conjugate of its mirror row. Both take the same twiddles, so the two values that
// the transform of real words pairs up meet in one work-item.

typedef enum { SQUARE, PREPARE, MULTIPLY } Mode;

// A group that has several tiles, or comes back to one, SETTLES: it first reads into local memory what they cannot
// start without.
#define SETTLES (SQUARE_WALK > 1 || SQUARE_PORTERS || RESIDENT)

// The offsets of a tile's rows, and its number. A row that is its own mirror is stored once; its copy goes to a spare.
typedef struct __attribute__((aligned(16))) { uint row, mirror, mirror_out, number; } TileRows;

typedef struct {
    global Elem *data;
    RootTables roots;
    global const TileRows *tiles;  // for each lane
    global Elem *spectrum;         // the other factor: PREPARE writes it and MULTIPLY reads it
    uint first_tile;
    Supplier supplier;
} SquareJob;

typedef struct {
    Workspace work;
    local Factor *near;
    local TileRows *tiles;
} SquareSpace;

// With porters the twiddles follow the shelves of either pass, where a resident launch lends their room to the carries.
#define SHELVES (2 * (RESIDENT && CARRY_SHELF > SQUARE_SHELF ? CARRY_SHELF : SQUARE_SHELF))
#define SQUARE_SPACE(name, shelf) \
    local Factor name##_near[SQUARE_PORTERS ? 1 : SQUARE_TABLES * SQUARE_NEAR]; \
    local TileRows name##_tiles[SQUARE_WALK]; \
    SquareSpace name = {{shelf}, SQUARE_PORTERS ? (local Factor *)(shelf + SHELVES) : name##_near, name##_tiles}

FN uint tile_at(SquareJob job, uint step) { return job.first_tile + step * SQUARE_GROUPS; }

FN uint table_tile(SquareJob job, uint step) {
    return SETTLES ? min(tile_at(job, step), SQUARE_TILES - 1u) : tile_at(job, step);
}

// With HALVES, a resident launch has the tiles in another order.
FN OwnTwiddles square_twiddles(SquareJob job, SquareSpace space, uint step) {
    uint tile = HALVES ? space.tiles[min(step, SQUARE_WALK - 1u)].number : table_tile(job, step);
    local Factor *near = space.near + step % SQUARE_TABLES * SQUARE_NEAR;
    return (OwnTwiddles){job.roots, SQUARE_ROOTS, tile * SQUARE_OWN, SQUARE_OWN, near};
}

// The porters are a tile ahead of the crew and a tile behind, so the twiddles of SQUARE_TABLES tiles go round.
#define TWIDDLES_AHEAD (SQUARE_PORTERS ? SQUARE_TABLES - 2 : SQUARE_WALK)

// One branch for all the tiles lets their reads overlap.
FN void settle_twiddles(SquareJob job, SquareSpace space) {
    OwnTwiddles own[TWIDDLES_AHEAD];
    EACH(step, TWIDDLES_AHEAD) own[step] = square_twiddles(job, space, step);
    if (WORK_ITEM < SQUARE_OWN && WORK_ITEM < SQUARE_GROUP)
        EACH(step, TWIDDLES_AHEAD) fetch_twiddles(own[step], SQUARE_GROUP);
}

FN void settle(SquareJob job, SquareSpace space) {
    if (WORK_ITEM == 0) EACH(step, SQUARE_WALK) space.tiles[step] = job.tiles[table_tile(job, step)];
    if (HALVES) sync_group();
    settle_twiddles(job, space);
    sync_group();
}

// A first-stage butterfly spans the columns. On a CPU it spans the lanes instead, and a transposition
// turns those into the rows of LANES tiles.
FN size_t row_element(TileRows rows, bool is_stored, uint unit, int j) {
    uint mirror = is_stored ? rows.mirror_out : rows.mirror;
    uint start = offset_sum(unit % 2 ? mirror : rows.row, column_offset(unit / 2));
    return offset_sum(start, column_offset(j / LANES * (square_first_units / 2)));
}

FN void conjugate_mirror(Elem *u, uint unit) { EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2); }

// A unit of the first stage. `pairs` holds each lane's rows.
FN void load_row_unit(Elem *u, SquareJob job, const TileRows *pairs, uint unit, bool again) {
    EACH(lane, LANES) EACH(i, square_first_radix / LANES)
        fetch(&u[i * LANES + lane], job.data, row_element(pairs[lane], false, unit, i * LANES), job.supplier, again);
    transpose(u);
}

// A CPU would wait for memory all through a tile's first stage. So each unit of the last stage asks for its share of
// the next tile, which the same core is likely to take.
FN void expect_rows(SquareJob job, uint tile, uint last_unit) {
#if LANES > 1
    global const TileRows *pairs = job.tiles + (tile + 1) % SQUARE_TILES * LANES;
    EACH(i, square_last_values / square_first_radix) EACH(lane, LANES) {
        uint unit = last_unit * (square_last_values / square_first_radix) + i;
        expect(job.data + row_element(pairs[lane], false, unit, 0), sizeof(Elem));
    }
#endif
}

FN void transform_row_unit(Elem *u, Twiddles tables, uint unit) {
    conjugate_mirror(u, unit);
    square_first_inward(u, tables, 0, 0);
}

FN void store_row_unit(Elem *u, SquareJob job, const TileRows *pairs, Twiddles tables, uint unit) {
    square_first_outward(u, tables, 0, 0);
    conjugate_mirror(u, unit);
    transpose(u);
    EACH(lane, LANES) EACH(i, square_first_radix / LANES)
        hand_back(job.data, row_element(pairs[lane], true, unit, i * LANES), u[i * LANES + lane], false,
                  job.supplier);
}

FN void load_rows(Elem *v, SquareJob job, const TileRows *pairs) {
    EACH_ROUND(round, square_first_rounds) {
        Elem u[square_first_radix];
        EACH(j, square_first_radix) u[j] = one();
        // At the top of the loop, this makes NVIDIA's compiler leave it rolled and put the tile on the stack.
        uint unit = opaque(square_first_unit(round));
        if (square_first_has_unit(round)) load_row_unit(u, job, pairs, unit, false);
        square_first_keep(u, v, round);
    }
}

FN void transform_rows(Elem *v, SquareJob job, const TileRows *pairs, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_has_unit(round)) continue;
        uint unit = opaque(square_first_unit(round));
        Elem u[square_first_radix];
        square_first_take(u, v, round);
        WHILE_STALE(u, square_first_radix, job.supplier) load_row_unit(u, job, pairs, unit, true);
        transform_row_unit(u, tables, unit);
        square_first_keep(u, v, round);
    }
}

FN void store_rows(const Elem *v, SquareJob job, const TileRows *pairs, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_has_unit(round)) continue;
        Elem u[square_first_radix];
        square_first_take(u, v, round);
        store_row_unit(u, job, pairs, tables, opaque(square_first_unit(round)));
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
        butterfly(&mixes[k], &mixes[k + square_last_radix / 2], k, square_last_radix, SQUARE_LAST_ROOTS, false);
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

// From the first stage's outputs and back. `held` has the last stage's shared twiddles.
FN void square_within(Elem *v, SquareJob job, SquareSpace space, uint step, const Factor *held, Mode mode) {
    TwoWays tables = tables_of(square_twiddles(job, space, step));
    tables.in.held = held;
    square_first_descend(v, space.work, tables.in);
    EACH_ROUND(round, square_last_rounds) {
        if (!square_last_has_unit(round)) continue;
        uint tile = tile_at(job, step), unit = square_last_unit(round);
        if (mode != SQUARE && unit >= square_last_units) continue;  // the spectrum has no padding
        Elem u[square_last_values];
        Factor w[square_last_radix];
        expect_rows(job, tile, unit);
        square_last_take(u, v, round);
        square_last_inward(u, tables.in, round, w);
        EACH(i, square_last_values) u[i] = reduce(u[i]);
        if (mode == PREPARE) {
            EACH(i, square_last_values) store(job.spectrum, spectrum_element(tile, unit, i), u[i], false);
            continue;
        }
        multiply_points(u, as_elem(w[1]), job, tile, unit, mode);
        square_last_outward(u, tables.out, round, w);
        square_last_keep(u, v, round);
    }
    if (mode != PREPARE) square_first_ascend(v, space.work, tables.out);
}

FN void square_tile(SquareJob job, SquareSpace space, uint step, Mode mode) {
    TileRows pairs[LANES];
    EACH(lane, LANES) pairs[lane] = SETTLES ? space.tiles[step] : job.tiles[tile_at(job, step) * LANES + lane];
    Factor held[square_last_twiddles];
    square_last_hold(held, job.roots);
    Elem v[SQUARE_HELD];
    load_rows(v, job, pairs);
    if (!SETTLES && NEAR_TABLES) {
        fetch_twiddles(square_twiddles(job, space, step), SQUARE_GROUP);
        sync_group();
    }
    TwoWays tables = tables_of(square_twiddles(job, space, step));
    transform_rows(v, job, pairs, tables.in);
    square_within(v, job, space, step, held, mode);
    if (mode != PREPARE) store_rows(v, job, pairs, tables.out);
    else if (SQUARE_WALK > 1) sync_group();  // before the next tile takes the shelf
}
