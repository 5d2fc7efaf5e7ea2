// Template: the DFT of RADIX values in registers, for any odd RADIX.
// With w a root of that order, COSINES[k] is (w^k + w^-k) / 2, and SINES[k] is (w^k - w^-k) / 2 over the sine unit.

FN void JOIN(dft, RADIX)(Elem *v) {
    Elem first = v[0], sums[RADIX / 2], differences[RADIX / 2];
    EACH(j, RADIX / 2) {
        sums[j] = add(v[j + 1], v[RADIX - 1 - j]);
        differences[j] = sub(v[j + 1], v[RADIX - 1 - j]);
        v[0] = add(j == 2 ? reduce(v[0]) : v[0], sums[j]);
    }
    EACH(i, RADIX / 2) {
        int k = i + 1;
        Elem even = first, odd = scaled(differences[0], JOIN(SINES, RADIX)[k]);
        EACH(j, RADIX / 2) {
            int power = (j + 1) * k % RADIX;
            even = add_scaled(even, sums[j], JOIN(COSINES, RADIX)[power]);
            if (j > 0 && power != 0) odd = add_scaled(odd, differences[j], JOIN(SINES, RADIX)[power]);
        }
        odd = times_sine_unit(RADIX > 5 ? reduce(odd) : odd);
        v[k] = add(even, odd);
        v[RADIX - k] = sub(even, odd);
    }
}
