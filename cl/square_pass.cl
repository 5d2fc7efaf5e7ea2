// The square pass. A group takes every SQUARE_GROUPS-th tile.

FN void square_tiles(SquareJob job, SquareSpace space, Mode mode) {
#if SQUARE_PORTERS
    int steps = (SQUARE_TILES - job.first_tile + SQUARE_GROUPS - 1) / SQUARE_GROUPS;
    square_walk_with_porters(job, space, (SquareWalk){mode, steps});
#else
    LOOP for (uint step = 0; step < SQUARE_WALK; step++) {
        if (SETTLES && tile_at(job, step) >= SQUARE_TILES) break;
        square_tile(job, space, step, mode);
    }
#endif
}

#define SQUARE_KERNEL(name, mode) \
    KERNEL(SQUARE_GROUP) name(global Elem *data, global const Root *roots_in, global const Root *roots_out, \
                              global const TileRows *restrict tiles, global Elem *spectrum) { \
        SHELF(shelf, SQUARE_ROOM); \
        SQUARE_SPACE(space, shelf); \
        SquareJob job = {data, {roots_in, roots_out}, tiles, spectrum, get_group_id(0), NO_SUPPLIER}; \
        if (SETTLES) settle(job, space); \
        square_tiles(job, space, mode); \
    }

#if !RESIDENT
SQUARE_KERNEL(square_pass, SQUARE)
#endif
SQUARE_KERNEL(prepare_pass, PREPARE)
SQUARE_KERNEL(multiply_pass, MULTIPLY)
