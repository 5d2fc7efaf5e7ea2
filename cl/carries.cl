// Carries on their way from one work-group's tiles to another's.

// A buffer of carries holds what leaves each of `slots` stretches of columns. This is the index, in single
// lanes, of what enters one: from the stretch before it, or else the lane before, or else the row before.
FN uint carry_source(uint slot, uint slots, uint place, uint lane, global const uint *previous_places) {
    if (slot > 0) return ((slot - 1) * ROWS + place) * LANES + lane;
    if (lane > 0) return ((slots - 1) * ROWS + place) * LANES + lane - 1;
    return ((slots - 1) * ROWS + previous_places[place]) * LANES + LANES - 1;
}

FN void read_carries(Carry *incoming, global const Carry *carries, uint slot, uint slots, uint unit,
                     global const uint *previous_places) {
    EACH_RUN(m) {
        union { Carry all; CARRY_TYPE lanes[LANES]; } carry;
        EACH(lane, LANES) {
            uint source = carry_source(slot, slots, place_of(unit, m), lane, previous_places);
            carry.lanes[lane] = ((global const CARRY_TYPE *)carries)[source];
        }
        incoming[m] = carry.all;
    }
}

#if WAITS
// Within one launch the buffer is a set of mailboxes, which their readers leave empty.
#define EMPTY ((Carry)((ulong)1 << (8 * sizeof(Carry) - 1)))

FN void await_boxes(Carry *incoming, global Carry *boxes, uint unit, global const uint *previous_places,
                    bool row_before) {
    size_t places[carry_last_radix];
    EACH_RUN(m) places[m] = row_before ? previous_places[place_of(unit, m)] : place_of(unit, m);
    Carry least;
    do {
        least = 0;
        EACH_RUN(m) {
            incoming[m] = peek(boxes + places[m]);
            least = min(least, incoming[m]);
        }
    } while (least == EMPTY);
    EACH_RUN(m) post(boxes + places[m], EMPTY);
}

#endif

// With `wait`, the reader may be a group of this very launch.
FN void send_carries(global Carry *carries, uint slot, const Carry *outgoing, uint unit, bool wait) {
    carries += slot * ROWS;
#if WAITS
    // Corrupt data must not look like an empty box, or the neighbour would wait for ever.
    if (wait) EACH_RUN(m) post(carries + place_of(unit, m), max(outgoing[m], EMPTY + 1));
#endif
    if (!wait) EACH_RUN(m) carries[place_of(unit, m)] = outgoing[m];
}

FN void receive_carries(Carry *incoming, global Carry *carries, uint slot, uint slots, uint unit,
                        global const uint *previous_places, bool wait) {
#if WAITS
    // Only the first slot needs the table; two copies leave the others with constant offsets.
    if (wait && slot == 0) await_boxes(incoming, carries + (slots - 1) * ROWS, unit, previous_places, true);
    else if (wait) await_boxes(incoming, carries + (slot - 1) * ROWS, unit, previous_places, false);
#endif
    if (!wait) read_carries(incoming, carries, slot, slots, unit, previous_places);
}
