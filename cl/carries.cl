// Carries on their way from one work-group's tiles to another's.

// A buffer of carries holds what leaves each of `slots` stretches of columns. This is the index, in single
// lanes, of what enters one: from the stretch before it, or else the lane before, or else the row before.
FN uint carry_source(uint slot, uint slots, uint place, uint lane) {
    if (slot > 0) return ((slot - 1) * ROWS + place) * LANES + lane;
    if (lane > 0) return ((slots - 1) * ROWS + place) * LANES + lane - 1;
    return ((slots - 1) * ROWS + carry_first_previous(place)) * LANES + LANES - 1;
}

// A unit's share of such a buffer.
typedef struct {
    global Carry *carries;
    uint slot, slots, unit;
    bool wait;  // the other end may be a group of this very launch
} Crossing;

FN void read_carries(Carry *incoming, Crossing crossing) {
    EACH_RUN(m) {
        union { Carry all; CARRY_TYPE lanes[LANES]; } carry;
        EACH(lane, LANES) {
            uint source = carry_source(crossing.slot, crossing.slots, place_of(crossing.unit, m), lane);
            carry.lanes[lane] = ((global const CARRY_TYPE *)crossing.carries)[source];
        }
        incoming[m] = carry.all;
    }
}

#if WAITS
// Within one launch the buffer is a set of mailboxes, which their readers leave empty.
#define EMPTY ((Carry)((ulong)1 << (8 * sizeof(Carry) - 1)))

FN void await_boxes(Carry *incoming, Crossing crossing) {
    // From a unit's second run on they lie at equal steps, which fold into the instructions.
    global Carry *boxes[carry_last_radix];
    EACH(m, 2) {
        uint source = carry_source(crossing.slot, crossing.slots, place_of(crossing.unit, m), 0);
        boxes[m] = crossing.carries + opaque(source);
    }
    EACH_RUN(m) if (m > 1) boxes[m] = boxes[1] + place_of(0, m - 1);
    Carry least;
    do {
        least = 0;
        EACH_RUN(m) {
            incoming[m] = peek(boxes[m]);
            least = min(least, incoming[m]);
        }
    } while (least == EMPTY);
    EACH_RUN(m) post(boxes[m], EMPTY);
}
#endif

FN void send_carries(const Carry *outgoing, Crossing crossing) {
    global Carry *own = crossing.carries + crossing.slot * ROWS;
#if WAITS
    // Corrupt data must not look like an empty box, or the neighbour would wait for ever.
    if (crossing.wait) EACH_RUN(m) post(own + place_of(crossing.unit, m), max(outgoing[m], EMPTY + 1));
#endif
    if (!crossing.wait) EACH_RUN(m) own[place_of(crossing.unit, m)] = outgoing[m];
}

FN void receive_carries(Carry *incoming, Crossing crossing) {
#if WAITS
    if (crossing.wait) await_boxes(incoming, crossing);
#endif
    if (!crossing.wait) read_carries(incoming, crossing);
}
