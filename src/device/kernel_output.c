#include "device/kernel_output.h"

#include "base/interrupt.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, LAST_LINES = 20 };

static bool is_output_ready(void)
{
    return poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, POLL_MILLISECONDS) > 0;
}

/* A pipe that is ready takes PIPE_BUF bytes without waiting. A stop should fall between lines. */
static size_t next_piece(Span text)
{
    if (span_length(text) <= PIPE_BUF)
        return span_length(text);
    const char *line_end = memrchr(text.start, '\n', PIPE_BUF);
    return line_end ? (size_t)(line_end + 1 - text.start) : PIPE_BUF;
}

static bool cannot_write(Error *err)
{
    int problem = errno;
    if (problem == EPIPE) /* the signal went to this thread, which may be one that blocks it */
        kill(getpid(), SIGPIPE);
    return interrupt_poll(err) &&
           fail(err, ERROR_FILE, "cannot write what the kernel prints: %s", strerror(problem));
}

bool kernel_output_write(Span *text, const Launch *launch, Error *err)
{
    while (!span_is_empty(*text)) {
        if (!(launch ? backend_launch_may_go_on(launch, err) : interrupt_poll(err)))
            return false;
        if (!is_output_ready())
            continue;
        size_t piece = next_piece(*text);
        if (fwrite(text->start, 1, piece, stdout) != piece || fflush(stdout) != 0)
            return cannot_write(err);
        text->start += piece;
    }
    return true;
}

/* No more than a pipe takes without waiting. */
static Span last_lines(Span text)
{
    const char *start = text.end - 1;
    for (int lines = 0; start > text.start && text.end - start < PIPE_BUF; start--)
        if (start[-1] == '\n' && ++lines == LAST_LINES)
            break;
    return (Span){start, text.end};
}

void kernel_output_write_end(Span text)
{
    size_t shown = 0;
    if (!span_is_empty(text) && is_output_ready()) {
        Span end = last_lines(text);
        shown = fwrite(end.start, 1, span_length(end), stdout);
        fflush(stdout);
    }
    if (!shown)
        kernel_output_report_dropped(span_length(text));
    else if (shown < span_length(text))
        fprintf(stderr,
                "warning: the kernel was stopped, so %s of its output before the last lines is "
                "left out\n",
                text_bytes(span_length(text) - shown).chars);
}

void kernel_output_report_dropped(size_t bytes)
{
    if (bytes)
        fprintf(stderr, "warning: the kernel was stopped, so %s of its output is left out\n",
                text_bytes(bytes).chars);
}
