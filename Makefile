# `make` builds build/ktoll and the library. `make demo`, `make test` and the like first install what
# is missing.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell tools/find-bpftool)
PKG_CONFIG ?= pkg-config
PERF ?= perf
PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
CFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 60
STRESS_SECONDS ?= 600
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
JOBS := -j$(shell nproc)

TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null)
BPF_ARCH := $(if $(filter aarch64%,$(TRIPLET)),arm64,x86)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
VERSION := $(shell sed -n 's/.*KTOLL_VERSION "\(.*\)"/\1/p' include/ktoll/ktoll.h)
SONAME := libktoll.so.0
LIB_LIBRARIES := libbpf libelf libdw jansson libzstd zlib liblzma
LIBRARIES := $(LIB_LIBRARIES) libevent_core libevent_extra libprotobuf-c ncursesw

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wno-missing-field-initializers
KT_CFLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Iinclude -Iuser -I$(BUILD) -I$(BUILD)/user \
	$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES))
KT_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -pthread
# Debian's libdw.pc does not name all that libdw.a needs.
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -lbz2 -liberty -lm -pthread
LIB_LIBS = $(shell $(PKG_CONFIG) --libs $(LIB_LIBRARIES)) -lm -pthread
PYTHON_CFLAGS = -isystem $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
# Version 2 of the instruction set has no 32-bit jumps, on which old verifiers lose track of bounds.
BPF_CFLAGS = -target bpf -mcpu=v2 -O2 -g -ffreestanding $(WARNINGS) -Wno-unused-parameter \
	-Iinclude -Ivmlinux -idirafter /usr/include/$(shell uname -m)-linux-gnu \
	-D__TARGET_ARCH_$(BPF_ARCH)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
