# `make` builds build/ktoll. `make demo`, `make test` and the others first install what is missing.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell tools/find-bpftool)
PKG_CONFIG ?= pkg-config
PERF ?= perf
CFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 60
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
JOBS := -j$(shell nproc)

TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null)
BPF_ARCH := $(if $(filter aarch64%,$(TRIPLET)),arm64,x86)
LIBRARIES := libbpf libelf libdw jansson libzstd zlib liblzma libevent_core libevent_extra

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wno-missing-field-initializers
KT_CFLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Iinclude -Iuser -I$(BUILD) \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
KT_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -pthread
# Version 2 of the instruction set has no 32-bit jumps, on which old verifiers lose track of bounds.
BPF_CFLAGS = -target bpf -mcpu=v2 -O2 -g -ffreestanding $(WARNINGS) -Wno-unused-parameter \
	-Iinclude -Ivmlinux -idirafter /usr/include/$(shell uname -m)-linux-gnu \
	-D__TARGET_ARCH_$(BPF_ARCH)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
CLI := $(call objects,$(wildcard user/cli/*.c))
CORE := $(filter-out $(CLI),$(call objects,$(wildcard user/*/*.c)))
LOAD := $(call objects,$(wildcard tools/load/*.c))
C_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))

.PHONY: all programs demo test test-guests fuzz bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/ktoll

programs: $(BUILD)/ktoll $(BUILD)/ktoll-load $(BUILD)/ktoll-stacks $(BUILD)/builds/other \
	$(BUILD)/ktoll-rewrite $(C_TESTS)

vpath %.bpf.c bpf tools/floor

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -c $< -o $@

# Linking leaves out the DWARF, which the binary would otherwise carry.
$(BUILD)/%.skel.h: $(BUILD)/%.bpf.o
	$(BPFTOOL) gen object $(BUILD)/$*.linked.o $<
	$(BPFTOOL) gen skeleton $(BUILD)/$*.linked.o name $*_bpf > $@

$(BUILD)/user/capture/probes.o: $(BUILD)/ktoll.skel.h
$(BUILD)/tools/floor/floor.o: $(BUILD)/floor.skel.h

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(KT_CFLAGS) $(CFLAGS) $(OWN_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/core.a: $(CORE)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/ktoll: $(CLI) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

$(LOAD): OWN_CFLAGS := -Wno-unused-parameter -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(BUILD)/ktoll-load: $(LOAD)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -pthread -o $@

$(BUILD)/ktoll-floor: $(BUILD)/tools/floor/floor.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

$(BUILD)/tests/%.o: OWN_CFLAGS := -Itests -Wno-unused-parameter
$(C_TESTS): %: %.o $(TEST_SUPPORT) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -lcmocka -o $@

STACKS = $(CC) $(KT_CFLAGS) -Wno-unused-parameter -O2 -g -fomit-frame-pointer -pthread
$(BUILD)/ktoll-stacks: tests/programs/stacks.c
	$(STACKS) $< -o $@

# Another build of it, whose names are all in a debug file.
$(BUILD)/builds/other: tests/programs/stacks.c
	@mkdir -p $(@D)
	$(STACKS) -DLEAF=other_leaf $< -o $@.debug
	$(shell $(CC) -print-prog-name=objcopy) --strip-all --add-gnu-debuglink=$@.debug $@.debug $@

$(BUILD)/ktoll-rewrite: $(BUILD)/tests/files/rewrite.o $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(filter-out %/main.o,$(CLI)) $(BUILD)/core.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(KT_LIBS) -o $@

demo:
	@tools/install-deps build
	$(MAKE) $(JOBS) -s $(BUILD)/ktoll $(BUILD)/ktoll-load
	$(SUDO) $(BUILD)/ktoll summary -- $(BUILD)/ktoll-load mix 3

test:
	@tools/install-deps build test
	$(MAKE) $(JOBS) -s programs
	@$(SUDO) env BUILD=$(BUILD) CI=$(CI) KTOLL_REFERENCE=$(KTOLL_REFERENCE) \
		KTOLL_PERF=$(KTOLL_PERF) tests/run

test-guests:
	@tools/install-deps build test guests
	$(MAKE) $(JOBS) -s programs
	@BUILD=$(BUILD) tests/run guests

fuzz:
	@tools/install-deps build test fuzz
	$(MAKE) $(JOBS) -s BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' \
		$(BUILD)/fuzz/fuzz-views $(BUILD)/fuzz/fuzz-symbols
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS)

bench:
	@tools/install-deps build bench
	$(MAKE) $(JOBS) -s $(BUILD)/ktoll $(BUILD)/ktoll-load $(BUILD)/ktoll-floor
	$(SUDO) tools/bench.py --build $(BUILD) --perf $(PERF) $(BENCH)
	$(SUDO) tools/bench_serve.py --build $(BUILD)
	$(SUDO) tools/bench_files.py --build $(BUILD) --perf $(PERF) $(BENCH_FILES)
	$(SUDO) env PATH="$$PATH" tools/bench_profile.py --build $(BUILD) --perf $(PERF) $(BENCH_PROFILE)

lint:
	@tools/install-deps build test lint
	$(MAKE) -s $(BUILD)/ktoll.skel.h $(BUILD)/floor.skel.h
	KT_CFLAGS='$(KT_CFLAGS) -Itests -Wno-unused-parameter' BPF_CFLAGS='$(BPF_CFLAGS)' tools/lint

format:
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format-14 -i

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*.d $(foreach top,user tools tests,$(BUILD)/$(top)/*/*.d))
