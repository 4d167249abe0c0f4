-- Operations across a warp. Each case is one lane.
local forms = require("conformance.forms").new()

local LANE = ".reg .b32 lane; mov.u32 lane, %%laneid;"
-- The two halves of the warp, as separate teams.
local HALVES = LANE .. "setp.lt.u32 q, lane, 16; selp.b32 w, 0xffff, 0xffff0000, q;"

for _, bounds in ipairs { "0", "0x1f", "0x0c", "0x1000", "0x101f", "0x1c1f", "0x1803" } do
    local modes = "shfl.sync.{up,down,bfly,idx}.b32 " .. bounds
    forms:instructions(modes, "b32 b32 count", {
        text = LANE .. "$ %0|p, lane, %2, " .. bounds .. ", -1; @p add.u32 %0, %0, 64;",
    })
end

for _, team in ipairs { { "warp", "mov.b32 w, -1;" }, { "halves", HALVES } } do
    local name, members = " " .. team[1], team[2]
    local votes = members .. "setp.gt.s32 p, %2, 0;"
    forms:instructions("vote.sync.{all,any,uni}.pred" .. name, "b32 b32 b32", {
        text = votes .. "$ q, p, w; selp.u32 %0, 1, 0, q;",
    })
    forms:instructions("vote.sync.ballot.b32" .. name, "b32 b32 b32", {
        text = votes .. "$ %0, !p, w;",
    })
    forms:instructions("match.any.sync.{b32,b64}" .. name, "b32 $1 $1", {
        text = members .. "$ %0, %1, w;",
    })
    forms:instructions("match.all.sync.{b32,b64}" .. name, "b32 $1 $1", {
        text = members .. "$ %0|p, %2, w; @!p mov.b32 %0, 5;",
    })
    local reductions = "{add.u32,add.s32,min.u32,min.s32,max.u32,max.s32,and.b32,or.b32,xor.b32}"
    forms:instructions("redux.sync." .. reductions .. name, "b32 b32 b32", {
        text = members .. "$ %0, %2, w;",
    })
end

for _, register in ipairs { "eq", "lt", "le", "gt", "ge" } do
    forms:instructions("mov.u32 lanemask_" .. register, "b32 b32", {
        text = "$ %0, %%lanemask_" .. register .. ";",
    })
end

return forms
