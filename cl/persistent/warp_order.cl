// Warps go to the four schedulers in turn, so five or six consumer warps crowd the first two. In a group of twelve
// warps the last four then swap in pairs, which puts the producers on the other two.

#undef WORK_ITEM
#define WORK_ITEM ((uint)get_local_id(0) ^ (get_local_size(0) == FULL_GROUP ? (uint)get_local_id(0) >> 2 & 64 : 0))
