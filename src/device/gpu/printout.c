#include "device/gpu/printout.h"

#include "device/kernel_output.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <unistd.h>

static const double QUIET_SECONDS = 1.5;

Printout printout_catch(void)
{
    /* At its first use stdout looks whether it is a terminal, and must not find the file. */
    if (!__fbufsize(stdout) && isatty(STDOUT_FILENO))
        setvbuf(stdout, NULL, _IOLBF, 0);
    fflush(stdout);
    int real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int file = memfd_create("printout", MFD_CLOEXEC);
    if (real_output >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0)
        return (Printout){file, real_output};
    close(real_output);
    close(file);
    return (Printout){-1, -1};
}

/* The caller unmaps the text. */
static Span restore_output(Printout printout)
{
    fflush(stdout);
    dup2(printout.real_output, STDOUT_FILENO);
    close(printout.real_output);
    size_t size = (size_t)lseek(printout.file, 0, SEEK_END);
    const char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, printout.file, 0);
    close(printout.file);
    return text == MAP_FAILED ? (Span){0} : (Span){text, text + size};
}

bool printout_show(Printout printout, bool has_run, Error *err)
{
    Span text = printout.file >= 0 ? restore_output(printout) : (Span){0}, rest = text;
    if (span_is_empty(text))
        return has_run;
    Error *problem = has_run ? err : &(Error){0};
    bool is_shown = false;
    if (!has_run && (err->kind == ERROR_INTERRUPTED || err->kind == ERROR_TIMEOUT)) {
        kernel_output_write_end(text);
    } else {
        is_shown = kernel_output_write(&rest, NULL, problem);
        if (!is_shown && problem->kind == ERROR_INTERRUPTED)
            kernel_output_report_dropped(span_length(rest));
    }
    munmap((void *)text.start, span_length(text));
    return has_run && is_shown;
}

void printout_explain_wait(double seconds_so_far)
{
    static bool has_explained;
    if (has_explained || seconds_so_far < QUIET_SECONDS)
        return;
    has_explained = true;
    if (isatty(STDERR_FILENO))
        fputs("note: on a GPU, what a kernel prints appears only when the kernel ends\n", stderr);
}
