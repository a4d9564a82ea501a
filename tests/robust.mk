# The mock JVM, the fuzzers and the sanitizers: see docs/development.md.

MOCK := $(BUILD)/tests/mock
FUZZ := $(BUILD)/tests/fuzz
PARSERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(PARSERS:%=$(FUZZ)/fuzz_%)
MOCK_OBJECTS := $(patsubst %,$(MOCK)/%.o,collector dumps graph heaps)
MOCK_USERS := $(addprefix $(FUZZ)/fuzz_,dump fields frames vmstructs walk) \
	$(addprefix $(BUILD)/tests/unit/test_,allocation graphs heaps later_jdks)

# One build serves both the fuzzers and the tests. Unoptimised, it takes a quarter of the time.
ASAN = -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
WITH_ASAN = BUILD=$(BUILD)/asan CC=$(CLANG) CFLAGS='-O1 -g $(ASAN)'
WITH_QUICK_ASAN = BUILD=$(BUILD)/asan-quick CC=$(CLANG) CFLAGS='-O0 -g1 $(ASAN)'
WITH_TSAN = BUILD=$(BUILD)/tsan CC=$(CLANG) CFLAGS='-O1 -g -fsanitize=thread'
FUZZ_LENGTH = -max_total_time=600

.PHONY: fuzz sanitize sanitize-quick fuzzers sanitized-tests

fuzz:
	tools/setup.sh build test
	$(MAKE) $(WITH_ASAN) fuzzers

sanitize-quick:
	tools/setup.sh build test
	$(MAKE) $(WITH_QUICK_ASAN) unit fuzzers FUZZ_LENGTH='-seed=1 -runs=1000' FUZZ_KEEPS=

sanitize:
	tools/setup.sh build java test
	$(PYTHON) tools/jdks.py
	$(MAKE) $(WITH_ASAN) unit sanitized-tests SLICE='$(ASAN_SLICE)'
	$(MAKE) $(WITH_TSAN) unit sanitized-tests SLICE='$(TSAN_SLICE)'

# Each kind of scan, on a collector of each family. An instrumented census cannot walk CMS's free
# chunks between two of the churn's collections, and rightly calls itself approximate.
FAMILIES = G1-25 or ZGC-25 or Shenandoah-21 or CMS-8
SCANS = (test_exact_while_moving and not CMS) or test_exact_when_old_objects_move or \
	test_exact_across_collections or test_ages_and_lock_states or \
	test_new_objects_and_then_dead_runs or test_dump_moving
TSAN_SLICE = ($(SCANS)) and ($(FAMILIES))
ASAN_SLICE = $(TSAN_SLICE) or test_hostile or test_load or test_diff or test_bad_input or \
	(test_events or test_one_screen) and ($(FAMILIES))

# A finding gets a status that lull never has, so that no test can take it for a refusal.
sanitized-tests: all
	$(AS_ROOT) env LULL=$(abspath $(BUILD)/lull) LULL_SANITIZED=1 LULL_ALL_PAIRS=1 ASAN_OPTIONS=exitcode=66 \
		UBSAN_OPTIONS=exitcode=66:print_stacktrace=1 $(PYTHON) -B -m pytest \
		-k '$(SLICE)' $(ARGS)

# What a long run has learnt is kept for the next.
FUZZ_KEEPS = $(FUZZ)/corpus/$*

fuzzers: $(PARSERS:%=fuzz/%)

fuzz/%: $(FUZZ)/fuzz_% $(FUZZ)/seeds
	@mkdir -p $(FUZZ)/corpus/$*
	@seeds=$$(mktemp -d) && trap 'rm -r $$seeds' EXIT && cp -r $(FUZZ)/seeds/$*/. $$seeds && \
	if ASAN_OPTIONS=quarantine_size_mb=32 $< $(FUZZ_LENGTH) -max_len=4096 -len_control=0 \
		-timeout=20 -malloc_limit_mb=256 -dict=tests/fuzz/seeds/words.dict \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ_KEEPS) $$seeds 2>$(FUZZ)/$*.log; \
	then echo "$*: $$(grep DONE $(FUZZ)/$*.log)"; else tail -n 60 $(FUZZ)/$*.log; false; fi

$(MOCK)/libjvm.so: tests/mock/jvm.c tests/mock/jvm.h
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(WARNINGS) $(CFLAGS) -fPIC -shared -Wl,-soname,libjvm.so -o $@ $<

$(MOCK_USERS): $(MOCK_OBJECTS) $(MOCK)/libjvm.so
$(MOCK_USERS): private LDLIBS := $(BUILD)/liblull.a $(LDLIBS) -Wl,-rpath,'$$ORIGIN/../mock'

MODEL_OBJECTS := $(patsubst %,$(BUILD)/tests/unit/%.o,model_heap model_shapes reference \
	reference_checks)

$(BUILD)/tests/unit/test_owners.o: INCLUDES += $(if $(findstring -fsanitize,$(CFLAGS)),-DSANITIZED)
$(BUILD)/tests/unit/test_owners: $(MODEL_OBJECTS)
$(BUILD)/tests/unit/test_later_jdks: $(BUILD)/tests/unit/model_heap.o
$(BUILD)/tests/unit/test_owners: private LDLIBS := $(BUILD)/liblull.a $(LDLIBS)

$(FUZZERS): %: %.o $(BUILD)/liblull.a
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

-include $(FUZZERS:=.d) $(MOCK_OBJECTS:.o=.d) $(MODEL_OBJECTS:.o=.d)

$(FUZZ)/seeds: tests/formats/made_dumps.py $(shell find tests/fuzz/seeds -type f)
	rm -rf $@
	mkdir -p $(PARSERS:%=$@/%)
	cp -r tests/fuzz/seeds/*/ $@
	cd $@/capture && for name in alloc census live origins owners sample; do \
		{ cat $$name.json; printf '\f'; sed s/288/300/g $$name.json; } >$$name.pair; done
	$(PYTHON) -B tests/formats/made_dumps.py $@
	gzip -n <$@/capture/sample.json >$@/capture/sample.lull
	for id in sha1 none; do \
		$(CLANG) -shared -nostdlib -Wl,--build-id=$$id,-z,noseparate-code,-z,norelro \
			-o $@/elf/libjvm.so tests/fuzz/seeds/library.s && \
		objcopy --strip-all --add-gnu-debuglink=$@/elf/libjvm.so $@/elf/libjvm.so \
			$@/elf/stripped-$$id.so; done
