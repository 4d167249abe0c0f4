#include "ptx/scope.h"

#include "base/text.h"

static size_t bucket_of(const char *name)
{
    size_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash % SCOPE_BUCKETS;
}

void scope_bind(Scope *scope, PtxSymbol *symbol)
{
    size_t *newest = &scope->newest[bucket_of(symbol->name)];
    VEC_PUSH(&scope->bindings, (ScopeBinding){symbol, *newest});
    *newest = scope->bindings.count;
}

PtxSymbol *scope_find(const Scope *scope, size_t mark, const char *name)
{
    size_t link = scope->newest[bucket_of(name)];
    while (link > mark) {
        const ScopeBinding *binding = &scope->bindings.items[link - 1];
        if (text_equal(binding->symbol->name, name))
            return binding->symbol;
        link = binding->older;
    }
    return NULL;
}

size_t scope_mark(const Scope *scope)
{
    return scope->bindings.count;
}

void scope_leave(Scope *scope, size_t mark)
{
    while (scope->bindings.count > mark) {
        const ScopeBinding *binding = &scope->bindings.items[--scope->bindings.count];
        scope->newest[bucket_of(binding->symbol->name)] = binding->older;
    }
}
