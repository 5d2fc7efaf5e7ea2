// The field GF(q^2) for q = 2^61 - 1, in signed and lazily reduced longs.
//
// Ranges are in units of u = 2^60 + 2^34. A reduced value is within 1u of zero, and a lazy one within 6u.

#define M61 ((1L << 61) - 1)

typedef struct { long re, im; } Gf61;

// A multiplier w, in the form that needs no carry chain: w = x + y * 2^30 and w * 2^32 = z + w * 2^30,
// with x and z within 2^29 and y and w within 2^30 + 2^5.
typedef int4 Limbs61;

// Lazy to reduced.
FN long reduce61(long a) {
    int wraps = ((int)(a >> 32) + (1 << 28)) >> 29;
    return as_long((int2)((int)a, mad_low(wraps, -(1 << 29), a >> 32))) + wraps;
}

// Times 2^bits, for bits from 0 to 60: a part from 0 to 2u, plus `a` over 2^(61 - bits). Lazy stays lazy.
FN long shift61(long a, int bits) { return (long)((ulong)a << bits & M61) + (a >> (61 - bits)); }

FN int2 split61(long reduced) {
    int low = (int)((uint)reduced << 2) >> 2;
    return (int2)(low, (int)((reduced - low) >> 30));
}

FN Limbs61 limbs61(long reduced) { return (int4)(split61(reduced), split61(reduce61(shift61(reduced, 32)))); }
FN long join61(Limbs61 w) { return mad_wide(w.y, 1 << 30, w.x); }

// sum + low * x + high * y, where a = low + high * 2^32 in signed halves.
FN long accumulate61(long sum, long a, int x, int y) {
    int low = (int)a, high = (int)(a >> 32) + (int)((uint)low >> 31);
    return mad_wide(high, y, mad_wide(low, x, sum));
}

// Times 2^30, to within 2u.
FN long raise61(long a) { return accumulate61(0, a, 1 << 30, 2); }

// Products take lazy values and give reduced ones. Each term adds at most 3.5u to the sum of the upper
// limbs, and 1.75u to that of the lower.
FN long scale61(long a, Limbs61 w) { return reduce61(accumulate61(raise61(accumulate61(0, a, w.y, w.w)), a, w.x, w.z)); }

FN long dot61(long a, Limbs61 v, long b, Limbs61 w) {
    long upper = accumulate61(accumulate61(0, a, v.y, v.w), b, w.y, w.w);
    return reduce61(accumulate61(accumulate61(raise61(upper), a, v.x, v.z), b, w.x, w.z));
}

FN Gf61 mul61(Gf61 a, Limbs61 re, Limbs61 im) { return (Gf61){dot61(a.re, re, -a.im, im), dot61(a.re, im, a.im, re)}; }
FN Gf61 mul_conjugate61(Gf61 a, Limbs61 re, Limbs61 im) { return (Gf61){dot61(a.re, re, a.im, im), dot61(-a.re, im, a.im, re)}; }

// Reduced to reduced.
FN Gf61 square61(Gf61 a) {
    return (Gf61){scale61(a.re + a.im, limbs61(reduce61(a.re - a.im))), scale61(2 * a.re, limbs61(a.im))};
}

// Times the eighth root of unity, 2^30 (1 - i). Lazy to within 2u.
FN Gf61 eighth_turn61(Gf61 a) {
    long re = shift61(a.re, 30), im = shift61(a.im, 30);
    return (Gf61){re + im - M61, im - re};
}
