/* protocol.h: the messages between a user's program and gridsh, which owns the device.
 * The program sends each call of the runtime by name. gridsh reads and writes the program's memory
 * itself, and may give some orders before it answers. */
#pragma once

#include <stdint.h>

/* The descriptor that the program inherits. It is high, to stay clear of the program's own. */
enum { PROGRAM_SOCKET = 200 };
/* Without optimisation, Thrust puts some thirty frames between a program's line and its call. */
enum { CALL_NAME_BYTES = 48, CALL_NUMBERS = 16, CALL_FRAMES = 48, CALL_MOST_BYTES = 32 << 10 };

typedef struct {
    uint64_t address; /* within the instruction that is running, or that made the call */
    uint64_t base;    /* the canonical frame address, from which its variables are placed */
} CallFrame;

typedef struct {
    char name[CALL_NAME_BYTES];
    uint64_t numbers[CALL_NUMBERS];
    uint32_t awaits_answer, frame_count;
    CallFrame frames[CALL_FRAMES];
    /* Then come the bytes of a name, or of a launch's arguments. */
} CallHead;

typedef enum {
    ORDER_ANSWER,  /* a status, and then the call's results */
    ORDER_RESERVE, /* address, bytes: make inaccessible pages. The program sends "reserved" */
    ORDER_PROTECT, /* address, bytes, protection. The program sends "protected" */
    ORDER_PRINT,   /* the bytes go to the standard output */
} OrderKind;

typedef struct {
    uint64_t kind;
    uint64_t numbers[CALL_NUMBERS];
} OrderHead;
