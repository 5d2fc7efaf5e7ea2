// A tile of the carry pass, CARRY_LINES adjacent columns: transform back along them, unweight, round, carry,
// weight, and transform again.

typedef struct {
    global Elem *data;
    RootTables roots;
    global const Row *rows;
    UNIFORM Columns *columns;
    global const uint *previous_places;
    global StoredWord *words;
    global Carry *carries;
    global uint *worst_errors;
} CarryJob;

// Where carries wait for the next tile of a walk.
#if NEAR_TABLES
#define NEAR_CARRIES local
#else
#define NEAR_CARRIES private
#endif

// A group's local memory, and the twiddles, which are the same for every tile.
typedef struct {
    Workspace work;
    NEAR_CARRIES Carry *handed_on;
    local StoredWord *aside;
    local uint2 *target;  // the bit to subtract, if any: see subtract_bit()
    TwoWays tables;
} CarrySpace;

// The barrier of the first exchange comes before the first use of the twiddles and the target.
#define CARRY_SPACE(name, job, shelf) \
    local Factor name##_near[CARRY_NEAR]; \
    NEAR_CARRIES Carry name##_handed_on[WALK == 1 ? 1 : NEAR_TABLES ? ROWS : carry_last_rounds * carry_last_radix]; \
    local StoredWord name##_aside[CARRY_RELAYS && WAITS ? RUN * ROWS : 1]; \
    local uint2 name##_target; \
    OwnTwiddles name##_own = {job.roots, CARRY_ROOTS, 0, CARRY_OWN, name##_near}; \
    fetch_twiddles(name##_own, CARRY_GROUP); \
    CarrySpace name = {{shelf, 0}, name##_handed_on, name##_aside, &name##_target, tables_of(name##_own)}

FN void hold_twiddles(CarrySpace *space, Factor *held, CarryJob job) {
    carry_last_hold(held, job.roots);
    space->tables.in.held = space->tables.out.held = held;
}

FN Weights weights_of(CarryJob job, uint tile, int round) {
    uint unit = opaque(min(carry_last_unit(round), carry_last_units - 1u));
    return (Weights){row_of(job.rows, tile, unit), job.columns};
}

#define COLUMN_STRIDE row_offset(carry_first_units / CARRY_LINES)

FN size_t column_element(uint tile, uint unit, int j) {
    size_t start = row_offset(unit / CARRY_LINES) + column_offset(tile * CARRY_LINES + unit % CARRY_LINES);
    return start + j * COLUMN_STRIDE;
}

// Leaves the inputs of the last stage in v.
FN void load_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    EACH_ROUND(round, carry_first_rounds) {
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
        EACH(j, carry_first_radix) u[j] = one();
        if (relayed(space.work.relay)) take_over(u, space.work.relay, carry_first_radix);
        else if (carry_first_busy(round))
            EACH(j, carry_first_radix) u[j] = load(job.data, column_element(tile, unit, j));
        run_leg(space.work.relay);
        if (carry_first_busy(round)) carry_first_inward(u, space.tables.in, round, 0);
        carry_first_keep(u, v, round);
    }
    carry_first_descend(v, space.work, space.tables.in);
}

FN void store_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    Relay *relay = space.work.relay;
    carry_first_ascend(v, space.work, space.tables.out);
    finish_legs(relay);
    EACH_ROUND(round, carry_first_rounds) {
        if (!carry_first_busy(round)) continue;
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
        carry_first_take(u, v, round);
        carry_first_outward(u, space.tables.out, round, 0);
        if (relayed(relay)) hand_over(relay, u, carry_first_radix, job.data + column_element(tile, unit, 0), true);
        else EACH(j, carry_first_radix) store(job.data, column_element(tile, unit, j), u[j]);
    }
}

// One visit of a group to a tile.
typedef struct {
    uint tile, slot, slots;
    bool resumes;     // it starts from the words that were set aside, not from the data
    bool follows;     // the group's last visit was to the tile before
    bool hands_on;    // its next is to the tile after; otherwise the carries go to another group
    bool sets_aside;  // it ends with the words
    bool wait;        // another group's carries come in this launch
    bool watch;       // it reports the round-off, and subtracts the target bit
} Visit;

FN Aside aside_of(CarryJob job, CarrySpace space, Visit visit) {
    return (Aside){job.words + word_index(visit.slot, 0, 0), space.aside, CARRY_RELAYS && visit.wait};
}

