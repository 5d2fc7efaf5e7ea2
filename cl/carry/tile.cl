// A tile of the carry pass, CARRY_LINES adjacent columns: transform back along them, unweight, round, carry,
// weight, and transform again.

typedef struct {
    global Elem *data;
    RootTables roots;
    global const RowWeights *rows;
    UNIFORM ColumnTable *columns;
    global StoredWord *words;
    global Carry *carries;
    global uint *worst_errors;
} CarryArgs;

// Where carries wait for the next tile of a stretch.
#if LOCAL_TABLES
#define CARRIES_SPACE local
#else
#define CARRIES_SPACE private
#endif

// A group's local memory, and the twiddles, which are the same for every tile.
typedef struct {
    local Slice *buffer;
    local uint2 *target;  // the bit to subtract, if any: see subtract_bit(). Where the program MULTIPLIES, y is by what
    TwoWays tables;
    CARRIES_SPACE Carry *handed_on;
    local StoredWord *stash;
    bool has_stash;
} CarrySpace;

// The barrier of the first exchange comes before the first use of the tables and the target.
#define CARRY_SPACE(name, args, buffer) \
    FETCH_UNIFORM(ColumnTable, columns); \
    local Factor name##_twiddles[CARRY_COPIES]; \
    local uint2 name##_target; \
    OwnTwiddles name##_own = {args.roots, CARRY_ROOTS, 0, CARRY_OWN, name##_twiddles}; \
    fetch_twiddles(name##_own, CARRY_GROUP); \
    CarrySpace name = {buffer, &name##_target, tables_of(name##_own)}

FN size_t column_element(uint tile, uint unit, int j) {
    uint start = offset_sum(row_offset(unit / CARRY_LINES), column_offset(tile * CARRY_LINES + unit % CARRY_LINES));
    return offset_sum(start, row_offset(j * (carry_first_units / CARRY_LINES)));
}

// As in prefetch_rows(), each unit of a CPU's last stage asks for its share of a tile.
FN void prefetch_columns(CarryArgs args, uint tile, uint last_unit) {
#if LANES > 1
    global const Elem *start = args.data + column_offset(tile * CARRY_LINES);
    EACH_RUN(m) prefetch_bytes(start + row_offset(last_unit * carry_last_radix + m), CARRY_LINES * sizeof(Elem));
#endif
}

FN void prefetch_next_columns(CarryArgs args, uint tile) {
    if (!WAVE) return;
    prefetch_unit(args.data, column_element(tile + WAVE, opaque(WORK_ITEM), 0),
                  row_offset(carry_first_units / CARRY_LINES), carry_first_radix,
                  tile + WAVE < CARRY_TILES && carry_first_has_unit(0));
}

// A lone group has registers for a second tile, which arrives while it works on the first.
FN void read_ahead(Elem *ahead, CarryArgs args, uint tile) {
    if (READS_AHEAD && carry_first_has_unit(0))
        EACH(j, carry_first_radix) ahead[j] = load(args.data, column_element(tile, WORK_ITEM, j));
}

// From memory, or from what was read `ahead` if that is not null, to the inputs of the last stage.
FN void load_columns(Elem *v, const Elem *ahead, CarryArgs args, CarrySpace space, uint tile) {
    EACH_ROUND(round, carry_first_rounds) {
        Elem u[carry_first_radix];
        EACH(j, carry_first_radix) u[j] = one();
        if (carry_first_has_unit(round)) {
            uint unit = opaque(carry_first_unit(round));
            EACH(j, carry_first_radix) u[j] = ahead ? ahead[j] : load(args.data, column_element(tile, unit, j));
            carry_first_inward(u, space.tables.in, 0, 0);
        }
        carry_first_keep(u, v, round);
    }
    carry_first_descend(v, space.buffer, space.tables.in);
}

// And back.
FN void store_columns(Elem *v, CarryArgs args, CarrySpace space, uint tile) {
    carry_first_ascend(v, space.buffer, space.tables.out);
    EACH_ROUND(round, carry_first_rounds) {
        if (!carry_first_has_unit(round)) continue;
        Elem u[carry_first_radix];
        carry_first_take(u, v, round);
        uint unit = opaque(carry_first_unit(round));
        carry_first_outward(u, space.tables.out, 0, 0);
        EACH(j, carry_first_radix) store(args.data, column_element(tile, unit, j), u[j]);
    }
}

// One visit of a group to a tile. It goes from the data to words and back, or does either half.
typedef struct {
    uint tile;
    Stretch stretch;
    bool resumes, sets_aside;  // it starts from words that were set aside; it ends with the words
    bool follows, hands_on;    // carries come from the group's last visit; they go to its next, not to another group
    bool watch;                // it reports the round-off, and subtracts the target bit
} Visit;

FN Aside aside_of(CarryArgs args, CarrySpace space, Visit visit) {
    return (Aside){args.words + word_index(visit.stretch.index, 0, 0), space.stash, space.has_stash};
}

FN CARRIES_SPACE Carry *handed_on(CarrySpace space, uint unit, int round, int m) {
    return space.handed_on + (LOCAL_TABLES ? place_of(unit, m) : m * carry_last_rounds + round);
}

// From the last stage's inputs to a unit's words.
FN void carry_unit(Runs *runs, const Elem *v, CarryArgs args, CarrySpace space, Visit visit, Weights weights,
                   int round, Error *worst) {
    uint unit = opaque(carry_last_unit(round));
    Carry carries[carry_last_radix];
    EACH_RUN(m) carries[m] = visit.follows ? *handed_on(space, unit, round, m) : (Carry)0;
    Elem u[carry_last_values];
    carry_last_take(u, v, round);
    carry_last_inward(u, space.tables.in, round, 0);
    int multiplier = MULTIPLIES ? space.target->y : 1;
    // Where one kernel does both, it has two copies, so that neither puts off sending its carries.
    if (visit.watch) {
        carry_along(runs, carries, u, weights, multiplier, true, worst);
        if (!visit.hands_on) send_carries(carries, args.carries, visit.stretch, opaque(carry_last_unit(round)));
        if (!MULTIPLIES) subtract_bit(runs, *space.target, weights, visit.tile, unit);
    } else {
        carry_along(runs, carries, u, weights, multiplier, false, worst);
        if (!visit.hands_on) send_carries(carries, args.carries, visit.stretch, opaque(carry_last_unit(round)));
    }
    if (visit.hands_on) EACH_RUN(m) *handed_on(space, unit, round, m) = carries[m];
}

FN void take_in_carries(Runs *runs, CarryArgs args, Visit visit, Weights weights, int round) {
    Carry incoming[carry_last_radix];
    receive_carries(incoming, args.carries, visit.stretch, opaque(carry_last_unit(round)));
    absorb_carries(runs, incoming, afresh(weights));
}

// And back. It begins with the lines that no incoming carry reaches, which gives a neighbour time to post its own.
FN void weigh_unit(Elem *v, Runs *runs, CarryArgs args, CarrySpace space, Visit visit, Weights weights, int round) {
    Elem u[carry_last_values];
    EACH(i, CARRY_LINES) {
        int line = CARRY_LINES - 1 - i;
        if (line == 0 && CARRY_WALK == 1 && !visit.resumes) take_in_carries(runs, args, visit, weights, round);
        weigh_line(u, runs, line, weights);
        carry_last_line_dft(u, line, false, true);
    }
    carry_last_untwiddle(u, space.tables.out, round, 0);
    carry_last_keep(u, v, round);
}

// Into one of ERROR_BINS, so that the work-items do not all queue for one address.
FN void report(CarryArgs args, uint tile, Error worst) {
    union { Error all; uint lanes[LANES]; } errors = {worst};
    EACH(lane, LANES)
        atomic_max(args.worst_errors + ((tile * CARRY_GROUP + WORK_ITEM) * LANES + lane) % ERROR_BINS,
                   errors.lanes[lane]);
}

// The last stage, the carries, and that stage backwards.
FN void visit_unit(Elem *v, CarryArgs args, CarrySpace space, Visit visit, Weights weights, int round, uint unit,
                   Error *worst) {
    space.tables.in.row = space.tables.out.row = weights.row;
    if (visit.hands_on) prefetch_columns(args, visit.tile + 1, unit);
    Runs runs;
    if (visit.resumes) {
        load_runs(aside_of(args, space, visit), &runs, afresh(weights), unit);
        take_in_carries(&runs, args, visit, weights, round);
    } else {
        carry_unit(&runs, v, args, space, visit, weights, round, worst);
    }
    if (visit.sets_aside) {
        store_runs(aside_of(args, space, visit), &runs, afresh(weights), unit);
        // Otherwise the compiler keeps the old values in registers, for a use that never comes.
        if (LANES == 1) EACH(i, carry_last_values) v[carry_last_index(round, i)] = one();
    } else {
        weigh_unit(v, &runs, args, space, visit, weights, round);
    }
}

FN Weights weights_of(CarryArgs args, uint tile, int round) {
    uint unit = carry_last_table_unit(round);
    return (Weights){row_sum(unit_row(args.rows, unit), tile_row(args.rows, tile)), args.columns};
}

// Where a work-item has registers to spare, it reads the last stage's twiddles and weights before the data.
FN void preload(Factor *twiddles, Weights *weights, CarryArgs args, CarrySpace *space, uint tile) {
    carry_last_preload(twiddles, args.roots);
    space->tables.in.preloaded = space->tables.out.preloaded = twiddles;
    if (carry_last_preloads) *weights = weights_of(args, tile, 0);
}

FN void visit_units(Elem *v, CarryArgs args, CarrySpace space, Visit visit, Weights weights) {
    Error worst = 0;
    EACH_ROUND(round, carry_last_rounds) {
        if (!carry_last_has_unit(round)) continue;
        uint unit = opaque(carry_last_unit(round));
        if (!carry_last_preloads) weights = weights_of(args, visit.tile, round);
        visit_unit(v, args, space, visit, weights, round, unit, &worst);
    }
    if (visit.watch) report(args, visit.tile, worst);
}

// Values that are not loaded must still be something. A constant would be set before the branch, in every visit.
FN void set_to_anything(Elem *v) {
#if LANES == 1
    ulong any = opaque(0);
    EACH(i, CARRY_VALUES) v[i] = with_long(with_long(one(), 0, any), 1, any);
#endif
}

// A barrier stands in for those of a transform that is left out.
FN void visit_tile(CarryArgs args, CarrySpace space, Visit visit, Elem *ahead) {
    stagger();
    Elem v[CARRY_VALUES];
    Factor twiddles[carry_last_twiddles];
    Weights weights;
    preload(twiddles, &weights, args, &space, visit.tile);
    if (visit.resumes) set_to_anything(v), sync_group();
    else load_columns(v, ahead, args, space, visit.tile);
    if (visit.hands_on) read_ahead(ahead, args, visit.tile + 1);
    visit_units(v, args, space, visit, weights);
    if (!visit.resumes) prefetch_next_columns(args, visit.tile);
    if (visit.sets_aside) sync_group();
    else store_columns(v, args, space, visit.tile);
}
