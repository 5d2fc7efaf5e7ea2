// Template: the consumers' way through the second of a tile's three stages. See producers.cl.

// From the producers' outputs to the last stage's inputs.
FN void PASS(consumers_descend)(Elem *v, local Slice *buffer, Twiddles tables) {
    await_leaders(CONSUMERS);
    PASS(second_read)(v, buffer, 0, true);
    PASS(second_sweep)(v, tables, true);
    if (SKEW) sync_warp();
    release_followers(CONSUMERS);
    PASS(second_cross)(v, buffer, true);
}

// And back.
FN void PASS(consumers_ascend)(Elem *v, local Slice *buffer, Twiddles tables) {
    PASS(second_cross)(v, buffer, false);
    PASS(second_sweep)(v, tables, false);
    if (SKEW) sync_warp();
    PASS(second_write)(v, buffer, 0, true);
}
