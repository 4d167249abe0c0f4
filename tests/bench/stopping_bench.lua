-- From Ctrl-C to the end of the process, for work that would go on for a long time.
local native = require "gridsh.native"
local report = require "report"

local WORKING_SECONDS = 3
local JOBS = {
    {
        "compiling",
        [[gpu.kernel "__global__ void k(float *a) { float s = *a; \z
            _Pragma(\"unroll\") for (int j = 0; j < 32; j++) \z
            _Pragma(\"unroll\") for (int i = 0; i < 32; i++) s = cosf(s + i * j); *a = s; }"]],
    },
    {
        "an endless printf",
        [[gpu.kernel "__global__ void k() { for (;;) printf(\"again\\n\"); }"
            :launch { grid = 4, block = 32 }]],
    },
}

for _, job in ipairs(JOBS) do
    local command = "(timeout --preserve-status -s INT %d %s -e '%s' >/dev/null; test $? = 130)"
    local started = native.clock()
    report.output_of(command:format(WORKING_SECONDS, report.program, job[2]))
    local milliseconds = (native.clock() - started - WORKING_SECONDS) * 1000
    report.at_most(500, ("Ctrl-C during %s, in ms"):format(job[1]), milliseconds, "")
end
