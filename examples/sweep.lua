-- A sweep over sizes, split into parts that run on different GPUs or hosts, and merged from CSV.
--
-- On four GPUs, with GNU parallel; {%} numbers its slots from 1:
--     parallel -j4 'gridsh --device $(({%} - 1)) examples/sweep.lua {} 8' ::: $(seq 8)
-- As a Slurm job array:
--     sbatch --array=1-8 --gpus=1 --wrap 'gridsh examples/sweep.lua $SLURM_ARRAY_TASK_ID 8'
-- And then, anywhere:
--     gridsh examples/sweep.lua merge sweep/*.csv

local SOURCE = [[
__global__ void saxpy(float *y, const float *x, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}
]]

-- Sizes are dealt out in turn, so that each part gets small and large ones.
local function measure(part, parts)
    local saxpy, rows = gpu.kernel(SOURCE), {}
    for power = 9 + part, gpu.device().backend == "cuda" and 27 or 17, parts do
        local n = 1 << power
        local x, y = gpu.rand(n), gpu.rand(n)
        table.insert(rows, { n, saxpy:time({}, y, x, 2, n).median_ms })
    end
    gpu.array(rows, "f64"):save(("sweep/%d.csv"):format(part))
end

local function merge(paths)
    local rows = {}
    for _, path in ipairs(paths) do
        local part = gpu.load(path, { dtype = "f64" })
        for _, row in ipairs(part:reshape({ part.size // 2, 2 }):totable()) do
            table.insert(rows, row)
        end
    end
    table.sort(rows, function(a, b)
        return a[1] < b[1]
    end)
    gpu.array(rows, "f64"):save("sweep.csv")
    gpu.plot(rows, { xlabel = "elements", ylabel = "ms", logx = true, logy = true })
end

if arg[1] == "merge" then
    merge { table.unpack(arg, 2) }
else
    measure(tonumber(arg[1] or 1), tonumber(arg[2] or 1))
end
