-- A whole program gives the same kernels whether it is pasted, piped or loaded.
local screen = require "screen"
local t = require "harness"
local typing = require "typing"

local KERNEL = "__global__ void k(int *out) { *out = 6 * 7; }\n"
local MAIN = "int main(void) {\n    k<<<1, 1>>>(0);\n    return 0;\n}\n"
local RESULT = "out = gpu.zeros(1, 'i32'); k<<<1, 1>>>(out); print('gave ' .. out:get(0))\n"

t.write_file(
    t.path("drawing.h"),
    "#include <GL/no_glut.h>\nstruct Window { GLuint id; };\n#define SIX 6\nvoid draw(Window *w) {}\n"
)

local PROGRAMS = {
    ["a missing header"] = "#include <book.h>\n" .. KERNEL .. MAIN,
    ["types from a missing header"] = [[
#include "../common/book.h"
#include "../common/cpu_anim.h"
#define SIX 6
struct DataBlock {
    unsigned char *pixels;
    CPUAnimBitmap *bitmap;
};
struct Factor {
    int n;
    void log() { Logger::write(n); }
    __device__ int times(int x) { return n * x; }
};
const char *title = "ripple";
DataBlock data;
GLuint buffers[2], texture;
__global__ void k(int *out) { *out = Factor{SIX}.times(7); }
]] .. MAIN,
    ["a header beside it that cannot be compiled"] = '#include "drawing.h"\n'
        .. KERNEL:gsub("6", "SIX")
        .. MAIN,
    ["host code that starts with unknown words"] = [[
#include <iostream>
#include <vector>
#include <stdio.h>
using namespace std;
using std::vector;
cudaError_t addWithCuda(int *c, unsigned int size);
cudaEvent_t start, stop;
int repeats = 3;
std::vector<float> samples;
vector<int> counts;
string name;
FILE *log_file;
unsigned int seed = time(NULL);
bool verbose = false;
struct Timer { std::vector<double> laps; };
]] .. KERNEL .. [[
void
report(int n)
{
}
auto twice(int n) -> int { return 2 * n; }
]] .. MAIN,
    ["the bindings of a library"] = "#include <torch/extension.h>\n" .. KERNEL .. [[
torch::Tensor forward(torch::Tensor x) { return x; }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
]],
    ["overloaded kernels"] = "#if 1\n" .. KERNEL .. "__global__ void k(float *out) {}\n#endif\n",
}

for title, program in pairs(PROGRAMS) do
    t.test("a program with " .. title .. " is loaded, piped, run and pasted alike", function()
        t.write_file(t.path("program.cu"), program)
        t.write_file(t.path("program.gsh"), ("\n"):rep(200) .. program)
        t.contains(typing.run("load program.cu\n" .. RESULT), "gave 42\n")
        t.contains(typing.run(program .. RESULT), "gave 42\n")
        t.contains(typing.run("load program.gsh\n" .. RESULT), "gave 42\n")
        local s <close> = screen.prompt { home = t.path("") }
        t.contains(s:enter(program .. RESULT:sub(1, -2)), "gave 42")
    end)
end

t.test("what was left out is said once, and replaces nothing", function()
    local output = typing.run([[
struct Box { int n; };
x = 1
#include <book.h>
struct Box { Bitmap b; };
x = 2
__global__ void k(int *out) { *out = Box{42}.n; }
]] .. RESULT)
    t.contains(output, "cannot find book.h", "left out: #include <book.h>\n", "left out: Box\n")
    t.equal(select(2, output:gsub("cannot find", "")), 1)
    t.contains(output, "gave 42\n")
end)

t.test("a mistake in a program's device code is an error at its line", function()
    local s <close> = screen.prompt()
    local output = s:enter("#include <book.h>\n\n" .. KERNEL:gsub("6", "six") .. MAIN:sub(1, -2))
    t.contains(output, "input(3): error", '"six" is undefined', "cannot find book.h")
    t.equal(s:enter("k"), "nil")
end)

t.test("a mistake that follows CUDA is not taken for host code", function()
    typing.fails(KERNEL .. "struct Box { flaot x; };", '"flaot" is undefined')
    typing.fails(KERNEL .. "int n = sise;", "not nil")
    for line, message in pairs {
        ["chekc k(out);"] = "did you mean check?",
        ["__gloabl__ void f() {}"] = "did you mean __global__?",
        ["nothing(1);"] = "nothing is not defined",
    } do
        typing.fails("#include <stdio.h>\n" .. line, message)
    end
end)
