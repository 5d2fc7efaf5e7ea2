// What porters.cl asks of the square pass.

#if SQUARE_PORTERS
typedef struct {
    Mode mode;
    int steps;
} SquareWalk;

FN bool square_loads(SquareWalk walk, int step) { return step < walk.steps; }
FN bool square_stores(SquareWalk walk, int step) { return walk.mode != PREPARE; }

FN void square_load_unit(Elem *u, SquareJob job, SquareSpace space, SquareWalk walk, int step, uint unit, bool again) {
    TileRows rows = space.tiles[step];
    load_row_unit(u, job, &rows, unit, again);
}

FN void square_transform_unit(Elem *u, SquareJob job, SquareSpace space, SquareWalk walk, int step, uint unit) {
    transform_row_unit(u, tables_of(square_twiddles(job, space, step)).in, unit);
}

FN void square_store_unit(Elem *u, SquareJob job, SquareSpace space, SquareWalk walk, int step, uint unit) {
    TileRows rows = space.tiles[step];
    store_row_unit(u, job, &rows, tables_of(square_twiddles(job, space, step)).out, unit);
}

FN void square_visit(SquareJob job, SquareSpace space, SquareWalk walk, int step, const Factor *held) {
    Elem v[SQUARE_HELD];
    EACH(i, SQUARE_HELD) v[i] = one();
    OwnTwiddles ahead = square_twiddles(job, space, step + TWIDDLES_AHEAD);
    uint entry = opaque(WORK_ITEM);
    Factor twiddle = far_entries(job.roots.in, ahead)[min(entry, SQUARE_OWN - 1u)];  // it has the whole visit to come
    square_within(v, job, space, step, held, walk.mode);
    if (entry < SQUARE_OWN) ahead.near[entry] = twiddle;
}
#endif
