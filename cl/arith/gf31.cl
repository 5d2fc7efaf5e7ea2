// The field GF(q^2) for q = 2^31 - 1. Every value is from 0 to q inclusive.

#define M31 0x7fffffffu

typedef struct { uint re, im; } Gf31;

// From the range 0 to 2q.
FN uint reduce31(uint a) { return min(a, a - M31); }

FN uint add31(uint a, uint b) { return reduce31(a + b); }
FN uint sub31(uint a, uint b) { return min(a - b, a - b + M31); }
FN uint negate31(uint a) { return M31 - a; }

// Times 2^bits, for bits from 0 to 30.
FN uint rotate31(uint a, int bits) { return (a << bits & M31) | a >> (31 - bits); }

// Half of an even number up to 4q^2. With one factor of a product doubled, bit 31 of the half falls between registers.
FN uint fold31(ulong doubled) { return reduce31(reduce31(doubled >> 32) + ((uint)doubled >> 1)); }

// Multipliers are stored doubled.
FN Gf31 doubled31(Gf31 a) { return (Gf31){2 * a.re, 2 * a.im}; }

FN uint scale31(uint a, uint doubled) {
    ulong product = (ulong)a * doubled;
    return reduce31((uint)(product >> 32) + ((uint)product >> 1));
}

FN uint dot31(uint a, uint v, uint b, uint w) { return fold31((ulong)a * v + (ulong)b * w); }
FN Gf31 mul31(Gf31 a, Gf31 w) { return (Gf31){dot31(a.re, w.re, a.im, 2 * M31 - w.im), dot31(a.re, w.im, a.im, w.re)}; }
FN Gf31 mul_conjugate31(Gf31 a, Gf31 w) {
    return (Gf31){dot31(a.re, w.re, a.im, w.im), dot31(a.re, 2 * M31 - w.im, a.im, w.re)};
}

FN Gf31 square31(Gf31 a) {
    return (Gf31){scale31(add31(a.re, a.im), 2 * sub31(a.re, a.im)), fold31((ulong)(2 * a.re) * (2 * a.im))};
}

// Times the eighth root of unity, 2^15 (1 - i).
FN Gf31 eighth_turn31(Gf31 a) { return (Gf31){rotate31(add31(a.re, a.im), 15), rotate31(sub31(a.im, a.re), 15)}; }
