/* aliases.h: finds `extern __shared__` arrays that are used as if they were different memory.
 * The sign is a read through one name that finds what another name wrote, in place of what the
 * first name had written there. Once a name has read bytes that only others wrote, the kernel is
 * taken to know that they share those bytes. */
#pragma once

#include "runtime/places.h"

/* A granule's word has the line and the name of the last write, below a bit for each name that has
 * written. Names count from 1, and the bit of name 0 says that the sharing is known. */
enum { LAST_NAME_SHIFT = CONTEXT_LINE_BITS, WRITERS_SHIFT = 16, KNOWN_SHARED = 1 << WRITERS_SHIFT };

HELPER u32 last_name(u32 word)
{
    return word >> LAST_NAME_SHIFT & RUNTIME_MOST_NAMES;
}

HELPER bool finds_other_name(u32 word, u32 name, u32 access)
{
    return access_uses_value(access) && last_name(word) && last_name(word) != name;
}

HELPER u32 with_name(u32 word, u32 name, u32 access, u32 line)
{
    u32 own = KNOWN_SHARED << name;
    if (!name || (finds_other_name(word, name, access) && !(word & own)))
        word |= KNOWN_SHARED;
    if (access & ACCESS_WRITES)
        word = (word & ~(KNOWN_SHARED - 1)) | own | name << LAST_NAME_SHIFT | line;
    return word;
}

SLOW_PATH void gridsh_follow_name(u32 number, i64 offset, u32 access, u32 context)
{
    const RuntimeRegion *region = region_numbered(number);
    u32 shift = region->granule_shift, name = access & ACCESS_GUESSED ? 0 : region->name, lost = 0;
    u32 *words = POINTER(u32, region->names) + first_of_block(region, shift);
    NOT_UNROLLED for (i64 at = offset; at < offset + (access & ACCESS_SIZE_MASK); at += 1 << shift)
    {
        u32 *place = &words[at >> shift], word, found = fresh(*place), wanted;
        do {
            word = found;
            wanted = with_name(word, name, access, line_of(context));
            found = wanted == word ? word : swap_in_block_if(*place, word, wanted);
        } while (found != word);
        if (finds_other_name(word, name, access) && !(wanted & KNOWN_SHARED))
            lost = word;
    }
    if (lost)
        gridsh_report(finding_key(FINDING_SHARED_ALIAS, context, number, last_name(lost)), offset,
                      access, line_of(lost), 1);
}
