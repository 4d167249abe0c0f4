# The rules behind `make fuzz`. What the targets explore is compiled by clang, with sanitizers and
# coverage; the rest of gridsh is linked in as the ordinary build has it.
FUZZ_CC ?= clang
FUZZ = $(BUILD)/fuzz
# Instrumented loops do not vectorise, which clang would report at each `omp simd`.
FUZZ_FLAGS = -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined \
    -fno-sanitize-recover=all -Wno-pass-failed
FUZZ_TARGETS := $(notdir $(wildcard tests/fuzz/seeds/*))
LUA_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.lua)))
C_TARGETS := $(filter-out $(LUA_TARGETS),$(FUZZ_TARGETS))

EXPLORED := $(wildcard $(addprefix src/,$(addsuffix .c,array/* base/* device/emulator/* \
    device/emulator/lower/* instrument/* io/* ptx/* compile/ptx_file compile/signature compile/defines \
    cxx/* launch/module launch/parameters program/*)))
FUZZ_OBJECTS = $(EXPLORED:%.c=$(FUZZ)/objects/%.o) $(FUZZ)/objects/tests/fuzz/fuzz.o \
    $(filter-out $(patsubst src/%.c,$(BUILD)/objects/%.o,src/main.c $(EXPLORED)),$(OBJECTS))

.PHONY: fuzz fuzzers
.SECONDARY: $(FUZZ_OBJECTS) $(C_TARGETS:%=$(FUZZ)/objects/tests/fuzz/%.o)

fuzz: for-run
	@FUZZ_CC=$(call quote,$(FUZZ_CC)) scripts/fuzz-deps
	@$(MAKE) $(QUIETLY) fuzzers
	@FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_SEED=$(FUZZ_SEED) scripts/fuzz $(FUZZ) \
	    $(or $(ONLY),$(FUZZ_TARGETS))

fuzzers: $(addprefix $(FUZZ)/,$(or $(ONLY),$(FUZZ_TARGETS)))

# Watching comparisons finds the magic numbers of a file format, and elsewhere only costs time.
$(FUZZ)/objects/src/%.o: COVERAGE = -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
$(FUZZ)/objects/src/io/%.o: COVERAGE = -fsanitize=fuzzer-no-link
$(FUZZ)/objects/%.o: %.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(FUZZ_CC) $(COMPILE_FLAGS) $(FUZZ_FLAGS) $(COVERAGE) -MMD -MP -c -o $@ $<

$(C_TARGETS:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/objects/tests/fuzz/%.o
$(FUZZ)/lua_target: $(FUZZ)/objects/tests/fuzz/lua_target.o
$(C_TARGETS:%=$(FUZZ)/%) $(FUZZ)/lua_target: $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS) -lz

# One program serves for all of these, and finds its Lua by the name that it is run under.
$(LUA_TARGETS:%=$(FUZZ)/%): $(FUZZ)/lua_target
	ln -f $< $@

-include $(wildcard $(EXPLORED:%.c=$(FUZZ)/objects/%.d) $(FUZZ)/objects/tests/fuzz/*.d)