CLI := $(call objects,$(wildcard user/cli/*.c))
BINDING := $(call objects,$(wildcard user/python/*.c))
LIB := $(call objects,$(wildcard user/lib/*.c))
PROTOS := $(patsubst %.proto,$(BUILD)/%.pb-c.o,$(wildcard user/export/*.proto))
CORE := $(filter-out $(CLI) $(BINDING),$(call objects,$(wildcard user/*/*.c))) $(PROTOS)
PACKAGE := $(patsubst user/%,$(BUILD)/%,$(wildcard user/python/ktoll/*.py* user/python/ktoll/py.typed))
LOAD := $(call objects,$(wildcard tools/load/*.c))
C_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))

.PHONY: all python install deb programs guest-programs demo test test-guests fuzz stress bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

ifeq ($(STATIC),1)
all: $(BUILD)/static/ktoll
else
all: $(BUILD)/ktoll $(BUILD)/libktoll.so $(BUILD)/libktoll.a
endif

python: $(BUILD)/python/ktoll/_core.abi3.so $(PACKAGE)

programs: all python guest-programs

guest-programs: $(BUILD)/ktoll $(BUILD)/ktoll-load $(BUILD)/ktoll-stacks $(BUILD)/builds/other \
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
$(BUILD)/user/capture/oracle.o: $(BUILD)/oracle.skel.h
$(BUILD)/tools/floor/floor.o: $(BUILD)/floor.skel.h

$(BUILD)/user/%.pb-c.c $(BUILD)/user/%.pb-c.h: user/%.proto
	@mkdir -p $(@D)
	protoc -Iuser --c_out=$(BUILD)/user $<

$(PROTOS:.pb-c.o=.o): %.o: %.pb-c.h
$(BUILD)/user/export/html.o: $(wildcard user/export/page/*)

$(PROTOS): %.o: %.c
	$(CC) $(KT_CFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(KT_CFLAGS) $(CFLAGS) $(OWN_CFLAGS) -MMD -MP -c $< -o $@

# One set of objects serves the program, the library and the Python module.
$(CORE) $(BINDING): KT_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition \
	-ffunction-sections -fdata-sections
$(BINDING): OWN_CFLAGS = $(PYTHON_CFLAGS) -Wno-unused-parameter

$(BUILD)/core.a: $(CORE)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/ktoll: $(CLI) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

# The linker warns of libevent's lookups of names, which ktoll never asks for.
$(BUILD)/static/ktoll: $(CLI) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections $^ $(STATIC_LIBS) -o $@

SHARE = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--gc-sections,--as-needed,--exclude-libs=libiberty.a
$(BUILD)/$(SONAME): $(LIB) $(BUILD)/core.a user/lib/libktoll.map
	$(SHARE) -Wl,-soname,$(SONAME),--version-script=$(lastword $^) $(filter-out %.map,$^) \
		$(LIB_LIBS) -liberty -o $@

$(BUILD)/libktoll.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# As one object, whose other names cannot clash with a program's.
$(BUILD)/libktoll.a: $(LIB) $(BUILD)/core.a
	$(CC) -r -nostdlib $^ -liberty -o $(BUILD)/libktoll.o
	$(OBJCOPY) -w --keep-global-symbol='ktoll_*' $(BUILD)/libktoll.o
	$(RM) $@
	$(AR) qcs $@ $(BUILD)/libktoll.o

$(BUILD)/python/ktoll/_core.abi3.so: $(BINDING) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(SHARE) -Wl,--exclude-libs=core.a $^ $(LIB_LIBS) -liberty -o $@

$(PACKAGE): $(BUILD)/%: user/%
	install -Dm644 $< $@

# A cross build names a ktoll that runs here, which writes the manual pages.
NATIVE ?= $(BUILD)/ktoll
$(BUILD)/man/ktoll.1: $(NATIVE)
	@mkdir -p $(@D)
	for command in $$($< __complete '' | cut -f1); do \
		$< $$command --man >$(@D)/ktoll-$$command.1 || exit; done
	$< --man >$@

ifeq ($(STATIC),1)
install: all
	install -Dm755 -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/static/ktoll
else
install: all $(BUILD)/man/ktoll.1
	install -Dm755 -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/ktoll
	install -Dm644 -t $(DESTDIR)$(DATADIR)/man/man1 $(BUILD)/man/*.1
	install -Dm644 -t $(DESTDIR)$(DATADIR)/doc/ktoll README.md CHANGELOG.md LICENSE
	install -Dm644 -t $(DESTDIR)$(DATADIR)/doc/ktoll/docs docs/*
	install -Dm644 -t $(DESTDIR)$(DATADIR)/doc/ktoll/deploy deploy/*
	install -Dm644 tools/package/ktoll.bash $(DESTDIR)$(DATADIR)/bash-completion/completions/ktoll
	install -Dm644 -t $(DESTDIR)$(ZSHDIR) tools/package/_ktoll
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR)/ktoll include/ktoll/*.h
	install -Dm644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/$(SONAME) $(BUILD)/libktoll.a
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libktoll.so
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(shell $(PKG_CONFIG) --static --libs $(LIB_LIBRARIES)) -lm -pthread|' \
		user/lib/ktoll.pc.in >$(DESTDIR)$(LIBDIR)/pkgconfig/ktoll.pc
	chmod 644 $(DESTDIR)$(LIBDIR)/pkgconfig/ktoll.pc
endif

deb:
	@tools/install-deps build deb
	$(RM) -r $(BUILD)/deb
	$(MAKE) $(JOBS) -s install STATIC= DESTDIR=$(BUILD)/deb/debian/ktoll PREFIX=/usr \
		LIBDIR=/usr/lib/$(TRIPLET) ZSHDIR=/usr/share/zsh/vendor-completions
	tools/package/deb $(BUILD)/deb $(VERSION)

$(LOAD): OWN_CFLAGS := -Wno-unused-parameter -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(BUILD)/ktoll-load: $(LOAD)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -pthread -o $@

$(BUILD)/ktoll-floor: $(BUILD)/tools/floor/floor.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

$(BUILD)/ktoll-reading: tools/reading/reading.c $(BUILD)/libktoll.so
	$(CC) $(KT_CFLAGS) $(CFLAGS) $(LDFLAGS) $< -L$(BUILD) -Wl,-rpath,'$$ORIGIN' -lktoll -o $@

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
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $@.debug $@

$(BUILD)/ktoll-rewrite: $(BUILD)/tests/files/rewrite.o $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) -o $@

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/library.o \
		$(filter-out %/main.o,$(CLI)) $(BUILD)/core.a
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
		$(BUILD)/fuzz/fuzz-views $(BUILD)/fuzz/fuzz-symbols $(BUILD)/fuzz/tests/live/test_library
	@$(BUILD)/fuzz/tests/live/test_library
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS)

stress:
	@tools/install-deps build stress
	set -e; for checks in address,undefined thread; do \
		$(MAKE) $(JOBS) -s BUILD=$(BUILD)/$${checks%,*} CFLAGS="-O2 -g -Wno-tsan -fsanitize=$$checks" \
			$(BUILD)/$${checks%,*}/ktoll; \
		$(SUDO) tools/stress.py --build $(BUILD)/$${checks%,*} --seconds $(STRESS_SECONDS); done

bench:
	@tools/install-deps build python bench browser
	$(MAKE) $(JOBS) -s all python $(BUILD)/ktoll-load $(BUILD)/ktoll-floor $(BUILD)/ktoll-reading
	$(SUDO) tools/bench.py --build $(BUILD) --perf $(PERF) $(BENCH)
	$(SUDO) tools/bench_serve.py --build $(BUILD)
	$(SUDO) tools/bench_files.py --build $(BUILD) --perf $(PERF) $(BENCH_FILES)
	$(SUDO) tools/bench_library.py --build $(BUILD)
	$(SUDO) tools/bench_pictures.py --build $(BUILD)
	$(SUDO) env PATH="$$PATH" tools/bench_profile.py --build $(BUILD) --perf $(PERF) $(BENCH_PROFILE)

lint:
	@tools/install-deps build test lint
	$(MAKE) -s $(patsubst %,$(BUILD)/%.skel.h,ktoll oracle floor) $(PROTOS:.o=.h)
	KT_CFLAGS='$(KT_CFLAGS) $(PYTHON_CFLAGS) -Itests -Wno-unused-parameter' \
		BPF_CFLAGS='$(BPF_CFLAGS)' tools/lint

format:
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format-14 -i

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*.d $(foreach top,user tools tests,$(BUILD)/$(top)/*/*.d))
