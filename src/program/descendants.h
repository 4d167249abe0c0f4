/* descendants.h: the processes below this one, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t processes;
    uint64_t private_bytes;  /* their sum, resident or swapped */
    uint64_t shared_bytes;   /* the most that one has, since they share it with each other */
    uint64_t longest_output; /* of their standard outputs that are files */
} DescendantsUsage;

/* Linux can be built without the lists that the other two functions need. */
bool descendants_can_be_listed(void);
DescendantsUsage descendants_usage(void);
/* Returns when none is left. The caller must be a subreaper. */
void descendants_kill(void);