// From the last stage's inputs to a unit's words.
FN void carry_unit(Runs *runs, const Elem *v, CarryJob job, CarrySpace space, Visit visit, Weights weights, int round,
                   Error *worst) {
    uint unit = opaque(carry_last_table_unit(round));
    NEAR_CARRIES Carry *handed_on = space.handed_on + (NEAR_TABLES ? unit : round);
    const int stride = NEAR_TABLES ? carry_last_units : carry_last_rounds;
    bool is_scrap = carry_last_is_scrap(round), sends = !visit.hands_on && !is_scrap;
    Carry carries[carry_last_radix];
    EACH_RUN(m) carries[m] = visit.follows && !is_scrap ? handed_on[m * stride] : (Carry)0;
    Elem u[carry_last_values];
    carry_last_take(u, v, round);
    carry_last_inward(u, space.tables.in, round, 0);
    // Two copies: the usual one does no work for the watch, and neither puts off sending its carries.
    if (visit.watch || WATCH_IS_CHEAP) {
        carry_along(runs, carries, u, weights, true, worst);
        if (sends) send_carries(job.carries, visit.slot, carries, unit, visit.wait);
        subtract_bit(runs, *space.target, weights, visit.tile, unit);
    } else {
        carry_along(runs, carries, u, weights, false, worst);
        if (sends) send_carries(job.carries, visit.slot, carries, unit, visit.wait);
    }
    if (is_scrap) *worst = 0;
    else if (visit.hands_on) EACH_RUN(m) handed_on[m * stride] = carries[m];
}

FN void take_in_carries(Runs *runs, CarryJob job, Visit visit, Weights weights, int round) {
    if (carry_last_is_scrap(round)) return;
    uint unit = opaque(carry_last_unit(round));
    Carry incoming[carry_last_radix];
    receive_carries(incoming, job.carries, visit.slot, visit.slots, unit, job.previous_places, visit.wait);
    absorb_carries(runs, incoming, afresh(weights));
}

// And back. It begins with the lines that no incoming carry reaches, which gives a neighbour time to post its own.
FN void weigh_unit(Elem *v, Runs *runs, CarryJob job, CarrySpace space, Visit visit, Weights weights, int round) {
    Elem u[carry_last_values];
    EACH(i, CARRY_LINES) {
        int line = CARRY_LINES - 1 - i;
        if (line == 0 && WALK == 1 && !visit.resumes) take_in_carries(runs, job, visit, weights, round);
        weigh_line(u, runs, line, weights);
        carry_last_line_dft(u, line, false);
    }
    carry_last_untwiddle(u, space.tables.out, round, 0);
    carry_last_keep(u, v, round);
}

// Into one of ERROR_SLOTS, so that the work-items do not all queue for one address.
FN void report(CarryJob job, uint tile, Error worst) {
    union { Error all; uint lanes[LANES]; } errors = {worst};
    EACH(lane, LANES)
        atomic_max(job.worst_errors + ((tile * CARRY_GROUP + WORK_ITEM) * LANES + lane) % ERROR_SLOTS,
                   errors.lanes[lane]);
}

FN void visit_tile(CarryJob job, CarrySpace space, Visit visit) {
    Elem v[CARRY_HELD];
    Error worst = 0;
    Factor held[carry_last_twiddles];
    if (!relayed(space.work.relay)) hold_twiddles(&space, held, job);
    Weights weights;
    if (EARLY_WEIGHTS) weights = weights_of(job, visit.tile, 0);
    if (visit.resumes) {
        if (LANES == 1) EACH(i, CARRY_HELD) v[i] = one();
        // In place of the barriers and the legs of the way in.
        sync_group();
        EACH(leg, carry_first_stages) run_leg(space.work.relay);
    } else {
        load_tile(v, job, space, visit.tile);
    }
    EACH_ROUND(round, carry_last_rounds) {
        if (!carry_last_busy(round)) continue;
        uint unit = opaque(carry_last_table_unit(round));
        if (!EARLY_WEIGHTS) weights = weights_of(job, visit.tile, round);
        Runs runs;
        if (visit.resumes) {
            load_runs(aside_of(job, space, visit), &runs, afresh(weights), unit);
            take_in_carries(&runs, job, visit, weights, round);
        } else {
            carry_unit(&runs, v, job, space, visit, weights, round, &worst);
        }
        if (visit.sets_aside) {
            if (!carry_last_is_scrap(round)) store_runs(aside_of(job, space, visit), &runs, afresh(weights), unit);
            // Otherwise the compiler keeps the old values in registers, for a use that never comes.
            if (LANES == 1) EACH(i, carry_last_values) v[carry_last_index(round, i)] = one();
        } else {
            weigh_unit(v, &runs, job, space, visit, weights, round);
        }
    }
    if (visit.watch) report(job, visit.tile, worst);
    if (visit.sets_aside) {
        finish_legs(space.work.relay);
        sync_group();
    } else {
        store_tile(v, job, space, visit.tile);
    }
}
