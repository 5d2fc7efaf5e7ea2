// Carries on their way from one work-group's tiles to another's.

// The adjacent tiles that one group takes.
typedef struct {
    uint index, count;
    bool waits;  // for its carries, since the stretch before is in this very launch
} Stretch;

// A buffer of carries holds what leaves each stretch. This is the index, in single lanes, of what enters one:
// from the stretch before it, or else the lane before, or else the row before.
FN uint carry_source(Stretch stretch, uint place, uint lane) {
    if (stretch.index > 0) return ((stretch.index - 1) * ROWS + place) * LANES + lane;
    if (lane > 0) return ((stretch.count - 1) * ROWS + place) * LANES + lane - 1;
    return ((stretch.count - 1) * ROWS + carry_first_previous(place)) * LANES + LANES - 1;
}

FN void read_carries(Carry *incoming, global Carry *carries, Stretch stretch, uint unit) {
    EACH_RUN(m) {
        union { Carry all; CARRY_TYPE lanes[LANES]; } carry;
        EACH(lane, LANES) {
            uint source = carry_source(stretch, place_of(unit, m), lane);
            carry.lanes[lane] = ((global const CARRY_TYPE *)carries)[source];
        }
        incoming[m] = carry.all;
    }
}

#if WAITS
// Within one launch the buffer is a set of mailboxes, which their readers leave empty.
#define EMPTY ((Carry)((ulong)1 << (8 * sizeof(Carry) - 1)))

FN void await_boxes(Carry *incoming, global Carry *carries, Stretch stretch, uint unit) {
    // From a unit's second run on they lie at equal steps, which fold into the instructions.
    global Carry *boxes[carry_last_radix];
    EACH(m, 2) {
        uint source = carry_source(stretch, place_of(unit, m), 0);
        boxes[m] = carries + opaque(source);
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

FN void send_carries(const Carry *outgoing, global Carry *carries, Stretch stretch, uint unit) {
    global Carry *own = carries + stretch.index * ROWS;
#if WAITS
    // Corrupt data must not look like an empty box, or the neighbour would wait for ever.
    if (stretch.waits) EACH_RUN(m) post(own + place_of(unit, m), max(outgoing[m], EMPTY + 1));
#endif
    if (!stretch.waits) EACH_RUN(m) own[place_of(unit, m)] = outgoing[m];
}

FN void receive_carries(Carry *incoming, global Carry *carries, Stretch stretch, uint unit) {
#if WAITS
    if (stretch.waits) await_boxes(incoming, carries, stretch, unit);
#endif
    if (!stretch.waits) read_carries(incoming, carries, stretch, unit);
}
