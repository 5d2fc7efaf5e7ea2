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

// From the range 0 to 2q^2.
FN uint fold31(ulong a) { return add31((uint)a & M31, reduce31((uint)(a >> 31))); }

FN uint scale31(uint a, uint b) {
    ulong product = (ulong)a * b;
    return add31((uint)product & M31, (uint)(product >> 31));
}

FN Gf31 mul31(Gf31 a, Gf31 w) {
    return (Gf31){fold31((ulong)a.re * w.re + (ulong)a.im * negate31(w.im)), fold31((ulong)a.re * w.im + (ulong)a.im * w.re)};
}

FN Gf31 square31(Gf31 a) { return (Gf31){scale31(add31(a.re, a.im), sub31(a.re, a.im)), fold31((ulong)(2 * a.re) * a.im)}; }

// Times the eighth root of unity, 2^15 (1 - i).
FN Gf31 eighth_turn31(Gf31 a) { return (Gf31){rotate31(add31(a.re, a.im), 15), rotate31(sub31(a.im, a.re), 15)}; }
