// A tile of the square pass: transform along the rows, multiply point by point, and transform back.
//
// It is a row and the conjugate of its mirror row. Both take the same twiddles, so the two values that
// the transform of real words pairs up meet in one work-item.

typedef enum {
    SQUARE,
    PREPARE,        // writes the data's spectrum
    MULTIPLY,       // by a spectrum
    KEEP_MULTIPLY,  // both at once
    FROM_SPECTRUM,  // only transforms back
    LIST_MIXES,     // writes each pair's mix in place of its first value
} Mode;

FN bool reads_data(Mode mode) { return mode != FROM_SPECTRUM && mode != LIST_MIXES; }
FN bool writes_data(Mode mode) { return mode != PREPARE && mode != LIST_MIXES; }

// The offsets of a tile's rows, and its number. A row that is its own mirror is stored once; its copy goes to a spare.
typedef struct __attribute__((aligned(16))) { uint row, mirror, mirror_out, number; } TileRows;

typedef struct {
    global Elem *data;
    RootTables roots;
    global const TileRows *tiles;  // for each lane
    global Elem *spectrum;         // the one that the mode names
    global Elem *kept;             // for KEEP_MULTIPLY to write, unless it is null
} SquareArgs;

FN OwnTwiddles square_twiddles(SquareArgs args, uint tile, local Factor *copy) {
    return (OwnTwiddles){args.roots, SQUARE_ROOTS, tile * SQUARE_OWN, SQUARE_OWN, copy};
}

// A first-stage butterfly spans the columns. On a CPU it spans the lanes instead, and a transposition
// turns those into the rows of LANES tiles.
FN size_t row_element(TileRows rows, bool is_stored, uint unit, int j) {
    uint mirror = is_stored ? rows.mirror_out : rows.mirror;
    uint start = offset_sum(unit % 2 ? mirror : rows.row, column_offset(unit / 2));
    return offset_sum(start, column_offset(j / LANES * (square_first_units / 2)));
}

FN void conjugate_mirror(Elem *u, uint unit) { EACH(j, square_first_radix) u[j] = conjugate_if(u[j], unit % 2); }

// A CPU would wait for memory all through a tile's first stage. So each unit of the last stage asks for its share of
// the next tile, which the same core is likely to take.
FN void prefetch_rows(SquareArgs args, uint tile, uint last_unit) {
#if LANES > 1
    global const TileRows *pairs = args.tiles + (tile + 1) % SQUARE_TILES * LANES;
    EACH(i, square_last_values / square_first_radix) EACH(lane, LANES) {
        uint unit = last_unit * (square_last_values / square_first_radix) + i;
        prefetch_bytes(args.data + row_element(pairs[lane], false, unit, 0), sizeof(Elem));
    }
#endif
}

// Folded rows lie in the order of their tiles.
FN void prefetch_next_rows(SquareArgs args, uint tile, TileRows rows) {
    if (!WAVE) return;
    size_t first = row_element(rows, true, opaque(WORK_ITEM), 0) + row_offset(2 * WAVE);
    prefetch_unit(args.data, first, column_offset(square_first_units / 2), square_first_radix,
                  tile + WAVE < SQUARE_TILES && square_first_has_unit(0));
}

FN void transform_row_unit(Elem *u, Twiddles tables, uint unit) {
    conjugate_mirror(u, unit);
    square_first_inward(u, tables, 0, 0);
}

FN void untransform_row_unit(Elem *u, Twiddles tables, uint unit) {
    square_first_outward(u, tables, 0, 0);
    conjugate_mirror(u, unit);
}

// `pairs` holds each lane's rows.
FN void load_rows(Elem *v, SquareArgs args, const TileRows *pairs) {
    EACH_ROUND(round, square_first_rounds) {
        Elem u[square_first_radix];
        EACH(j, square_first_radix) u[j] = one();
        // At the top of the loop, this makes NVIDIA's compiler leave it rolled and put the tile on the stack.
        uint unit = opaque(square_first_unit(round));
        if (square_first_has_unit(round)) {
            EACH(lane, LANES) EACH(i, square_first_radix / LANES)
                u[i * LANES + lane] = load(args.data, row_element(pairs[lane], false, unit, i * LANES));
            transpose(u);
        }
        square_first_keep(u, v, round);
    }
}

// The first stage.
FN void transform_rows(Elem *v, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_has_unit(round)) continue;
        uint unit = opaque(square_first_unit(round));
        Elem u[square_first_radix];
        square_first_take(u, v, round);
        transform_row_unit(u, tables, unit);
        square_first_keep(u, v, round);
    }
}

