/* printout.h: what a kernel prints on a GPU. The driver writes its whole buffer to standard output
 * once the kernel has ended, and cannot be stopped, so that goes to a file in memory first. */
#pragma once

#include "base/error.h"

typedef struct {
    int file, real_output; /* both -1 if standard output could not be diverted */
} Printout;

/* Comes before the launch. */
Printout printout_catch(void);
/* Shows what was caught, or only its end if `has_run` is false because of Ctrl-C or a timeout.
 * False if the launch or the showing failed. */
bool printout_show(Printout printout, bool has_run, Error *err);
/* Called during a wait: tells the user, once, why a printing kernel shows nothing yet. */
void printout_explain_wait(double seconds_so_far);
