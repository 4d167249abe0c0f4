#include "program/debug_info.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* libdw looks units up in a table that only some compilers write. */
static bool find_unit(const DebugInfo *info, uint64_t address, Dwarf_Die *unit)
{
    for (Dwarf_CU *each = NULL;
         info->dwarf && dwarf_get_units(info->dwarf, each, &each, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address - info->bias) == 1)
            return true;
    return false;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *file_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    return dwarf_getsrcfiles(unit, &files, NULL) == 0
               ? dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL)
               : NULL;
}

/* Innermost first, and on through the callers of code that was inlined. The caller frees them. */
static int find_scopes(Dwarf_Die *unit, uint64_t address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int depth =
        dwarf_getscopes(unit, address, &lexical) > 0 ? dwarf_getscopes_die(lexical, scopes) : 0;
    free(lexical);
    return depth;
}

size_t debug_info_places(const DebugInfo *info, uint64_t address, HostPlace out[MOST_HOST_PLACES])
{
    Dwarf_Die unit, *scopes = NULL;
    Dwarf_Line *line =
        find_unit(info, address, &unit) ? dwarf_getsrc_die(&unit, address - info->bias) : NULL;
    *out = (HostPlace){.file = line ? dwarf_linesrc(line, NULL, NULL) : NULL};
    if (!out->file)
        return 0;
    dwarf_lineno(line, &out->line);
    int depth = find_scopes(&unit, address - info->bias, &scopes);
    size_t count = 1;
    for (int i = 0; i < depth && count < MOST_HOST_PLACES; i++) {
        int tag = dwarf_tag(&scopes[i]);
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
            continue;
        out[count - 1].function = dwarf_diename(&scopes[i]);
        const char *file = tag == DW_TAG_subprogram ? NULL : file_of_call(&unit, &scopes[i]);
        if (!file)
            break;
        out[count++] = (HostPlace){file, NULL, (int)number_of(&scopes[i], DW_AT_call_line)};
    }
    free(scopes);
    return count;
}

/* Without its typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *typed, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Die named;
    return dwarf_formref_die(dwarf_attr_integrate(typed, DW_AT_type, &attribute), &named) &&
           dwarf_peel_type(&named, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word bytes;
    return dwarf_aggregate_size(type, &bytes) == 0 ? bytes : 0;
}

static void describe_elements(Dwarf_Die type, HostVariable *out)
{
    while (dwarf_tag(&type) == DW_TAG_array_type && type_of(&type, &type)) {
    }
    out->type_name = dwarf_tag(&type) == DW_TAG_pointer_type ? "pointer" : dwarf_diename(&type);
    out->type_bytes = size_of(&type);
    out->encoding = (unsigned)number_of(&type, DW_AT_encoding);
}

static bool enter_member(Dwarf_Die *type, uint64_t address, HostVariable *out)
{
    Dwarf_Die member, inner;
    for (int ended = dwarf_child(type, &member); !ended;
         ended = dwarf_siblingof(&member, &member)) {
        uint64_t start = out->start + number_of(&member, DW_AT_data_member_location);
        if (dwarf_hasattr(&member, DW_AT_data_member_location) && type_of(&member, &inner) &&
            address - start < size_of(&inner)) {
            if (dwarf_diename(&member))
                text_printf(&out->name, ".%s", dwarf_diename(&member));
            out->start = start;
            *type = inner;
            return true;
        }
    }
    return false;
}

/* CUDA's 16-bit floats are structs around their bits. */
static bool is_number(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    return dwarf_tag(type) == DW_TAG_base_type ||
           (name && (strcmp(name, "__half") == 0 || strcmp(name, "__nv_bfloat16") == 0));
}

/* An array of numbers stays whole, since that is what a copy is of. */
static bool enter_item(Dwarf_Die *type, uint64_t address, HostVariable *out)
{
    Dwarf_Die item;
    if (!type_of(type, &item) || is_number(&item) || !size_of(&item))
        return false;
    uint64_t index = (address - out->start) / size_of(&item);
    text_printf(&out->name, "[%" PRIu64 "]", index);
    out->start += index * size_of(&item);
    *type = item;
    return true;
}

static void describe(Dwarf_Die type, uint64_t address, HostVariable *out)
{
    for (bool is_deeper = true; is_deeper;) {
        int tag = dwarf_tag(&type);
        if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            is_deeper = !is_number(&type) && enter_member(&type, address, out);
        else
            is_deeper = tag == DW_TAG_array_type && enter_item(&type, address, out);
    }
    out->bytes = size_of(&type);
    out->is_pointer = dwarf_tag(&type) == DW_TAG_pointer_type;
    if (!out->is_pointer || type_of(&type, &type))
        describe_elements(type, out);
}

/* A variable whose address is taken lies at a fixed address, or at an offset into its frame. */
static bool holds(const DebugInfo *info, Dwarf_Die *variable, uint64_t frame_base, uint64_t address,
                  HostVariable *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    Dwarf_Die type;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &attribute), &steps, &count) != 0 ||
        count != 1 || !type_of(variable, &type) || !dwarf_diename(variable))
        return false;
    uint64_t start = steps->number + (steps->atom == DW_OP_addr ? info->bias : frame_base);
    bool is_placed = steps->atom == DW_OP_addr || (steps->atom == DW_OP_fbreg && frame_base);
    if (!is_placed || address - start >= size_of(&type))
        return false;
    *out = (HostVariable){.start = start, .whole_start = start, .whole_bytes = size_of(&type)};
    text_add(&out->name, dwarf_diename(variable));
    describe(type, address, out);
    return true;
}

static bool search_scope(const DebugInfo *info, Dwarf_Die *scope, uint64_t frame_base,
                         uint64_t address, HostVariable *out)
{
    Dwarf_Die each;
    for (int ended = dwarf_child(scope, &each); !ended; ended = dwarf_siblingof(&each, &each)) {
        int tag = dwarf_tag(&each);
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
            holds(info, &each, frame_base, address, out))
            return true;
    }
    return false;
}

static bool search_frame(const DebugInfo *info, CallFrame frame, uint64_t address,
                         HostVariable *out)
{
    Dwarf_Die unit, *scopes = NULL;
    int count = find_unit(info, frame.address, &unit)
                    ? find_scopes(&unit, frame.address - info->bias, &scopes)
                    : 0;
    bool is_found = false;
    for (int i = 0; i < count && !is_found; i++)
        is_found = dwarf_tag(&scopes[i]) != DW_TAG_compile_unit &&
                   search_scope(info, &scopes[i], frame.base, address, out);
    free(scopes);
    return is_found;
}

bool debug_info_variable(const DebugInfo *info, const CallFrame *frames, size_t frame_count,
                         uint64_t address, HostVariable *out)
{
    for (size_t i = 0; i < frame_count; i++)
        if (search_frame(info, frames[i], address, out))
            return true;
    Dwarf_Die unit;
    for (Dwarf_CU *each = NULL;
         info->dwarf && dwarf_get_units(info->dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;)
        if (search_scope(info, &unit, 0, address, out))
            return true;
    return false;
}
