/* child.h: a user's program, running as a child process whose CUDA calls come to gridsh. */
#pragma once

#include "base/text.h"
#include "cudart/protocol.h"
#include "device/backend.h"

#include <sys/types.h>

/* Small enough to stay in the cache between its two copies. */
enum { STAGING_BYTES = 2 << 20 };

typedef struct {
    pid_t process; /* 0 once it has been waited for */
    int socket, executable;
    int output;    /* a file with its standard output, if that is kept; else -1 */
    int status;    /* as from waitpid */
    void *staging; /* the caller's, for copies between the program and a device */
} Child;

typedef struct {
    const char *executable;
    size_t executable_bytes;
    char *const *arguments; /* they end with NULL */
    const char *input;      /* NULL for gridsh's own */
    size_t input_bytes;
    bool keeps_output;
} ChildRequest;

/* The caller closes the child after a failure too. */
bool child_start(Child *child, const ChildRequest *request, Error *err);
/* Kills it, if it is still running. */
void child_close(Child *child);

typedef struct {
    CallHead head;
    char bytes[CALL_MOST_BYTES];
    size_t byte_count;
} ChildCall;

typedef enum { CHILD_CALLED, CHILD_ENDED, CHILD_IS_BUSY } ChildNews;

/* Waits for a call or for the end, until `seconds` have passed or a signal comes. */
ChildNews child_listen(Child *child, double seconds, ChildCall *call);
void child_send(const Child *child, const OrderHead *order, const char *bytes, size_t count);

/* False if some of the bytes are not accessible in the program. */
bool child_read(const Child *child, uint64_t address, void *to, size_t bytes);
bool child_write(const Child *child, uint64_t address, const void *from, size_t bytes);
/* The host's side of the transfer is an address in the program. `*is_accessible` turns false if it
 * is not all there. */
bool child_transfer(Child *child, Backend *device, Direction direction, const Transfer *transfer,
                    bool *is_accessible, Error *err);
