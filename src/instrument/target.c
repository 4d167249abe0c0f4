/* target.c: the directives of the instrumented module, which have to suit the runtime's code as
 * well as the kernel's. The kernel's may be far older, or meant for a debugger. */
#include "instrument/rewriter.h"

#include <string.h>

/* The newest target that has `shfl` and `vote` without `.sync`. */
enum { LAST_LOCKSTEP_TARGET = 62 };

bool instrument_needs_lockstep(const PtxModule *module)
{
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if ((instruction->op == OP_SHFL || instruction->op == OP_VOTE) &&
                !ptx_has_modifier(instruction, "sync"))
                return true;
    return false;
}

/* A suffix, as in sm_90a, ties the code to that very target. */
static void add_target(Text *header, const PtxModule *module, const PtxModule *runtime)
{
    const PtxTarget *own = &module->target;
    if (instrument_needs_lockstep(module))
        text_printf(header, ".target sm_%d",
                    own->number < LAST_LOCKSTEP_TARGET ? own->number : LAST_LOCKSTEP_TARGET);
    else if (own->suffix)
        text_printf(header, ".target sm_%d%c", own->number, own->suffix);
    else
        text_printf(header, ".target sm_%d",
                    own->number > runtime->target.number ? own->number : runtime->target.number);
    if (own->has_independent_textures)
        text_add(header, ", texmode_independent");
}

/* The target loses its `debug`, under which the driver would optimise nothing. */
void target_rewrite(Rewriter *r)
{
    const PtxModule *module = r->request->module, *runtime = r->request->runtime;
    int version = module->version > runtime->version ? module->version : runtime->version;
    Text header = {0};
    text_printf(&header, ".version %d.%d\n", version / 100, version % 100);
    add_target(&header, module, runtime);
    rewriter_replace(r, module->target.span, "");
    rewriter_replace(r, module->version_span, header.chars);
    text_free(&header);
    rewriter_insert(r, module->header_end, runtime->text + runtime->header_end);
    VEC_FOR_EACH (section, &module->debug_sections)
        rewriter_replace(r, *section, "");
    /* A GPU has no use for them, and they can crash the assembler of CUDA 12.0 for sm_90. */
    if (!r->request->is_for_emulator)
        VEC_FOR_EACH (location, &module->locations)
            rewriter_replace(r, *location, "");
}
