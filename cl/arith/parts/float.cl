// The part `fp`: complex numbers in floating point, of the type FLOAT. Every value is reduced.

#if FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// The size limits are measured with exactly these roundings.
#pragma OPENCL FP_CONTRACT OFF

typedef WIDE(FLOAT) fp_Scalar;
typedef struct __attribute__((aligned(2 * sizeof(fp_Scalar)))) { fp_Scalar re, im; } fp_Elem;
typedef fp_Elem fp_Factor;
typedef JOIN(FLOAT, 2) fp_Root;
typedef FLOAT fp_Real;
typedef struct { FLOAT cosine, tangent; } fp_Turn;

FN fp_Elem fp_one(void) { return (fp_Elem){(fp_Scalar)1, (fp_Scalar)0}; }
FN fp_Factor fp_as_factor(fp_Elem a) { return a; }
FN fp_Elem fp_as_elem(fp_Factor a) { return a; }
FN fp_Factor fp_spread(fp_Root a) { return (fp_Factor){(fp_Scalar)a.x, (fp_Scalar)a.y}; }

FN fp_Elem fp_reduce(fp_Elem a) { return a; }
FN fp_Elem fp_partly_reduce(fp_Elem a, int terms) { return a; }
FN fp_Elem fp_add(fp_Elem a, fp_Elem b) { return (fp_Elem){a.re + b.re, a.im + b.im}; }
FN fp_Elem fp_sub(fp_Elem a, fp_Elem b) { return (fp_Elem){a.re - b.re, a.im - b.im}; }
FN fp_Elem fp_times(fp_Elem a, fp_Scalar c) { return (fp_Elem){a.re * c, a.im * c}; }
FN fp_Elem fp_quarter(fp_Elem a) { return fp_times(a, (fp_Scalar)0.25f); }

FN fp_Elem fp_add_scaled(fp_Elem sum, fp_Elem a, fp_Real c) {
    return (fp_Elem){fma(a.re, (fp_Scalar)c, sum.re), fma(a.im, (fp_Scalar)c, sum.im)};
}

FN fp_Elem fp_mul(fp_Elem a, fp_Factor w) {
    return (fp_Elem){fma(a.re, w.re, -a.im * w.im), fma(a.im, w.re, a.re * w.im)};
}
FN fp_Elem fp_mul_conjugate(fp_Elem a, fp_Factor w) { return fp_mul(a, (fp_Factor){w.re, -w.im}); }
FN fp_Elem fp_product(fp_Elem a, fp_Elem b) { return fp_mul(a, b); }
FN fp_Elem fp_square(fp_Elem a) { return (fp_Elem){fma(a.re, a.re, -a.im * a.im), (a.re + a.re) * a.im}; }

FN fp_Elem fp_square_less_product(fp_Elem a, fp_Elem b, fp_Elem c) {
    fp_Elem less = fp_product(b, c);
    return (fp_Elem){fma(a.re, a.re, fma(-a.im, a.im, -less.re)), fma(a.re + a.re, a.im, -less.im)};
}

// The difference is 2a less the sum.
FN void fp_mul_butterfly(fp_Elem *a, fp_Elem *b, fp_Factor w, bool conjugate) {
    fp_Scalar sine = conjugate ? -w.im : w.im;
    fp_Elem sum = {fma(b->re, w.re, fma(-b->im, sine, a->re)), fma(b->im, w.re, fma(b->re, sine, a->im))};
    *b = fp_add_scaled((fp_Elem){-sum.re, -sum.im}, *a, 2);
    *a = sum;
}

// Times the fourth root of unity, -i, which is also the sine unit.
FN fp_Elem fp_quarter_turn(fp_Elem a) { return (fp_Elem){a.im, -a.re}; }

FN void fp_sine_butterfly(fp_Elem *a, fp_Elem *b, fp_Real sine) {
    fp_Elem even = *a, odd = fp_quarter_turn(*b);
    *a = fp_add_scaled(even, odd, sine);
    *b = fp_add_scaled(even, odd, -sine);
}

FN fp_Elem fp_turned(fp_Elem a, fp_Turn turn) {
    return fp_times(fp_add_scaled(a, fp_quarter_turn(a), turn.tangent), (fp_Scalar)turn.cosine);
}

// Factoring out the cosine leaves six fused multiply-adds.
FN void fp_butterfly(fp_Elem *a, fp_Elem *b, Angle angle, fp_Turn turn) {
    fp_Elem even = *a, odd = angle.past_quarter ? fp_quarter_turn(*b) : *b;
    if (angle.k == 0) {
        *a = fp_add(even, odd);
        *b = fp_sub(even, odd);
    } else {
        odd = fp_add_scaled(odd, fp_quarter_turn(odd), turn.tangent);
        *a = fp_add_scaled(even, odd, turn.cosine);
        *b = fp_add_scaled(even, odd, -turn.cosine);
    }
}

#if FP64
FN fp_Elem fp_conjugate_if(fp_Elem a, bool wanted) {
    return (fp_Elem){a.re, BITS_AS(double, BITS_AS(ulong, a.im) ^ ((ulong)wanted << 63))};
}

#if LANES == 1
// The weights keep all data far below 2, so the top bit of an exponent is spare.
#define SPARE_BIT (1UL << 62)
FN fp_Elem fp_with_phase(fp_Elem a, bool phase) {
    return (fp_Elem){a.re, as_double((as_ulong(a.im) & ~SPARE_BIT) | phase * SPARE_BIT)};
}
FN fp_Elem fp_without_phase(fp_Elem a) { return fp_with_phase(a, false); }
FN bool fp_has_phase(fp_Elem a, bool wanted) { return (as_uint2(a.im).y >> 30 & 1) == wanted; }
#endif
#else
FN fp_Elem fp_conjugate_if(fp_Elem a, bool wanted) {
    return (fp_Elem){a.re, as_float(as_uint(a.im) ^ (uint)wanted << 31)};
}

// It shares 16 bytes with a residue, which has the phase bit.
FN fp_Elem fp_with_phase(fp_Elem a, bool phase) { return a; }
FN fp_Elem fp_without_phase(fp_Elem a) { return a; }
FN bool fp_has_phase(fp_Elem a, bool wanted) { return true; }

// For joins/integer_words.cl. A unit's words share their row's weight, so it goes into the twiddles, which are fewer.
typedef float fp_RowWeight;
typedef float fp_ColumnWeight;

FN float fp_doubled(float a, int times) { return as_float(as_int(a) + times * (1 << 23)); }
FN float fp_row_product(float a, float b, int wholes, bool inverse) {
    return fp_doubled(a * b, inverse ? wholes : -wholes);
}
FN fp_Elem fp_with_row_weight(fp_Elem a, float weight) { return fp_times(a, weight); }

FN float fp_weigh(StoredWord word, float row, float column, int halved) { return word * fp_doubled(column, -halved); }

FN void fp_weigh_butterfly(float *a, float *b, StoredWord word, float row, float column, int halved) {
    *b = fma(-(float)word, fp_doubled(column, -halved), *a);
    *a = fma((float)word, fp_doubled(column, -halved), *a);
}
#endif
