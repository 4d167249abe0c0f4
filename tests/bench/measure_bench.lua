-- k:time and k:profile against Nsight Compute.
local report = require "report"

if not report.has_gpu() or not report.has_program("ncu") then
    return
end

local METRICS = {
    nanoseconds = "gpu__time_duration.sum",
    read = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    written = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    -- The hardware's own count of conflicts also has clashes with other traffic in it.
    turns = "memory_l1_wavefronts_shared",
    fewest_turns = "memory_l1_wavefronts_shared_ideal",
}

---@return table[] launches the metrics of each, by their keys above
local function run_ncu()
    local names, launches = {}, {}
    for _, name in pairs(METRICS) do
        table.insert(names, name)
    end
    local command = "ncu --clock-control none --csv --print-units base -k 'regex:naive|tiled|padded' "
        .. "--metrics %s %s tests/bench/ladder.lua"
    local output = report.output_of(command:format(table.concat(names, ","), report.program))
    for id, name, value in output:gmatch('\n"(%d+)",[^\n]-"([%w_.]+)","[^"]*","([%d,.]+)"%f[\n]') do
        launches[id + 1] = launches[id + 1] or {}
        for key, wanted in pairs(METRICS) do
            launches[id + 1][key] = name == wanted and tonumber((value:gsub(",", "")))
                or launches[id + 1][key]
        end
    end
    return launches[1] and launches or error(output)
end

local counted = run_ncu()
for i, rung in ipairs(require "ladder") do
    local ncu = counted[i]
    local profile = rung.kernel:profile(rung.config, table.unpack(rung.arguments))
    local ours, theirs = 1000 * profile.timing.median_ms, ncu.nanoseconds / 1000
    local detail = ("%.1f us against %.1f us"):format(ours, theirs)
    local allowed = math.max(3, 0.03 * theirs)
    report.at_most(
        1,
        rung.title .. ", gap to ncu over 3% or 3 us",
        math.abs(ours - theirs) / allowed,
        detail
    )

    local sectors, conflicts = ncu.read + ncu.written, (ncu.turns or 0) - (ncu.fewest_turns or 0)
    local gap = math.abs(profile.sectors - sectors) + math.abs(profile.bank_conflicts - conflicts)
    detail = ("%d sectors, %d conflicts; ncu %d, %d"):format(
        profile.sectors,
        profile.bank_conflicts,
        sectors,
        conflicts
    )
    report.at_most(0, rung.title .. ", gap in the counts", gap, detail)
end
