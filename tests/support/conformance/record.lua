-- gridsh --device 0 tests/support/conformance/record.lua [SUBJECT...]: records what the GPU computes.
package.path = "tests/support/?.lua;" .. package.path
local fixture = require "conformance.fixture"
local suite = require "conformance.suite"

if gpu.device().backend ~= "cuda" or gpu.device().capability ~= fixture.CAPABILITY then
    error("recording needs a GPU of compute capability 9.0; this is " .. gpu.device().name, 0)
end

for _, subject in ipairs(#arg > 0 and arg or suite.SUBJECTS) do
    local built = suite.build(subject)
    fixture.write(subject, built.forms, suite.results(built, suite.run(built)))
    print(("%s: recorded %d forms on %s"):format(subject, #built.forms, gpu.device().name))
end
