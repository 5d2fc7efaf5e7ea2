// Between the number's plain little-endian bits and its words, so that the host moves only p / 8 bytes.

FN uint first_bit(uint word, uint exponent) { return ((ulong)word * exponent + WORDS - 1) / WORDS; }

// A word's index in the matrix; and from that its tile, its lane, and where a buffer of words has it.
FN uint shifted(uint word) { return (word + WORD_SHIFT) % WORDS; }
FN uint tile_of(uint word) { return word % (2 * LANE_COLUMNS) / RUN; }
FN uint lane_of(uint word) { return word / (2 * LANE_COLUMNS) % LANES; }

FN uint stored_at(uint word, uint place) {
    return word_index(tile_of(word), word % RUN, place) * LANES + lane_of(word);
}

// Up to 57 bits from `start`, in the low end of the result.
FN ulong bits_at(global const ulong *number, uint start) {
    return number[start / 64] >> start % 64 | number[start / 64 + 1] << 1 << (63 - start % 64);
}

// Each work-item makes one balanced word: its bits read as signed, plus the borrow of the word below.
KERNEL(PLAIN_GROUP) unpack(global WORD_TYPE *words, global CARRY_TYPE *carries, global const uint *restrict places,
                           global const ulong *number, uint exponent) {
    uint word = get_global_id(0), start = first_bit(word, exponent), bits = first_bit(word + 1, exponent) - start;
    long digit = (long)(bits_at(number, start) << (64 - bits)) >> (64 - bits);
    digit += bits_at(number, (word == 0 ? exponent : start) - 1) & 1;
    words[stored_at(shifted(word), places[shifted(word) / (2 * COLUMNS)])] = digit;
    if (word < WORDS / RUN) carries[word] = 0;
}

// Each work-item adds up the words and carries that start in its CHUNK of longs. A carry can cross any number
// of chunks, so what is left over goes to the host, after the chunks.
KERNEL(PLAIN_GROUP) pack(global const WORD_TYPE *words, global const CARRY_TYPE *carries,
                         global const uint *restrict places, global ulong *number, uint exponent) {
    uint chunk = get_global_id(0), bit = chunk * CHUNK * 64;
    uint word = bit == 0 ? 0 : (ulong)(bit - 1) * WORDS / exponent + 1, start = first_bit(word, exponent);
    long pending = 0;
    for (int i = 0; i < CHUNK; i++) {
        ulong packed = 0;
        for (int byte = 0; byte < 8; byte++, bit += 8) {
            for (; word < WORDS && start < bit + 8; start = first_bit(++word, exponent)) {
                uint at = shifted(word), place = places[at / (2 * COLUMNS)];
                long value = words[stored_at(at, place)];
                Stretch tile = {tile_of(at), CARRY_TILES};
                if (at % RUN == 0) value += carries[carry_source(tile, place, lane_of(at))];
                pending += (long)((ulong)value << (start - bit));
            }
            packed |= (ulong)(pending & 255) << 8 * byte;
            pending >>= 8;
        }
        number[chunk * CHUNK + i] = packed;
    }
    number[get_global_size(0) * CHUNK + chunk] = pending;
}
