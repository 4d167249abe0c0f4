/* kernel_output.h: writes what a kernel has printed to standard output, in a way that can be
 * stopped even while the reader is not reading. */
#pragma once

#include "base/span.h"
#include "device/backend.h"

/* Fails after Ctrl-C, at the timeout of `launch` unless that is NULL, or if the output cannot be
 * written. What has not been written is left in `text`. */
bool kernel_output_write(Span *text, const Launch *launch, Error *err);
/* For a kernel that has been stopped: writes only the last few lines, and says what is left out. */
void kernel_output_write_end(Span text);
/* Tells the user that output was dropped, unless `bytes` is 0. */
void kernel_output_report_dropped(size_t bytes);
