// The vocabulary of every kernel. The plan's constants come before this file; ../README.md describes them.

#define FN static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define LOOP _Pragma("nounroll")
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// On a CPU, one work-item holds a whole tile in each of LANES vector lanes, and loops over its butterflies.
// On a GPU, LANES is 1 and a work-group shares a tile, which stays in registers only if every loop is unrolled.
#if LANES > 1
#define WIDE(type) JOIN(type, LANES)
#define EACH_ROUND(round, count) LOOP for (int round = 0; round < (count); round++)
#define WORK_ITEM 0u
#else
#define WIDE(type) type
#define EACH_ROUND EACH
#define WORK_ITEM ((uint)get_local_id(0))
#endif

#define CONVERT(type, value) JOIN(convert_, WIDE(type))(value)
#define BITS_AS(type, value) JOIN(as_, WIDE(type))(value)

typedef WIDE(long) Integer;
typedef WIDE(CARRY_TYPE) Carry;
typedef WIDE(WORD_TYPE) StoredWord;

#define WORDS (2u * ROWS * COLUMNS)
#define LANE_COLUMNS (COLUMNS / LANES)
