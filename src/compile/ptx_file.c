#include "compile/ptx_file.h"

#include "ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(size_t) Offsets;

static int rising(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static Offsets instruction_starts(const PtxModule *ptx)
{
    Offsets starts = {0};
    VEC_FOR_EACH (function, &ptx->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            VEC_PUSH(&starts, instruction->span.start);
    if (starts.count)
        qsort(starts.items, starts.count, sizeof *starts.items, rising);
    return starts;
}

static void add_own_lines(const PtxModule *ptx, Text *out)
{
    Offsets starts = instruction_starts(ptx);
    size_t copied = 0;
    int line = 1;
    VEC_FOR_EACH (start, &starts) {
        text_append(out, ptx->text + copied, *start - copied);
        for (; copied < *start; copied++)
            line += ptx->text[copied] == '\n';
        text_printf(out, ".loc 1 %d 0\n\t", line);
    }
    text_printf(out, "%s\n.file 1 \"%s\"\n", ptx->text + copied, PTX_OWN_SOURCE);
    free(starts.items);
}

bool ptx_file_adopt(const CompileRequest *request, Compiled *out, Error *err)
{
    PtxModule *ptx = ptx_parse(request->source, err);
    if (!ptx)
        return fail_at(err, ERROR_COMPILE, err->line, "%s: %s", request->source_name, err->text);
    bool has_header = strstr(request->source, ".version") && strstr(request->source, ".target");
    if (ptx->files.count)
        text_add(&out->ptx, request->source);
    else if (has_header)
        add_own_lines(ptx, &out->ptx);
    ptx_free(ptx);
    return has_header || fail(err, ERROR_COMPILE, "%s is not PTX: it lacks .version or .target",
                              request->source_name);
}
