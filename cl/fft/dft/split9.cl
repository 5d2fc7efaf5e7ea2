// Template: a DFT of 9 as three by three; see whole.cl. It takes a residue two thirds of odd.cl's products.

FN int minuend9(int j) { return j < 6 ? j : j - 3; }

FN void finish_dft9(Elem *v, bool ends) {
    Elem grid[3][3];
    EACH(j, 3) {
        Elem line[3] = {v[j], v[j + 3], v[j + 6]};
        finish_dft3(line, true);
        EACH(k, 3) grid[k][j] = j * k > 0 ? turned(line[k], ROOTS9[j * k]) : partly_reduce(line[k], k > 0 ? 4 : 6);
    }
    EACH(k, 3) dft3(grid[k]);
    EACH(k, 9) v[k] = grid[k % 3][k / 3];
}
