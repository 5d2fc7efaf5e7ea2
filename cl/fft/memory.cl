// An element's way to and from global memory.

#if LANES == 1
typedef union { Elem elem; ulong longs[ELEMENT_BYTES / 8]; } ElemBits;

FN ulong long_at(Elem a, int i) { return ((ElemBits){a}).longs[i]; }

FN Elem with_long(Elem a, int i, ulong value) {
    ElemBits bits = {a};
    bits.longs[i] = value;
    return bits.elem;
}

// It has its own plane of the buffer, which keeps the accesses aligned.
FN global ulong *third_long(global const Elem *data, size_t index) { return (global ulong *)data + 2 * PLANE + index; }

FN Elem load(global const Elem *data, size_t index) {
    ulong2 first = stream_in16((global const ulong2 *)data + index);
    Elem a = with_long(with_long(one(), 0, first.x), 1, first.y);
    return ELEMENT_BYTES == 16 ? a : with_long(a, 2, stream_in8(third_long(data, index)));
}

FN void store(global Elem *data, size_t index, Elem a) {
    stream_out16((global ulong2 *)data + index, (ulong2)(long_at(a, 0), long_at(a, 1)), false);
    if (ELEMENT_BYTES > 16) *third_long(data, index) = long_at(a, 2);
}
#else
FN Elem load(global const Elem *data, size_t index) { return data[index]; }
FN void store(global Elem *data, size_t index, Elem a) { data[index] = a; }
#endif
