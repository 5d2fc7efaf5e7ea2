// A group that has a multiprocessor to itself has no other group to hide its waits for memory, but it has
// registers to spare. So while it works on one tile, the previous one leaves and the next arrives.
// They do so in LEGS, one for each stage from the first, since a burst of traffic would hold up local memory too.

#define LEGS 4

// A work-item's values of the first stage, which lie `stride` apart in memory.
typedef struct {
    Elem leaving[RELAY_VALUES], arriving[RELAY_VALUES];
    global Elem *to, *from;
    bool stores, loads;
    int values, leg;
    size_t stride;
} Relay;

// Given no relay, a tile is loaded and stored at once.
FN bool relayed(const Relay *relay) { return (SQUARE_RELAYS || CARRY_RELAYS) && relay; }

#define EACH_IN_LEG(j, relay) EACH(j, RELAY_VALUES) if (j < relay->values && j * LEGS / RELAY_VALUES == relay->leg)

// What arrives takes the registers of what has just left.
FN void run_leg(Relay *relay) {
    if (!relayed(relay)) return;
    if (relay->stores) EACH_IN_LEG(j, relay) store(relay->to, j * relay->stride, relay->leaving[j]);
    EACH_IN_LEG(j, relay) relay->arriving[j] = one();
    if (relay->loads) EACH_IN_LEG(j, relay) relay->arriving[j] = load(relay->from, j * relay->stride);
    relay->leg++;
}

// Runs the legs that are left, and starts again with nothing to move.
FN void finish_legs(Relay *relay) {
    if (!relayed(relay)) return;
    EACH(leg, LEGS) run_leg(relay);
    EACH(j, RELAY_VALUES) relay->leaving[j] = one();  // frees their registers
    relay->leg = 0;
    relay->stores = relay->loads = false;
}

FN void send_for(Relay *relay, global Elem *from, bool wanted) {
    relay->from = from;
    relay->loads = wanted;
}

FN void start_relay(Relay *relay, global Elem *from, bool wanted, int values, size_t stride) {
    relay->values = values;
    relay->stride = stride;
    relay->leg = 0;
    relay->to = from;
    relay->stores = false;
    send_for(relay, from, wanted);
    finish_legs(relay);
}

FN void take_over(Elem *u, const Relay *relay, int values) { EACH(j, values) u[j] = relay->arriving[j]; }

FN void hand_over(Relay *relay, const Elem *u, int values, global Elem *to, bool wanted) {
    EACH(j, values) relay->leaving[j] = u[j];
    relay->to = to;
    relay->stores = wanted;
}
