// Template: a kernel of the carry pass. One that WATCHES reports round-off, and subtracts the bit that `target` names.
// Most squarings do neither, and are a few percent faster in a kernel that has no code for it.

KERNEL(CARRY_GROUP) NAME(CARRY_PARAMETERS, uint2 target) { CARRY_PASS(CARRY_ARGS, WATCHES, target); }
