// Template: a DFT of any odd RADIX, whose inputs may be partly reduced; see whole.cl.
// With w a root of that order, COSINES[k] is (w^k + w^-k) / 2, and SINES[k] is (w^k - w^-k) / 2 over the sine unit.
// Output k factors SINES[k] out, so its row of RATIOS holds the sines of k, 2k, 3k and so on over that.

FN int JOIN(minuend, RADIX)(int j) { return 2 * j < RADIX ? j : RADIX - j; }

FN void JOIN(finish_dft, RADIX)(Elem *v, bool ends) {
    Elem first = v[0], sums[RADIX / 2], differences[RADIX / 2];
    EACH(j, RADIX / 2) {
        sums[j] = v[j + 1];
        differences[j] = v[RADIX - 1 - j];
        v[0] = add(j > 0 ? reduce(v[0]) : v[0], sums[j]);
    }
    EACH(i, RADIX / 2) {
        int k = i + 1;
        Elem even = first, odd = differences[0];
        EACH(j, RADIX / 2) {
            int power = (j + 1) * k % RADIX;
            even = add_scaled(even, sums[j], JOIN(COSINES, RADIX)[power]);
            if (j > 0 && power != 0) odd = add_scaled(odd, differences[j], JOIN(RATIOS, RADIX)[i * (RADIX / 2) + j]);
        }
        sine_butterfly(&even, &odd, JOIN(SINES, RADIX)[k]);
        v[k] = even;
        v[RADIX - k] = odd;
    }
}
