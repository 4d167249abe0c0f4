/* wmma_probe.c: one warp runs each form of the instructions on the same scrambled bytes, once as
 * written and once expanded. A load is from those bytes, and its registers are saved. A store has
 * its registers from them. */
#include "launch/wmma_probe.h"

#include "base/text.h"
#include "ptx/fragments.h"
#include "ptx/tiles.h"
#include "ptx/usage.h"

#include <stdlib.h>
#include <string.h>

/* Before this, layouts are known to differ, and some of the forms do not exist. */
enum { OLDEST_CAPABILITY = 80 };
/* Any tile fits, and so do the fragments of a warp. */
enum { LANE_BYTES = 4 * MOST_FRAGMENT_REGISTERS, TILE_BYTES = WARP_SIZE * LANE_BYTES };

typedef VEC(const PtxInstruction *) Forms;

static void add_form(Forms *forms, const PtxInstruction *instruction)
{
    VEC_FOR_EACH (known, forms)
        if (text_equal((*known)->spelling, instruction->spelling))
            return;
    VEC_PUSH(forms, instruction);
}

static Forms list_forms(const PtxModule *module, const PtxFunction *entry)
{
    Forms forms = {0};
    PtxFunctions functions = ptx_reachable(module, entry);
    VEC_FOR_EACH (function, &functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (instruction->op == OP_OTHER && ptx_tile_access(instruction, &(PtxTileAccess){0}))
                add_form(&forms, instruction);
    free(functions.items);
    return forms;
}

/* The tiles are in global memory, where a generic address does for any form. */
static void write_opcode(const PtxInstruction *form, Text *ptx)
{
    for (const char *word = form->spelling; *word;) {
        size_t length = 1 + strcspn(word + 1, ".");
        if (!text_starts_with(word, ".shared") && !text_starts_with(word, ".global"))
            text_append(ptx, word, length);
        word += length;
    }
}

static void write_trial(const PtxInstruction *form, Text *ptx)
{
    PtxTileAccess access;
    ptx_tile_access(form, &access);
    size_t count = form->operands[access.is_store].count,
           bytes = access.fragment.bytes == 8 ? 8 : 4;
    text_printf(ptx, "{ .reg .b%zu %%part<%zu>;\n", 8 * bytes, count);
    for (size_t i = 0; access.is_store && i < count; i++)
        text_printf(ptx, "ld.b%zu %%part%zu, [%%own_in+%zu];\n", 8 * bytes, i, i * bytes);
    write_opcode(form, ptx);
    text_add(ptx, access.is_store ? " [%out], {" : " {");
    for (size_t i = 0; i < count; i++)
        text_printf(ptx, "%s%%part%zu", i ? ", " : "", i);
    text_printf(ptx, "}, %s%u;\n", access.is_store ? "" : "[%in], ",
                access.is_column_major ? access.fragment.rows : access.fragment.columns);
    for (size_t i = 0; !access.is_store && i < count; i++)
        text_printf(ptx, "st.b%zu [%%own_out+%zu], %%part%zu;\n", 8 * bytes, i * bytes, i);
    text_printf(ptx, "add.u64 %%out, %%out, %d; add.u64 %%own_out, %%own_out, %d; }\n", TILE_BYTES,
                TILE_BYTES);
}

/* The kernel's memory has the scrambled bytes, and then room for what each form gives. */
static void write_probe(const PtxModule *module, const Forms *forms, Text *ptx)
{
    text_printf(ptx,
                ".version %d.%d\n.target sm_%d\n.address_size 64\n"
                ".visible .entry gridsh_wmma_probe(.param .u64 memory)\n{\n"
                ".reg .b64 %%in, %%out, %%own_in, %%own_out; .reg .b32 %%lane;\n"
                "ld.param.u64 %%in, [memory]; mov.u32 %%lane, %%laneid;\n"
                "mad.wide.u32 %%own_in, %%lane, %d, %%in;\n"
                "add.u64 %%out, %%in, %d; add.u64 %%own_out, %%own_in, %d;\n",
                module->version / 100, module->version % 100, module->target.number, LANE_BYTES,
                TILE_BYTES, TILE_BYTES);
    VEC_FOR_EACH (form, forms)
        write_trial(*form, ptx);
    text_add(ptx, "ret;\n}\n");
}

/* The top bit of every exponent is clear, so that no element is a NaN. */
static void scramble(uint8_t *tile)
{
    uint32_t state = 1;
    for (size_t i = 0; i < TILE_BYTES; i++) {
        state = state * 1664525 + 1013904223;
        tile[i] = (uint8_t)(state >> 24 & ~0x40U);
    }
}

/* `bytes` is the kernel's memory, both before and after. */
static bool run(Backend *device, const char *ptx, uint8_t *bytes, size_t size, Error *err)
{
    void *loaded = NULL;
    DevPtr memory = 0;
    DeviceKernel kernel = {0};
    Launch launch = {
        &kernel, {{1, 1, 1}, {WARP_SIZE, 1, 1}, 0}, &memory, .param_bytes = sizeof memory};
    scramble(bytes);
    bool ran = device->load(device, ptx, &loaded, err) &&
               device->find_kernel(device, loaded, "gridsh_wmma_probe", &kernel, err) &&
               device->alloc(device, size, &memory, err) &&
               backend_upload(device, memory, bytes, size, err) &&
               device->launch(device, &launch, err) &&
               backend_download(device, bytes, memory, size, err);
    device->release(device, memory);
    device->unload(device, loaded);
    return ran;
}

static bool compare_runs(Backend *device, const char *ptx, size_t size, bool *agrees, Error *err)
{
    PtxModule *plain = ptx_parse(ptx, err), *expanded = NULL;
    uint8_t *bytes = memory_new(2, size);
    bool ran =
        plain && ptx_expand_tiles(plain, (PtxExpansion){.includes_wmma = true}, &expanded, err) &&
        run(device, ptx, bytes, size, err) && run(device, expanded->text, bytes + size, size, err);
    *agrees = ran && !memcmp(bytes, bytes + size, size);
    free(bytes);
    ptx_free(expanded);
    ptx_free(plain);
    return ran;
}

bool wmma_probe(Backend *device, const PtxModule *module, const char *kernel, bool *agrees,
                Error *err)
{
    const PtxFunction *entry = ptx_find_function(module, kernel);
    *agrees = device->info.capability >= OLDEST_CAPABILITY;
    if (!*agrees || device->info.is_emulator || !entry)
        return true;
    Forms forms = list_forms(module, entry);
    Text ptx = {0};
    if (forms.count)
        write_probe(module, &forms, &ptx);
    bool ran = !forms.count ||
               compare_runs(device, ptx.chars, (1 + forms.count) * TILE_BYTES, agrees, err);
    text_free(&ptx);
    free(forms.items);
    return ran;
}
