// Template: a DFT of 16 by the split radix; see whole.cl. Radix 2 would turn an odd output of the two odd quarters
// twice, by an eighth and by a 16th. Turning it once saves a residue two of ten products.

FN int minuend16(int j) { return j % 8; }

FN void finish_dft16(Elem *v, bool ends) {
    Elem even[8], quarters[2][4];
    EACH(j, 8) even[j] = v[2 * j];
    finish_dft8(even, false);
    EACH(i, 2) EACH(k, 2) {
        Elem *outputs = quarters[i] + k;
        outputs[0] = v[2 * i + 1 + 8 * k];
        outputs[2] = v[2 * i + 5 + 8 * k];
        butterfly(outputs, outputs + 2, k, 4, ROOTS4, k == 1);  // a product takes lazy values
    }
    EACH(k, 4) {
        Elem odd[2] = {quarters[0][k], quarters[1][k]};
        if (k % 2 == 0) {
            butterfly(odd, odd + 1, k, 8, ROOTS8, false);
            EACH(i, 2) butterfly(even + k + 4 * i, odd + i, k + 4 * i, 16, ROOTS16, ends);
        } else {
            // The quarters take the powers k and 3k of the root, and the ninth is minus the first.
            Elem sums[2] = {turned(odd[0], ROOTS16[k]), odd[1]};
            butterfly(sums, sums + 1, 3 * k % 8, 16, ROOTS16, false);
            EACH(i, 2) odd[i] = sums[k == 3 ? 1 - i : i];
            EACH(i, 2) butterfly(even + k + 4 * i, odd + i, i, 4, ROOTS4, ends);
        }
        EACH(i, 2) v[k + 4 * i] = even[k + 4 * i], v[k + 4 * i + 8] = odd[i];
    }
}
