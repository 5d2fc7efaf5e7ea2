// What the parts share.

// A butterfly's root is the k-th power of one of this order, and `past_quarter` times -i. See butterfly().
typedef struct {
    int k, order;
    bool past_quarter, ends;
} Angle;

FN bool is_eighth(Angle angle) { return 8 * angle.k == angle.order; }

// From -range to range, to 0 to range, by adding `range` or not. Hopper does it in one instruction.
FN uint lifted(int a, uint range) { return least(a, a + range); }

// (int)a + upper_half(a) * 2^32 = a
FN int upper_half(long a) { return (int)(a >> 32) + (int)((uint)a >> 31); }

// For a part whose weights are rotations: from the range 0 to 2 * bits - 1.
FN int wrapped(uint rotation, uint bits) { return min(rotation, rotation - bits); }
