CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
INCLUDES := -std=gnu11 -D_GNU_SOURCE -iquote user -iquote . -isystem $(BUILD)
BPF_FLAGS := -target bpf -O2 -g -Wall -Wextra -Werror -D__TARGET_ARCH_x86 -Ivmlinux/x86 -iquote .
LDLIBS := -lbpf -lelf -ljansson -lz -lm -pthread

SOURCES := $(shell find user -name '*.c')
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
SKELETON := $(BUILD)/lull.skel.h

.DELETE_ON_ERROR:
.PHONY: all clean

all: $(BUILD)/lull

$(BUILD)/lull: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(SKELETON): $(BPF_OBJECTS)
	$(BPFTOOL) gen object $(BUILD)/lull.bpf.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/lull.bpf.o name lull_bpf > $@

$(BUILD)/user/probe/probes.o: $(SKELETON)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
