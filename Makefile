# make            builds build/gridsh
# make run        gets what is missing, builds, and opens the prompt; ARGS=script.lua runs a script
# make test       gets what is missing, builds, and runs the tests; ONLY=word picks test files
# make test-threads  runs the tests of the emulator's threads under ThreadSanitizer
# make test-oldest-cuda  runs the tests of compiling and checking with CUDA 12.0, which it gets
# make bench      measures the speed targets
# make install    builds, and installs under PREFIX (/usr/local), inside DESTDIR if that is set
# make uninstall  removes what that installed
# make dist       packs the sources as build/gridsh-VERSION.tar.gz
# make wheel      builds the package for pip, as build/gridsh-VERSION-*.whl
# make fuzz       fuzzes each parser for FUZZ_SECONDS; ONLY=ptx picks one
# make lint       runs the linters; FILES='a.c lua' picks files or folders
# make format     formats C, CUDA, Lua and Python in place; FILES picks here too
# make deps       only gets what is missing
# make dev-deps   gets that, the linters, and the programs that some tests use
# CUDA=12         uses that version of CUDA, 12 or 13, and gets it if it is missing
# STATIC=1        links all but the system's own libraries statically, for hosts that lack them
# SANITIZE=1      builds under AddressSanitizer and UBSan, in build/sanitize
# QUICK=1         leaves out the slow test files that tests/slow.txt lists
# WERROR=1        makes warnings errors

is_on = $(filter-out 0,$($(1)))
quote = '$(subst ','\'',$(1))'

BUILD ?= $(if $(call is_on,SANITIZE),build/sanitize,build)
PROGRAM = $(BUILD)/gridsh
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
export CC

# Other programs give a variable named CUDA other meanings, so one in the environment is ignored.
CUDA =
ifneq ($(filter-out 12 13,$(CUDA)),)
$(error CUDA is 12 or 13, not $(CUDA). To name a toolkit's folder, set CUDA_HOME)
endif
CUDA_MAJOR := $(or $(CUDA),$(shell scripts/cuda for-card))
export CUDA_MAJOR
# The program prefers these variables to the toolkit of the build, and they may name another version.
IN_CHOSEN_CUDA = $(if $(CUDA_MAJOR),env -u CUDA_HOME -u CUDA_PATH)

.PHONY: all for-run for-tests run test test-threads bench deps dev-deps lint format clean FORCE
.PHONY: test-oldest-cuda install uninstall dist wheel for-wheel
.DELETE_ON_ERROR:

all: $(PROGRAM)

deps:
	@scripts/deps install

dev-deps: deps
	@scripts/dev-deps

# Flags are worked out when make starts, so the build is a second make, after the dependencies.
QUIETLY = --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

for-run: deps
	@test -x $(PROGRAM) || echo "Building $(PROGRAM)" >&2
	@$(MAKE) $(QUIETLY) all

for-tests: for-run
	@$(MAKE) $(QUIETLY) $(BUILD)/scalar_julia $(BUILD)/fake_driver/libcuda.so.1

run: for-run
	@exec $(IN_CHOSEN_CUDA) scripts/foreground $(PROGRAM) $(ARGS)

QUICKLY = $(if $(call is_on,QUICK),GRIDSH_QUICK_TESTS=1)

test: for-tests
	@$(QUICKLY) $(IN_CHOSEN_CUDA) $(PROGRAM) tests/run.lua $(ONLY)

test-oldest-cuda: for-tests
	@scripts/cuda fetch-oldest
	@$(QUICKLY) CUDA_HOME=$(call quote,$(abspath .deps/oldest-cuda)) $(PROGRAM) tests/run.lua \
	    $(or $(ONLY),tests/compile/ tests/check/ ptx_target cards_test doctor sass)

# ThreadSanitizer cannot place its shadow where addresses are as random as new kernels make them.
test-threads: deps
	@$(MAKE) $(QUIETLY) BUILD=build/threads SANITIZE=thread all
	@TSAN_OPTIONS=halt_on_error=1 $(shell setarch -R true 2>/dev/null && echo setarch -R) \
	    build/threads/gridsh tests/run.lua emulator_threads

bench: for-tests
	@$(MAKE) $(QUIETLY) $(BUILD)/bare_driver $(BUILD)/scalar_loops \
	    $(shell pkg-config --exists OpenCL && echo $(BUILD)/pocl_add)
	@XDG_CACHE_HOME=$(call quote,$(abspath $(BUILD))/cache) $(IN_CHOSEN_CUDA) \
	    $(PROGRAM) tests/bench/run.lua $(ONLY)

# CUDA_ROOT is empty if this very make had to download the toolkit.
install: for-run
	@scripts/install add $(call quote,$(DESTDIR)$(PREFIX)) $(PROGRAM) \
	    $(call quote,$(or $(CUDA_ROOT),.deps/cuda))

uninstall:
	@scripts/install remove $(call quote,$(DESTDIR)$(PREFIX))

dist:
	@scripts/dist $(BUILD)

# pip calls scripts/wheel_hook.py, which makes for-wheel.
wheel:
	@python3 -m pip --version >/dev/null 2>&1 || scripts/install-packages python3-pip
	@BUILD=$(call quote,$(BUILD)) python3 -m pip wheel --no-deps --wheel-dir $(BUILD) .

for-wheel:
	@STATIC=1 scripts/deps install
	@$(MAKE) $(QUIETLY) STATIC=1 $(BUILD)/wheel/gridsh

lint:
	@scripts/deps check
	@FILES=$(call quote,$(FILES)) scripts/lint $(COMPILE_FLAGS)

format:
	@FILES=$(call quote,$(FILES)) scripts/format

clean:
	rm -rf build

# Before make 4.4, $(shell) does not see a variable that is set on make's command line.
CUDA_ROOT := $(shell CUDA_HOME=$(call quote,$(CUDA_HOME)) CUDA_MAJOR=$(CUDA_MAJOR) \
    scripts/cuda find)
CUDA_HEADERS := $(shell test -d $(call quote,$(CUDA_ROOT)/cuda_nvrtc) && \
    echo cuda_runtime/include cuda_nvrtc/include || echo include)
# Naming /usr/include again would upset the order of the compiler's own folders.
CUDA_FLAGS = $(if $(filter-out /usr,$(CUDA_ROOT)),$(foreach folder,$(CUDA_HEADERS),-isystem \
    $(call quote,$(CUDA_ROOT)/$(folder))))

PACKAGES := $(shell scripts/deps lua-package) libpng readline jansson libdw
package_flags = $(shell pkg-config $(1) $(PACKAGES) 2>/dev/null || true)
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(call package_flags,--cflags-only-I))

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(call is_on,WERROR),-Werror)
# Contracting a * b + c would change the emulator's rounding.
COMPILE_FLAGS = -std=c11 -D_GNU_SOURCE -ffp-contract=off -fopenmp-simd -Isrc -Ikernels $(PACKAGE_FLAGS) \
    $(CUDA_FLAGS) $(WARNINGS)
