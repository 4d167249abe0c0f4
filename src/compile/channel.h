/* channel.h: messages between the shell and the worker that runs NVRTC.
 * The shell sends its Toolkit once, and then packed requests. The worker answers each with a
 * Verdict and a packed result. */
#pragma once

#include "base/text.h"

/* The worker's argv[0]. Its one argument is the shell's process id. */
#define WORKER_NAME "gridsh-nvrtc"

enum { WORKERS_SOCKET = 3, EXIT_STACK_OVERFLOW = 86 };

typedef struct {
    bool is_given;
    Error error; /* why it is not */
} Verdict;

/* These fail after Ctrl-C, or once the other process has gone. */
bool channel_send(int socket, Text *message);
bool channel_receive(int socket, Text *message);
