// The persistent kernel's walks without producers: square_tile() and visit_tile(), with phase bits.

FN void square_walk(SquareArgs args, SquareWalk walk) {
    LOOP for (uint step = 0; step < SQUARE_WALK && tile_at(walk, step) < SQUARE_TILES; step++) {
        TileRows rows = walk.tiles[step];
        Factor preloaded[square_last_twiddles];
        square_last_preload(preloaded, args.roots);
        Elem v[SQUARE_VALUES];
        load_rows(v, args, &rows);
        TwoWays tables = tables_of(twiddles_at(args, walk, step));
        tables.in.preloaded = preloaded;
        EACH(round, square_first_rounds) if (square_first_has_unit(round)) {
            uint unit = opaque(square_first_unit(round));
            Elem *u = v + square_first_index(round, 0);
            WHILE_STALE(u, square_first_radix, walk.writer) fetch_row_unit(u, args, rows, walk.writer, unit, true);
            transform_row_unit(u, tables.in, unit);
        }
        square_first_descend(v, walk.buffers, tables.in);
        multiply_units(v, args, tables, tile_at(walk, step), SQUARE);
        square_first_ascend(v, walk.buffers, tables.out);
        EACH(round, square_first_rounds) if (square_first_has_unit(round)) {
            uint unit = opaque(square_first_unit(round));
            hand_back_row_unit(v + square_first_index(round, 0), args, rows, walk.writer, tables.out, unit);
        }
    }
}

// A unit may be stale, so all the loads start first.
FN void take_over_columns(Elem *v, CarryArgs args, CarryWalk walk, int step) {
    EACH(round, carry_first_rounds)
        carry_load_unit(v + carry_first_index(round, 0), args, walk, step, carry_first_table_unit(round), false);
    EACH(round, carry_first_rounds) {
        Elem u[carry_first_radix];
        EACH(j, carry_first_radix) u[j] = one();
        if (carry_first_has_unit(round)) {
            uint unit = opaque(carry_first_unit(round));
            carry_first_take(u, v, round);
            WHILE_STALE(u, carry_first_radix, walk.writer) carry_load_unit(u, args, walk, step, unit, true);
            carry_transform_unit(u, args, walk, step, unit);
        }
        carry_first_keep(u, v, round);
    }
    carry_first_descend(v, walk.buffers, walk.space.tables.in);
}

FN void hand_back_columns(Elem *v, CarryArgs args, CarryWalk walk, int step) {
    carry_first_ascend(v, walk.buffers, walk.space.tables.out);
    EACH(round, carry_first_rounds) if (carry_first_has_unit(round))
        carry_store_unit(v + carry_first_index(round, 0), args, walk, step, opaque(carry_first_unit(round)));
}

FN void carry_walk(CarryArgs args, CarryWalk walk) {
    LOOP for (int step = 0; step < carry_steps(walk); step++) {
        Visit visit = visit_at(walk.visits, step);
        Elem v[CARRY_VALUES];
        Factor twiddles[carry_last_twiddles];
        Weights weights;
        preload(twiddles, &weights, args, &walk.space, visit.tile);
        if (visit.resumes) set_to_anything(v), sync_group();
        else take_over_columns(v, args, walk, step);
        visit_units(v, args, walk.space, visit, weights);
        if (visit.sets_aside) sync_group();
        else hand_back_columns(v, args, walk, step);
    }
}