COMPILE = $(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -MMD -MP
LANE_FLAGS = -O3 -fno-math-errno -fno-trapping-math -fno-strict-aliasing

# The tests' stand-in for the driver runs its kernels on the program's own emulator.
SYSTEM_LIBS = -l:libstdc++.so.6 -lm -ldl -pthread -Wl,--export-dynamic-symbol=emulator_open
ifneq ($(call is_on,STATIC),)
# -E exports Lua to the C modules that scripts load.
STATIC_LIBS := $(filter-out -lm -ldl,$(call package_flags,--static --libs))
LIBS = -Wl,-Bstatic $(STATIC_LIBS) -Wl,-Bdynamic -Wl,-E $(SYSTEM_LIBS)
else
LIBS := $(call package_flags,--libs) $(SYSTEM_LIBS)
endif

# The user's compilers build src/cfunc/child and src/cudart, when they are first needed.
SOURCES := $(sort $(shell find src -name '*.c' -not -path 'src/cfunc/child/*' \
    -not -path 'src/cudart/*'))
EMBEDDED := $(sort $(shell find lua/gpu.lua lua/gridsh kernels src/cfunc/child src/cudart \
    -type f -not -name '.*' -not -name '*~'))
OBJECTS = $(SOURCES:src/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded_files.o

ifeq ($(SANITIZE),thread)
SANITIZERS = -fsanitize=thread -Wno-tsan
LANE_FLAGS += -O1
# Races in the device's memory are a kernel's own affair, and often intended.
$(BUILD)/objects/device/emulator/lanes/memory%o: private LANE_FLAGS += -fno-sanitize=thread
else ifneq ($(call is_on,SANITIZE),)
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
OBJECTS += $(BUILD)/objects/sanitizer_defaults.o
# Instrumented loops do not vectorise, so -O3 would only slow the build.
LANE_FLAGS += -O1
endif

# The emulator's lane loops are compiled once more for AVX2, and chosen at run time.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || true)),)
OBJECTS += $(patsubst src/%.c,$(BUILD)/objects/%.avx2.o,$(wildcard src/device/emulator/lanes/*.c))
endif
$(BUILD)/objects/device/emulator/lanes/%.o: EXTRA_FLAGS = $(LANE_FLAGS)
$(BUILD)/objects/compile/toolkit.o: EXTRA_FLAGS = -DGRIDSH_CUDA_ROOT=$(call quote,"$(CUDA_ROOT)")
# A change in how kernels are compiled retires what the cache holds.
COMPILER_SOURCES := $(sort $(wildcard src/compile/* src/cxx/*))
$(BUILD)/objects/compile/key.o: $(COMPILER_SOURCES)
$(BUILD)/objects/compile/key.o: EXTRA_FLAGS = \
    -DGRIDSH_COMPILE_CHECKSUM='"$(shell cat $(COMPILER_SOURCES) | cksum)"'

# Each of these files changes only when its text does, which rebuilds what depends on it.
print = printf '%s\n' $(call quote,$(1))
remember = mkdir -p $(@D) && $(print) | cmp -s - $@ || $(print) > $@
$(BUILD)/compile-command: FORCE
	@scripts/deps check
	@$(call remember,$(COMPILE) $(LANE_FLAGS))
$(BUILD)/link-command: FORCE
	@$(call remember,$(OBJECTS) $(LDFLAGS) $(LIBS))
$(BUILD)/embedded-list: FORCE
	@$(call remember,$(EMBEDDED))

$(PROGRAM): $(OBJECTS) $(BUILD)/link-command
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBS)

# The wheel's program is stripped, and its toolkit.o does not know the toolkit of the build. The
# linker lists what it read, for the notices.
WHEEL_OBJECTS = $(filter-out %/compile/toolkit.o,$(OBJECTS)) $(BUILD)/wheel/toolkit.o
$(BUILD)/wheel/gridsh: $(WHEEL_OBJECTS) FORCE
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -s -Wl,--trace -o $@ $(WHEEL_OBJECTS) $(LIBS) \
	    > $(@D)/linked-files

$(BUILD)/wheel/toolkit.o: src/compile/toolkit.c $(BUILD)/objects/compile/toolkit.o
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/objects/%.o: src/%.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) $(EXTRA_FLAGS) -c -o $@ $<

$(BUILD)/objects/%.avx2.o: src/%.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) $(EXTRA_FLAGS) -mavx2 -mfma -DLANES_ISA=avx2 -c -o $@ $<

$(BUILD)/embed: scripts/embed.c src/compile/files.c src/base/text.c src/base/memory.c \
    src/compile/files.h $(wildcard src/base/*.h) $(BUILD)/compile-command
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LIBS)

$(BUILD)/embedded_files.c: $(BUILD)/embed $(EMBEDDED) $(BUILD)/embedded-list
	$(BUILD)/embed $(EMBEDDED) > $@

$(BUILD)/objects/embedded_files.o: $(BUILD)/embedded_files.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/objects/sanitizer_defaults.o: tests/support/sanitizer_defaults.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# The plain C that tests and benchmarks hold the Julia kernels against.
$(BUILD)/scalar_julia: tests/support/scalar_julia.c $(BUILD)/compile-command
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -ffp-contract=off -Isrc $(WARNINGS) -o $@ $<

# The least that a program does on the driver API, which the benchmarks hold gridsh against.
$(BUILD)/bare_driver: tests/bench/bare_driver.c $(BUILD)/compile-command
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -Isrc $(CUDA_FLAGS) $(WARNINGS) -o $@ $< -ldl

$(BUILD)/scalar_loops: tests/bench/emulator/scalar_loops.c $(BUILD)/compile-command
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -fno-tree-vectorize -Isrc $(WARNINGS) -o $@ $<

$(BUILD)/pocl_add: tests/bench/emulator/pocl_add.c $(BUILD)/compile-command
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -Isrc $(WARNINGS) -o $@ $< $(shell pkg-config --cflags --libs OpenCL 2>/dev/null)

# It needs only a C compiler and cuda.h, so the tests can build it beside a program from elsewhere.
$(BUILD)/fake_driver/libcuda.so.1: tests/support/fake_driver/libcuda.c \
    $(wildcard src/device/*.h src/device/*/*.h)
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O1 -g -Isrc $(CUDA_FLAGS) $(WARNINGS) -shared -fPIC -pthread \
	    -Wl,-soname,$(@F) -o $@ $<

-include $(OBJECTS:.o=.d)

include tests/fuzz/fuzz.mk
