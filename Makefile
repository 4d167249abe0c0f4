# make            builds build/gridsh
# make run        gets what is missing, builds, and opens the prompt; ARGS=script.lua runs a script
# make test       gets what is missing, builds, and runs the tests; ONLY=word picks test files
# make bench      measures the speed targets
# make lint       runs the linters; FILES='a.c lua' picks files or folders
# make format     formats C, CUDA and Lua in place; FILES picks here too
# make deps       only gets what is missing
# STATIC=1        links Lua, Readline and libpng statically, for hosts that lack them
# SANITIZE=1      builds under AddressSanitizer and UBSan, in build/sanitize
# WERROR=1        makes warnings errors

BUILD ?= $(if $(SANITIZE),build/sanitize,build)
PROGRAM = $(BUILD)/gridsh
CFLAGS ?= -O2 -g
JOBS := $(shell nproc)

.PHONY: all run test bench deps lint format clean FORCE
.DELETE_ON_ERROR:

all: $(PROGRAM)

deps:
	@scripts/deps install

# Flags are worked out when make starts, so the build is a second make, after the dependencies.
run: deps
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@$(PROGRAM) $(ARGS)

test: deps
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(BUILD)/scalar_julia
	@$(PROGRAM) tests/run.lua $(ONLY)

bench: deps
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(BUILD)/scalar_julia
	@$(PROGRAM) bench/run.lua $(ONLY)

lint:
	@FILES='$(FILES)' CC='$(CC)' scripts/lint $(COMPILE_FLAGS)

format:
	@FILES='$(FILES)' scripts/format

clean:
	rm -rf build

CUDA_ROOT := $(shell scripts/deps cuda-root)
PACKAGES := $(shell scripts/deps lua-package) libpng readline
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) 2>/dev/null))

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(WERROR),-Werror)
SANITIZERS = $(if $(SANITIZE),-fsanitize=address$(,)undefined -fno-sanitize-recover=all)
, := ,
# Contracting a * b + c would change the emulator's rounding.
COMPILE_FLAGS = -std=c11 -D_GNU_SOURCE -ffp-contract=off -fopenmp-simd -Isrc $(PACKAGE_FLAGS) \
    $(if $(filter-out /usr,$(CUDA_ROOT)),-isystem $(CUDA_ROOT)/include) $(WARNINGS)
COMPILE = $(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -MMD -MP

SYSTEM_LIBS = -l:libstdc++.so.6 -lm -ldl -pthread
ifdef STATIC
STATIC_LIBS := $(filter-out -lm -ldl,$(shell pkg-config --static --libs $(PACKAGES)))
LIBS = -Wl,-Bstatic $(STATIC_LIBS) -Wl,-Bdynamic -Wl,-E $(SYSTEM_LIBS)
else
LIBS := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) $(SYSTEM_LIBS)
endif

SOURCES := $(sort $(shell find src -name '*.c'))
EMBEDDED := $(sort $(shell find lua kernels -type f -not -name '.*' -not -name '*~'))
OBJECTS = $(SOURCES:src/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded_files.o

# The emulator's lane loops are compiled once more for AVX2, and chosen at run time.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
OBJECTS += $(patsubst src/%.c,$(BUILD)/objects/%.avx2.o,$(wildcard src/emulator/lanes/*.c))
endif
$(BUILD)/objects/emulator/lanes/%.o: EXTRA_FLAGS = $(if $(SANITIZE),-O1,-O3) \
    -fno-math-errno -fno-trapping-math -fno-strict-aliasing
$(BUILD)/objects/compile/toolkit.o: EXTRA_FLAGS = -DGRIDSH_CUDA_ROOT='"$(abspath $(CUDA_ROOT))"'

# Each of these files changes only when its text does, which rebuilds what depends on it.
remember = mkdir -p $(@D) && echo '$(1)' | cmp -s - $@ || echo '$(1)' > $@
$(BUILD)/compile-command: FORCE
	@scripts/deps check
	@$(call remember,$(COMPILE))
$(BUILD)/link-command: FORCE
	@$(call remember,$(OBJECTS) $(LDFLAGS) $(LIBS))
$(BUILD)/embedded-list: FORCE
	@$(call remember,$(EMBEDDED))

$(PROGRAM): $(OBJECTS) $(BUILD)/link-command
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBS)

$(BUILD)/objects/%.o: src/%.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) $(EXTRA_FLAGS) -c -o $@ $<

$(BUILD)/objects/%.avx2.o: src/%.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(COMPILE) $(EXTRA_FLAGS) -mavx2 -mfma -DLANES_ISA=avx2 -c -o $@ $<

$(BUILD)/embedded_files.c: scripts/embed $(EMBEDDED) $(BUILD)/embedded-list
	scripts/embed $(EMBEDDED) > $@

$(BUILD)/objects/embedded_files.o: $(BUILD)/embedded_files.c $(BUILD)/compile-command
	$(COMPILE) -c -o $@ $<

# The plain C that tests and benchmarks hold the Julia kernels against.
$(BUILD)/scalar_julia: tests/scalar_julia.c $(BUILD)/compile-command
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -ffp-contract=off -Isrc $(WARNINGS) -o $@ $<

-include $(OBJECTS:.o=.d)
