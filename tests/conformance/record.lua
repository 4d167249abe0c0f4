-- gridsh --device 0 tests/conformance/record.lua [SUBJECT...]: records what the GPU computes.
-- Some forms need compute capability 9.0.
package.path = "tests/?.lua;" .. package.path
local fixture = require "conformance.fixture"
local suite = require "conformance.suite"

if gpu.device().backend ~= "cuda" then
    error("only a GPU's results are worth recording; this is the emulator", 0)
end

for _, subject in ipairs(#arg > 0 and arg or suite.SUBJECTS) do
    local built = suite.build(subject)
    fixture.write(subject, built.forms, suite.run(built))
    print(("%s: recorded %d forms on %s"):format(subject, #built.forms, gpu.device().name))
end
