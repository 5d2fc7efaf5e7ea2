// Complex arithmetic in doubles.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// The size limits are measured with exactly these roundings.
#pragma OPENCL FP_CONTRACT OFF

typedef WIDE(double) Scalar;
typedef struct __attribute__((aligned(16 * LANES))) { Scalar re, im; } Elem;
typedef Elem Factor;     // a multiplier, different in each lane
typedef double2 Root;    // a multiplier that all lanes share
typedef double Real;     // a constant of an odd butterfly
typedef double2 Turn;    // a constant root of unity, as (cosine, tangent)

FN Elem make_elem(Scalar re, Scalar im) { return (Elem){re, im}; }
FN Scalar real_part(Elem a) { return a.re; }
FN Scalar imaginary_part(Elem a) { return a.im; }

FN Elem load(global const Elem *data, size_t index) {
#if LANES > 1
    return data[index];
#else
    double2 a = as_double2(stream_in16((global const ulong2 *)data + index));
    return make_elem(a.x, a.y);
#endif
}

FN void store(global Elem *data, size_t index, Elem a, bool pinned) {
#if LANES > 1
    data[index] = a;
#else
    stream_out16((global ulong2 *)data + index, as_ulong2((double2)(a.re, a.im)), pinned);
#endif
}

#if LANES == 1
FN ulong part_of(Elem a, int i) { return as_ulong(i == 0 ? a.re : a.im); }
FN Elem with_part(Elem a, int i, ulong part) {
    return make_elem(i == 0 ? as_double(part) : a.re, i == 1 ? as_double(part) : a.im);
}

// For handover.cl. The weights keep all data far below 2, so the top bit of an exponent is spare.
#define STAMP_BIT (1UL << 62)
FN Elem stamped(Elem a, bool stamp) { return with_part(a, 1, (part_of(a, 1) & ~STAMP_BIT) | stamp * STAMP_BIT); }
FN Elem unstamped(Elem a) { return stamped(a, false); }
FN bool has_stamp(Elem a, bool wanted) { return (as_uint2(a.im).y >> 30 & 1) == wanted; }
#endif

FN Factor as_factor(Elem a) { return a; }
FN Elem as_elem(Factor a) { return a; }
FN Factor spread(Root a) { return make_elem((Scalar)a.x, (Scalar)a.y); }

FN Elem one(void) { return make_elem((Scalar)1, (Scalar)0); }
FN Elem reduce(Elem a) { return a; }
FN Elem add(Elem a, Elem b) { return make_elem(a.re + b.re, a.im + b.im); }
FN Elem sub(Elem a, Elem b) { return make_elem(a.re - b.re, a.im - b.im); }
FN Elem quarter(Elem a) { return make_elem(a.re * 0.25, a.im * 0.25); }

FN Elem conjugate_if(Elem a, bool wanted) {
    return make_elem(a.re, BITS_AS(double, BITS_AS(ulong, a.im) ^ ((ulong)wanted << 63)));
}

FN Elem mul(Elem a, Factor w) { return make_elem(fma(a.re, w.re, -a.im * w.im), fma(a.im, w.re, a.re * w.im)); }
FN Elem mul_conjugate(Elem a, Factor w) { return mul(a, make_elem(w.re, -w.im)); }
FN Elem product(Elem a, Elem b) { return mul(a, b); }
FN Elem square(Elem a) { return make_elem(fma(a.re, a.re, -a.im * a.im), (a.re + a.re) * a.im); }

FN Elem square_minus(Elem a, Elem c) {
    return make_elem(fma(a.re, a.re, fma(-a.im, a.im, -c.re)), fma(a.re + a.re, a.im, -c.im));
}

// sum + c * a
FN Elem add_scaled(Elem sum, Elem a, Real c) {
    return make_elem(fma(a.re, (Scalar)c, sum.re), fma(a.im, (Scalar)c, sum.im));
}

// (a, b) becomes (a + w b, a - w b), or the same with the conjugate of w. The difference is 2a less the sum.
FN void mul_butterfly(Elem *a, Elem *b, Factor w, bool conjugate) {
    Scalar sine = conjugate ? -w.im : w.im;
    Elem sum = make_elem(fma(b->re, w.re, fma(-b->im, sine, a->re)), fma(b->im, w.re, fma(b->re, sine, a->im)));
    *b = add_scaled(make_elem(-sum.re, -sum.im), *a, 2);
    *a = sum;
}

// Times the fourth root of unity, -i.
FN Elem quarter_turn(Elem a) { return make_elem(a.im, -a.re); }

// (a, b) becomes (a + s b, a - s b), where s is a sine times the sine unit, -i.
FN void sine_butterfly(Elem *a, Elem *b, Real sine) {
    Elem even = *a, odd = quarter_turn(*b);
    *a = add_scaled(even, odd, sine);
    *b = add_scaled(even, odd, -sine);
}

// (a, b) becomes (a + w^k b, a - w^k b), for w of an order that is a power of two; turns[k] holds w^k.
// Factoring out the cosine leaves six fused multiply-adds.
FN void butterfly(Elem *a, Elem *b, int k, int order, constant Turn *turns) {
    Elem even = *a, odd = *b;
    if (k > 0 && 4 * k >= order) {
        odd = quarter_turn(odd);
        k -= order / 4;
    }
    if (k == 0) {
        *a = add(even, odd);
        *b = sub(even, odd);
    } else {
        odd = add_scaled(odd, quarter_turn(odd), turns[k].y);
        *a = add_scaled(even, odd, turns[k].x);
        *b = add_scaled(even, odd, -turns[k].x);
    }
}
