-- grid.sync(). Each result is made from what threads of other blocks held before the barrier.
local forms = require("conformance.forms").new()

forms.headers = { "cooperative_groups.h" }
forms.helpers = [[
namespace cg = cooperative_groups;

__device__ s64 from_thread(s64 *cells, s64 own, unsigned other) {
    cg::grid_group grid = cg::this_grid();
    cells[grid.thread_rank()] = own;
    grid.sync();
    s64 found = cells[other % grid.size()];
    cg::sync(grid);
    return found;
}

__device__ s64 sum_up_to_here(s64 *cells, s64 sum) {
    unsigned rank = cg::this_grid().thread_rank();
    for (unsigned distance = 1; distance < CASES; distance *= 2) {
        s64 before = from_thread(cells, sum, rank - distance);
        sum += rank >= distance ? before : 0;
    }
    return sum;
}

__device__ s64 sum_of_all(s64 *cells, s64 own) {
    cg::grid_group grid = cg::this_grid();
    if (grid.thread_rank() == CASES - 1) *cells = 0;
    grid.sync();
    atomicAdd((u64 *)cells, (u64)own);
    grid.sync();
    s64 sum = *cells;
    grid.sync();
    return sum;
}]]

for _, form in ipairs {
    { "reversed", "from_thread(cells, a + i, CASES - 1 - i)" },
    { "from the next block", "from_thread(cells, a + i, i + BLOCK)" },
    { "gathered", "from_thread(cells, a + i, b)" },
    { "in a loop", "sum_up_to_here(cells, a)" },
    { "after atomics", "sum_of_all(cells, a)" },
    { "is valid", "cg::this_grid().is_valid()" },
} do
    forms:functions("grid.sync " .. form[1], "s64 u32 u32", { text = form[2] })
end

return forms
