CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
BUILD ?= build
BPF_ARCH := $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
INCLUDES := -std=gnu11 -D_GNU_SOURCE -iquote user -iquote . -isystem $(BUILD)
BPF_FLAGS := -target bpf -O2 -g -Wall -Wextra -Werror -D__TARGET_ARCH_$(BPF_ARCH) -Ivmlinux -iquote .
LDLIBS := -lbpf -lelf -levent_extra -levent_core -ljansson -lprotobuf-c -lz -lm -pthread

SOURCES := $(shell find user -name '*.c')
PPROF := $(BUILD)/user/export/pprof.pb-c
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(PPROF).o
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
ALLOC_BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/alloc/*.bpf.c))
SKELETONS := $(BUILD)/lull.skel.h $(BUILD)/alloc.skel.h
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

.DELETE_ON_ERROR:
.PHONY: all clean unit

all: $(BUILD)/lull

$(BUILD)/lull: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# For compare-and-swap.
$(ALLOC_BPF_OBJECTS): BPF_FLAGS += -mcpu=v3

$(BUILD)/lull.skel.h: $(BPF_OBJECTS)
$(BUILD)/alloc.skel.h: $(ALLOC_BPF_OBJECTS)
$(SKELETONS): $(BUILD)/%.skel.h:
	$(BPFTOOL) gen object $(BUILD)/$*.bpf.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/$*.bpf.o name $*_bpf > $@

$(BUILD)/user/probe/probes.o: $(BUILD)/lull.skel.h
$(BUILD)/user/probe/alloc_probes.o: $(BUILD)/alloc.skel.h

$(PPROF).c: user/export/pprof.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD) $<

$(PPROF).o: $(PPROF).c
	$(CC) $(INCLUDES) $(CFLAGS) -c -o $@ $<

$(BUILD)/user/export/pprof.o tidy/user/export/pprof.c: $(PPROF).c

$(BUILD)/user/export/html_page.o: $(wildcard user/page/*)

$(BUILD)/liblull.a: $(filter-out %/cli/main.o,$(OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/liblull.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(LDLIBS)

unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(ALLOC_BPF_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
include tests/robust.mk

# Development: see docs/development.md. Unlike the targets above, these install what they lack.

# Debian's, since the python3 on PATH may not see the packages that apt installs.
PYTHON ?= /usr/bin/python3
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,HOME,LULL_ALL_PAIRS,LULL_JDKS,LULL_SHORT_TERM,LULL_TEST_SEED,XDG_CACHE_HOME)
RUN_PYTHON = $(AS_ROOT) env LULL=$(abspath $(BUILD)/lull) PYTHONPATH=tools $(PYTHON) -B
C_FILES = $(shell find bpf tests tools user -name '*.[ch]')
# One more than the cores: tests spend much of their time waiting for a JVM.
TEST_JOBS ?= $(shell expr $$(nproc) + 1)
# ARGS may select no test of one of the two runs, for which pytest's status is 5.
OR_NONE = $(if $(ARGS),|| test $$? = 5)
# How far the analyser follows each function. Its own 225000 takes several times as long.
TIDY_NODES ?= 40000
TIDY = $(addprefix tidy/,$(filter %.c,$(C_FILES)))

.PHONY: test test-all-pairs test-verdicts test-short-term test-public-dumps screenshot demo bench soak lint lint-page format

test:
	tools/setup.sh build java test readers package
	$(PYTHON) -B tools/jdks.py
	$(PYTHON) -B tools/trino.py
	$(MAKE) all unit $(BUILD)/npm/package-lock.json
	$(RUN_PYTHON) -m pytest -m 'not alone' --numprocesses $(TEST_JOBS) --dist loadfile $(ARGS) $(OR_NONE)
	$(RUN_PYTHON) -m pytest -m alone $(ARGS) $(OR_NONE)

test-all-pairs:
	LULL_ALL_PAIRS=1 $(MAKE) test

test-verdicts:
	tools/setup.sh build java test readers
	$(PYTHON) -B tools/jdks.py
	$(MAKE) all
	$(RUN_PYTHON) -m pytest --numprocesses 5 tests/jvm/long_verdicts.py $(ARGS)

test-short-term:
	LULL_SHORT_TERM=1 $(MAKE) test ARGS="tests/jvm -k '(-22 or -23 or -24)' $(ARGS)"

$(BUILD)/npm/package-lock.json: tests/formats/package-lock.json
	mkdir -p $(@D)
	cp tests/formats/package*.json $(@D)
	npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund

$(BUILD)/floor: tools/bench/floor.c
	$(CC) $(INCLUDES) $(WARNINGS) $(CFLAGS) -o $@ $< -pthread

bench:
	tools/setup.sh build java test readers
	$(PYTHON) -B tools/jdks.py
	$(PYTHON) -B tools/trino.py
	$(MAKE) all $(BUILD)/floor
	$(RUN_PYTHON) tools/bench/bench.py $(ARGS)

$(BUILD)/count_records: $(BUILD)/tools/count_records.o $(BUILD)/liblull.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

test-public-dumps: all $(BUILD)/count_records
	LULL=$(abspath $(BUILD)/lull) $(PYTHON) -B tools/public_dumps.py \
		"$(or $(FOLDER),$(error name the folder of the dumps: FOLDER=DIR))"

demo soak screenshot:
	tools/setup.sh build java $(if $(filter screenshot,$@),readers)
	$(PYTHON) -B tools/jdks.py --newest
	$(MAKE) all
	$(RUN_PYTHON) tools/$@/$@.py $(ARGS)

format:
	tools/setup.sh lint
	clang-format -i $(C_FILES)

lint:
	tools/setup.sh build test lint
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -B tools/structure.py user
	! grep -rnE --include='*.py' '^\s*(from|import) test_' tests
	flake8
	mypy
	shellcheck .ci/run tools/*.sh tools/*/*.sh deploy/deb/prerm
	$(MAKE) --keep-going --no-print-directory lint-page $(TIDY)

$(BUILD)/lint/eslint.config.mjs: $(wildcard tools/lint/*)
	tools/setup.sh lint
	mkdir -p $(@D)
	cp tools/lint/package*.json $(@D)
	npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund
	cp tools/lint/$(@F) $@

lint-page: $(BUILD)/lint/eslint.config.mjs
	! grep -ohE '^(async )?function \w+' user/page/*.js | sort | uniq --repeated | grep .
	$(<D)/node_modules/.bin/eslint --config $< --max-warnings 0 user/page
	$(<D)/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --skipLibCheck \
		--target es2022 user/page/*.js

tidy/bpf/%:
	clang-tidy --quiet bpf/$* -- $(BPF_FLAGS)

tidy/%: $(SKELETONS)
	clang-tidy --quiet $* -- $(INCLUDES) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

include deploy/release.mk
