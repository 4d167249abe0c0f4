#include "instrument/rewriter.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *rewriter_source(Rewriter *r, PtxSpan span)
{
    return arena_string(&r->arena, r->request->module->text + span.start, span.end - span.start);
}

void rewriter_replace(Rewriter *r, PtxSpan span, const char *text)
{
    Edit edit = {span, r->edits.count, arena_string(&r->arena, text, strlen(text))};
    VEC_PUSH(&r->edits, edit);
}

void rewriter_insert(Rewriter *r, size_t at, const char *text)
{
    if (*text)
        rewriter_replace(r, (PtxSpan){at, at}, text);
}

/* At one place, insertions come before a replacement, and otherwise in the order they were made. */
static int by_place(const void *a, const void *b)
{
    const Edit *left = a, *right = b;
    if (left->span.start != right->span.start)
        return left->span.start < right->span.start ? -1 : 1;
    if (left->span.end != right->span.end)
        return left->span.end < right->span.end ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

void rewriter_apply_edits(Rewriter *r)
{
    const char *text = r->request->module->text;
    size_t copied = 0;
    qsort(r->edits.items, r->edits.count, sizeof(Edit), by_place);
    VEC_FOR_EACH (edit, &r->edits) {
        if (edit->span.start < copied) /* as when two calls widen one result */
            continue;
        text_append(&r->out->ptx, text + copied, edit->span.start - copied);
        text_add(&r->out->ptx, edit->text);
        copied = edit->span.end;
    }
    text_add(&r->out->ptx, text + copied);
}

void emit(Text *code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vprintf(code, format, args);
    va_end(args);
    text_add(code, "\n\t");
}

const char *rewriter_guard(Rewriter *r, bool negated)
{
    const PtxInstruction *instruction = r->instruction;
    if (!instruction->guard)
        return "";
    return rewriter_format(r, "@%s%s ", instruction->guard_negated != negated ? "!" : "",
                           instruction->guard->name);
}

PtxSpan rewriter_opcode_span(const Rewriter *r)
{
    const char *text = r->request->module->text;
    size_t start =
        (size_t)(strstr(text + r->instruction->span.start, r->instruction->spelling) - text);
    return (PtxSpan){start, start + strlen(r->instruction->spelling)};
}

static unsigned line_index(const Rewriter *r, int line)
{
    size_t low = 0, high = r->out->lines.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (r->out->lines.items[middle] < line)
            low = middle + 1;
        else
            high = middle;
    }
    return (unsigned)low;
}

/* Code from a header has no line of its own, and takes its caller's. */
const char *rewriter_context(Rewriter *r, Text *code, bool adds_to_path)
{
    enum { PATH_MULTIPLIER = 1021 };
    unsigned line = line_index(r, r->instruction->line);
    unsigned own = line + (adds_to_path ? ++r->sites << CONTEXT_LINE_BITS : 0);
    if (!takes_hidden_params(r->function))
        return rewriter_format(r, "%u", own);
    if (!adds_to_path)
        return line ? rewriter_format(r, "%u", own) : "%gridsh_context";

    emit(code, "and.b32 %%gridsh_path, %%gridsh_context, %u;", ~(unsigned)CONTEXT_LINE_MASK);
    if (line)
        emit(code, "mad.lo.u32 %%gridsh_path, %%gridsh_path, %d, %u;", PATH_MULTIPLIER, own);
    else
        emit(code,
             "mad.lo.u32 %%gridsh_path, %%gridsh_path, %d, %%gridsh_context;\n\t"
             "add.u32 %%gridsh_path, %%gridsh_path, %u;",
             PATH_MULTIPLIER - 1, own);
    return "%gridsh_path";
}

const char *rewriter_site(Rewriter *r, Text *code)
{
    unsigned line = line_index(r, r->instruction->line), site = ++r->sites << CONTEXT_LINE_BITS;
    if (line || !takes_hidden_params(r->function))
        return rewriter_format(r, "%u", site | line);
    emit(code, "and.b32 %%gridsh_path, %%gridsh_context, %d;", CONTEXT_LINE_MASK);
    emit(code, "or.b32 %%gridsh_path, %%gridsh_path, %u;", site);
    return "%gridsh_path";
}

void emit_call(Text *code, const char *guard, const char *function, const char *types,
               const char *result, const char *const *arguments)
{
    if (*guard)
        emit(code, "{ %sbra gridsh_call; bra gridsh_called; gridsh_call:", guard);
    emit(code, "{");
    Text list = {0};
    for (size_t i = 0; types[i + 1]; i++) {
        int bits = types[i + 1] == 'w' ? 32 : 64;
        emit(code, ".param .b%d gridsh_in%zu; st.param.b%d [gridsh_in%zu], %s;", bits, i, bits, i,
             arguments[i]);
        text_printf(&list, "%sgridsh_in%zu", i ? ", " : "", i);
    }
    if (types[0] == '-') {
        emit(code, "call %s, (%s);", function, text_string(&list));
    } else {
        int bits = types[0] == 'w' ? 32 : 64;
        emit(code, ".param .b%d gridsh_out; call (gridsh_out), %s, (%s);", bits, function,
             text_string(&list));
        emit(code, "ld.param.b%d %s, [gridsh_out];", bits, result);
    }
    emit(code, *guard ? "} gridsh_called: }" : "}");
    text_free(&list);
}