// The first stage backwards, and to memory.
FN void store_rows(const Elem *v, SquareArgs args, const TileRows *pairs, Twiddles tables) {
    EACH_ROUND(round, square_first_rounds) {
        if (!square_first_has_unit(round)) continue;
        Elem u[square_first_radix];
        square_first_take(u, v, round);
        uint unit = opaque(square_first_unit(round));
        untransform_row_unit(u, tables, unit);
        transpose(u);
        EACH(lane, LANES) EACH(i, square_first_radix / LANES)
            store(args.data, row_element(pairs[lane], true, unit, i * LANES), u[i * LANES + lane]);
    }
}

FN size_t spectrum_element(uint tile, uint unit, int i) {
    return (size_t)(tile * square_last_values * square_last_units + unit) + i * square_last_units;
}

// At the unit's k-th frequency.
FN void multiply_point(Elem *u, int k, Elem mix, SquareArgs args, uint tile, uint unit, Mode mode) {
    if (mode == SQUARE) {
        square_pair(u + 2 * k, mix);
    } else if (mode == LIST_MIXES) {
        store(args.spectrum, spectrum_element(tile, unit, 2 * k), mix);
    } else {
        Elem other[2];
        EACH(line, 2) other[line] = load(args.spectrum, spectrum_element(tile, unit, 2 * k + line));
        multiply_pair(u + 2 * k, other, mix);
    }
}

// `root` belongs to the unit's first frequency; the others follow at equal turns.
FN void multiply_points(Elem *u, Elem root, SquareArgs args, uint tile, uint unit, Mode mode) {
    EACH(k, square_last_radix / 2) {
        Elem mixes[2] = {quarter(one()), quarter(root)};
        butterfly(mixes, mixes + 1, k, square_last_radix, SQUARE_LAST_ROOTS, false);
        EACH(i, 2) multiply_point(u, k + i * (square_last_radix / 2), mixes[i], args, tile, unit, mode);
    }
}

// The last stage, the products, and that stage backwards.
FN void multiply_units(Elem *v, SquareArgs args, TwoWays tables, uint tile, Mode mode) {
    EACH_ROUND(round, square_last_rounds) {
        if (!square_last_has_unit(round)) continue;
        uint unit = square_last_unit(round);
        if (mode != SQUARE && unit >= square_last_units) continue;  // the spectrum has no padding
        Elem u[square_last_values];
        Factor w[square_last_radix];
        if (reads_data(mode)) prefetch_rows(args, tile, unit);
        square_last_take(u, v, round);
        square_last_inward(u, tables.in, round, w);
        EACH(i, square_last_values) u[i] = reduce(u[i]);
        if (mode == PREPARE) {
            EACH(i, square_last_values) store(args.spectrum, spectrum_element(tile, unit, i), u[i]);
            continue;
        }
        if (mode == KEEP_MULTIPLY && args.kept)
            EACH(i, square_last_values) store(args.kept, spectrum_element(tile, unit, i), u[i]);
        // Of the way in, this mode needs only the twiddles, and the compiler drops the rest.
        if (mode == FROM_SPECTRUM)
            EACH(i, square_last_values) u[i] = load(args.spectrum, spectrum_element(tile, unit, i));
        else multiply_points(u, as_elem(w[1]), args, tile, unit, mode);
        square_last_outward(u, tables.out, round, w);
        square_last_keep(u, v, round);
    }
}

FN void square_tile(SquareArgs args, uint tile, local Slice *buffer, local Factor *twiddles, Mode mode) {
    stagger();
    TileRows pairs[LANES];
    EACH(lane, LANES) pairs[lane] = args.tiles[tile * LANES + lane];
    Factor preloaded[square_last_twiddles];
    square_last_preload(preloaded, args.roots);
    Elem v[SQUARE_VALUES];
    if (reads_data(mode)) load_rows(v, args, pairs);
    else EACH_ROUND(i, SQUARE_VALUES) v[i] = one();
    fetch_twiddles(square_twiddles(args, tile, twiddles), SQUARE_GROUP);
    if (LOCAL_TABLES) sync_group();
    TwoWays tables = tables_of(square_twiddles(args, tile, twiddles));
    tables.in.preloaded = preloaded;

    if (reads_data(mode)) {
        transform_rows(v, tables.in);
        square_first_descend(v, buffer, tables.in);
    }
    multiply_units(v, args, tables, tile, mode);
    if (reads_data(mode)) prefetch_next_rows(args, tile, pairs[0]);
    if (!writes_data(mode)) return;
    square_first_ascend(v, buffer, tables.out);
    store_rows(v, args, pairs, tables.out);
}

// A group's share of the pass is one tile. Only a kernel's own body can declare local memory.
#define SQUARE_PASS(args, mode) \
    TILE_BUFFER(buffer, SQUARE_BUFFER); \
    local Factor twiddles[SQUARE_COPIES]; \
    square_tile(args, get_group_id(0), buffer, twiddles, mode)
