#include "ptx/expand.h"

#include "ptx/splice.h"
#include "ptx/texture.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(const PtxInstruction *) Instructions;

/* The driver leaves the address of the grid's barrier in these two, high half first. */
static bool reads_barrier_address(const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    return instruction->op == OP_MOV && instruction->operand_count == 2 && operands[0].symbol &&
           operands[1].kind == OPERAND_SPECIAL &&
           text_is_one_of(operands[1].name, "%envreg1 %envreg2");
}

static void write_barrier_address(const PtxInstruction *instruction, Text *out)
{
    bool is_high = text_equal(instruction->operands[1].name, "%envreg1");
    text_printf(out,
                "{ .reg .b64 %%grid_address; .reg .b32 %%grid_word; .reg .pred %%grid_is_plain;\n"
                "ld.global.u32 %%grid_word, [" PTX_GRID_BARRIER "];\n"
                "setp.ne.u32 %%grid_is_plain, %%grid_word, 0;\n"
                "cvta.global.u64 %%grid_address, " PTX_GRID_BARRIER ";\n"
                "shr.u64 %%grid_address, %%grid_address, %d;\n"
                "cvt.u32.u64 %%grid_word, %%grid_address;\n"
                "selp.b32 %s, 0, %%grid_word, %%grid_is_plain; }",
                is_high ? 32 : 0, instruction->operands[0].symbol->name);
}

bool ptx_is_grid_scaffolding(const PtxInstruction *instruction)
{
    const PtxSymbol *result = instruction->operand_count ? instruction->operands[0].symbol : NULL;
    return result && text_starts_with(result->name, "%grid_");
}

/* Whether the innermost source of an instruction lies in a file whose path has `name`. */
static bool is_in_header(const PtxModule *module, const PtxInstruction *instruction,
                         const char *name)
{
    const PtxSpan *locations = module->locations.items;
    size_t before = 0, after = module->locations.count;
    while (before < after) {
        size_t middle = (before + after) / 2;
        if (locations[middle].start < instruction->span.start)
            before = middle + 1;
        else
            after = middle;
    }
    if (!before)
        return false;
    uint64_t number =
        strtoull(module->text + locations[before - 1].start + strlen(".loc"), NULL, 10);
    VEC_FOR_EACH (file, &module->files)
        if (file->number == number)
            return strstr(file->path, name);
    return false;
}

bool ptx_is_in_group_barrier(const PtxModule *module, const PtxInstruction *instruction)
{
    return is_in_header(module, instruction, "cooperative_groups/details/sync.h");
}

bool ptx_is_grid_trap(const PtxModule *module, const PtxInstruction *instruction)
{
    const PtxFunction *callee = instruction->op == OP_CALL ? ptx_call(instruction).callee : NULL;
    bool traps = callee ? text_equal(callee->symbol->name, "__trap") : instruction->op == OP_TRAP;
    return traps && is_in_header(module, instruction, "cooperative_groups.h");
}

static void write_grid_trap(const PtxModule *module, const PtxInstruction *instruction, Text *out)
{
    text_printf(out,
                "{ .reg .b32 %%grid_word; .reg .pred %%grid_is_large;\n"
                "ld.global.u8 %%grid_word, [" PTX_GRID_BARRIER "];\n"
                "setp.eq.u32 %%grid_is_large, %%grid_word, %d;\n"
                "@%%grid_is_large st.global.u32 [" PTX_GRID_BARRIER "+%d], 0;\n"
                "@%%grid_is_large exit; }\n",
                GRID_TOO_LARGE, PTX_GRID_COUNT_OFFSET);
    text_append(out, module->text + instruction->span.start,
                instruction->span.end - instruction->span.start);
}

static void add_grid_traps(const PtxModule *module, Instructions *expanded)
{
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (ptx_is_grid_trap(module, instruction))
                VEC_PUSH(expanded, instruction);
}

static void count_mentions(unsigned *mentions, const PtxOperand *operands, size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        if (operand->symbol)
            mentions[operand->symbol->id]++;
        count_mentions(mentions, operand->items, operand->count);
    }
}

static const char *declarations_for(const Instructions *expanded, Arena *arena)
{
    bool has_barrier = false, has_textures = false;
    VEC_FOR_EACH (instruction, expanded)
        *(ptx_texture_can_expand(*instruction) ? &has_textures : &has_barrier) = true;
    Text text = {0};
    if (has_barrier)
        text_printf(&text, "\n.global .align 4 .b8 " PTX_GRID_BARRIER "[%d];",
                    PTX_GRID_BARRIER_BYTES);
    if (has_textures)
        ptx_texture_declare_table(&text);
    const char *kept = arena_string(arena, text.chars, text.length);
    text_free(&text);
    return kept;
}

static const char *expansion_of(const PtxModule *module, const PtxInstruction *instruction,
                                const unsigned *mentions, Arena *arena)
{
    Text text = {0};
    if (reads_barrier_address(instruction))
        write_barrier_address(instruction, &text);
    else if (ptx_texture_can_expand(instruction))
        ptx_texture_expand(module, instruction, mentions, &text);
    else
        write_grid_trap(module, instruction, &text);
    const char *kept = arena_string(arena, text_string(&text), text.length);
    text_free(&text);
    return ptx_under_guard(arena, instruction, kept);
}

PtxModule *ptx_parse_expanded(const char *text, Error *err)
{
    PtxModule *module = ptx_parse(text, err);
    if (!module)
        return NULL;
    Instructions expanded = {0};
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (reads_barrier_address(instruction) || ptx_texture_can_expand(instruction))
                VEC_PUSH(&expanded, instruction);
    if (!expanded.count)
        return module;

    bool has_barrier = false;
    VEC_FOR_EACH (instruction, &expanded)
        has_barrier |= reads_barrier_address(*instruction);
    if (has_barrier)
        add_grid_traps(module, &expanded);

    unsigned *mentions = memory_new(module->symbol_count, sizeof *mentions);
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            count_mentions(mentions, instruction->operands, instruction->operand_count);
    Arena arena = {0};
    PtxSplices splices = {0};
    VEC_PUSH(&splices, (PtxSplice){{module->header_end, module->header_end},
                                   declarations_for(&expanded, &arena)});
    VEC_FOR_EACH (each, &expanded)
        VEC_PUSH(&splices,
                 (PtxSplice){(*each)->span, expansion_of(module, *each, mentions, &arena)});
    PtxModule *plain = ptx_splice(module, &splices, err);
    free(splices.items);
    arena_free(&arena);
    free(mentions);
    free(expanded.items);
    ptx_free(module);
    return plain;
}
