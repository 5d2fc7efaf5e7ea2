// The square pass as a walk: a group takes every SQUARE_GROUPS-th tile. producers.cl says what a pass supplies.

typedef struct {
    local Slice *buffers;
    local Factor *twiddles;  // of SQUARE_TABLES tiles, which go round
    local TileRows *tiles;
    uint first_tile;
    Mode mode;
    int steps;
    Writer writer;
} SquareWalk;

// With producers the twiddles follow the tile buffers of either pass, where the carry pass borrows their room.
#define BOTH_BUFFERS (2 * (PERSISTENT_GROUPS && CARRY_BUFFER > SQUARE_BUFFER ? CARRY_BUFFER : SQUARE_BUFFER))
#define DECLARE_SQUARE_WALK(name, room, first_tile, mode) \
    local Factor name##_twiddles[SQUARE_PRODUCERS ? 1 : SQUARE_TABLES * SQUARE_COPIES]; \
    local TileRows name##_rows[SQUARE_WALK]; \
    SquareWalk name = {room, SQUARE_PRODUCERS ? (local Factor *)(room + BOTH_BUFFERS) : name##_twiddles, name##_rows, \
                       first_tile, mode}

FN uint tile_at(SquareWalk walk, uint step) { return walk.first_tile + step * SQUARE_GROUPS; }
FN uint table_tile(SquareWalk walk, uint step) { return min(tile_at(walk, step), SQUARE_TILES - 1u); }

// Where the data is PARTITIONED, the persistent kernel has the tiles in another order.
FN OwnTwiddles twiddles_at(SquareArgs args, SquareWalk walk, uint step) {
    uint tile = PARTITIONED ? walk.tiles[min(step, SQUARE_WALK - 1u)].number : table_tile(walk, step);
    return square_twiddles(args, tile, walk.twiddles + step % SQUARE_TABLES * SQUARE_COPIES);
}

// The producers are a tile ahead of the consumers and a tile behind.
#define TWIDDLES_AHEAD (SQUARE_PRODUCERS ? SQUARE_TABLES - 2 : SQUARE_WALK)

// One branch for all the tiles lets their reads overlap.
FN void fetch_first_twiddles(SquareArgs args, SquareWalk walk) {
    OwnTwiddles own[TWIDDLES_AHEAD];
    EACH(step, TWIDDLES_AHEAD) own[step] = twiddles_at(args, walk, step);
    if (WORK_ITEM < SQUARE_OWN && WORK_ITEM < SQUARE_GROUP)
        EACH(step, TWIDDLES_AHEAD) fetch_twiddles(own[step], SQUARE_GROUP);
}

// Reads into local memory what the tiles cannot start without.
FN void square_fetch_tables(SquareArgs args, SquareWalk walk) {
    if (WORK_ITEM == 0) EACH(step, SQUARE_WALK) walk.tiles[step] = args.tiles[table_tile(walk, step)];
    if (PARTITIONED) sync_group();
    fetch_first_twiddles(args, walk);
    sync_group();
}

FN int square_steps(SquareWalk walk) { return walk.steps; }
FN bool square_loads(SquareWalk walk, int step) { return reads_data(walk.mode) && step < walk.steps; }
FN bool square_stores(SquareWalk walk, int step) { return writes_data(walk.mode); }

FN void fetch_row_unit(Elem *u, SquareArgs args, TileRows rows, Writer writer, uint unit, bool again) {
    EACH(j, square_first_radix) fetch(&u[j], args.data, row_element(rows, false, unit, j), writer, again);
}

FN void hand_back_row_unit(Elem *u, SquareArgs args, TileRows rows, Writer writer, Twiddles tables, uint unit) {
    untransform_row_unit(u, tables, unit);
    EACH(j, square_first_radix) hand_back(args.data, row_element(rows, true, unit, j), u[j], false, writer);
}

FN void square_load_unit(Elem *u, SquareArgs args, SquareWalk walk, int step, uint unit, bool again) {
    fetch_row_unit(u, args, walk.tiles[step], walk.writer, unit, again);
}

FN void square_transform_unit(Elem *u, SquareArgs args, SquareWalk walk, int step, uint unit) {
    transform_row_unit(u, tables_of(twiddles_at(args, walk, step)).in, unit);
}

FN void square_store_unit(Elem *u, SquareArgs args, SquareWalk walk, int step, uint unit) {
    hand_back_row_unit(u, args, walk.tiles[step], walk.writer, tables_of(twiddles_at(args, walk, step)).out, unit);
}

FN void square_walk(SquareArgs args, SquareWalk walk);  // in producers.cl or unspecialised.cl

FN void square_tiles(SquareArgs args, SquareWalk walk) {
    walk.steps = (SQUARE_TILES - walk.first_tile + SQUARE_GROUPS - 1) / SQUARE_GROUPS;
    square_walk(args, walk);
}

#if SQUARE_PRODUCERS
FN void square_consume(SquareArgs args, SquareWalk walk, int step, local Slice *buffer, const Factor *preloaded) {
    Elem v[SQUARE_VALUES];
    EACH(i, SQUARE_VALUES) v[i] = one();
    OwnTwiddles ahead = twiddles_at(args, walk, step + TWIDDLES_AHEAD);
    uint entry = opaque(WORK_ITEM);
    Factor twiddle = global_entries(args.roots.in, ahead)[min(entry, SQUARE_OWN - 1u)];  // it has a whole tile to come
    TwoWays tables = tables_of(twiddles_at(args, walk, step));
    tables.in.preloaded = preloaded;
    if (reads_data(walk.mode)) square_consumers_descend(v, buffer, tables.in);
    multiply_units(v, args, tables, tile_at(walk, step), walk.mode);
    if (writes_data(walk.mode)) square_consumers_ascend(v, buffer, tables.out);
    if (entry < SQUARE_OWN) ahead.copy[entry] = twiddle;
}

#undef SQUARE_PASS
#define SQUARE_PASS(args, mode) \
    TILE_BUFFER(room, SQUARE_ROOM); \
    DECLARE_SQUARE_WALK(walk, room, get_group_id(0), mode); \
    square_fetch_tables(args, walk); \
    square_tiles(args, walk)
#endif
