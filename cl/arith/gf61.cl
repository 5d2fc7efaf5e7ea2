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

// a = (int)a + upper_half(a) * 2^32
FN int upper_half(long a) { return (int)(a >> 32) + (int)((uint)a >> 31); }

FN long accumulate61(long sum, long a, int x, int y) { return mad_wide(upper_half(a), y, mad_wide((int)a, x, sum)); }

// sum + a * 2^30, which adds at most 2u.
FN long raise61(long sum, long a) { return accumulate61(sum, a, 1 << 30, 2); }

// Products take lazy values and give reduced ones. Each term adds at most 3.5u to the sum of the upper
// limbs, and 1.75u to that of the lower.
FN long scale61(long a, Limbs61 w) {
    return reduce61(accumulate61(raise61(0, accumulate61(0, a, w.y, w.w)), a, w.x, w.z));
}

FN long dot61(long a, Limbs61 v, long b, Limbs61 w) {
    long upper = accumulate61(accumulate61(0, a, v.y, v.w), b, w.y, w.w);
    return reduce61(accumulate61(accumulate61(raise61(0, upper), a, v.x, v.z), b, w.x, w.z));
}

FN Gf61 mul61(Gf61 a, Limbs61 re, Limbs61 im) { return (Gf61){dot61(a.re, re, -a.im, im), dot61(a.re, im, a.im, re)}; }
FN Gf61 mul_conjugate61(Gf61 a, Limbs61 re, Limbs61 im) {
    return (Gf61){dot61(a.re, re, a.im, im), dot61(-a.re, im, a.im, re)};
}

// Two values that are used once are not worth a Limbs61. With b = x + y * 2^30, b * 2^31 = y + 2x * 2^30.
// For `a` within 2u and b reduced, this adds about 2u to the lower sum and 3u to the upper.
FN long2 cross61(long2 sums, long a, long b) {
    int low = (int)a, high = 2 * upper_half(a);
    int2 w = split61(b);
    return (long2)(mad_wide(high, w.y, mad_wide(low, w.x, sums.x)),
                   mad_wide(high, 2 * w.x, mad_wide(low, w.y, sums.y)));
}

FN long total61(long2 sums) { return reduce61(raise61(sums.x, sums.y)); }

// From `a` within 2u and b reduced, to reduced.
FN Gf61 product61(Gf61 a, Gf61 b) {
    return (Gf61){total61(cross61(cross61(0, a.re, b.re), -a.im, b.im)),
                  total61(cross61(cross61(0, a.re, b.im), a.im, b.re))};
}

// a^2 + c. Both reduced, to reduced.
FN Gf61 square_plus61(Gf61 a, Gf61 c) {
    long2 re = cross61((long2)(c.re, 0), a.re + a.im, reduce61(a.re - a.im)),
          im = cross61((long2)(c.im, 0), 2 * a.re, a.im);
    return (Gf61){total61(re), total61(im)};
}

// Times the eighth root of unity, 2^30 (1 - i). Lazy to within 2u.
FN Gf61 eighth_turn61(Gf61 a) {
    long re = shift61(a.re, 30), im = shift61(a.im, 30);
    return (Gf61){re + im - M61, im - re};
}
