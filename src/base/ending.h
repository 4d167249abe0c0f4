/* ending.h: leaving nothing behind, whether the process ends by exit, by a signal or by `restart`.
 * Only the main thread may call these, except for ending_by_signal. */
#pragma once

#include <stdbool.h>

/* Hooks into exit, and catches the signals that would end the process, but for those ignored. */
void ending_watch(void);

/* What has to be undone if the process ends now. It may run in a signal handler. */
typedef void Duty(void *context);
void ending_add_duty(Duty *duty, void *context);
void ending_drop_duty(Duty *duty, void *context);
/* For duties: writes to a terminal, unless that would mean waiting for it. */
void ending_write(int terminal, const char *text);

/* Between these two, a signal waits to end the process. Pairs may nest. */
void ending_postpone(void);
void ending_allow(void);

/* Ends the shell's children, unless the signal is SIGPIPE. Then it carries out the duties, and lets
 * the signal take its default action. */
void ending_by_signal(int signal_number);
/* Carries out the duties. False, after a message, if some of the output could not be written. */
bool ending_tidy_up(void);
/* As exit, but without the exit handlers of libraries. */
void ending_exit_at_once(int status);
