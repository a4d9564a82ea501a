# Installing and packaging, and the long checks that go before a release. Included by the Makefile.

PREFIX ?= /usr/local
MAINTAINER ?= The lull authors
VERSION := $(shell sed -n 's/^.define LULL_VERSION "\(.*\)"/\1/p' user/cli/version.h)
HELP_FILES := $(addprefix $(BUILD)/help/,lull.1 lull.bash _lull)
# What `make install` puts in bin.
PROGRAM ?= $(BUILD)/lull

.PHONY: static install uninstall deb image arm64 stress old-kernel

static: $(BUILD)/static/lull

# The linker warns that libevent can look up host names. lull gives it only sockets.
$(BUILD)/static/lull: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -o $@ $^ $(LDLIBS)

$(HELP_FILES) &: tools/manual.py $(BUILD)/lull
	python3 tools/manual.py $(BUILD)/lull $(BUILD)/help

BIN_FILE = $(DESTDIR)$(PREFIX)/bin/lull
MAN_FILE = $(DESTDIR)$(PREFIX)/share/man/man1/lull.1
BASH_FILE = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/lull
ZSH_FILE = $(DESTDIR)$(PREFIX)/share/zsh/$(ZSH_FOLDER)/_lull
UNIT_FILE = $(DESTDIR)$(PREFIX)/lib/systemd/system/lull-watch.service
ZSH_FOLDER = site-functions

install: $(PROGRAM) $(HELP_FILES) deploy/lull-watch.service
	install -D -m 755 $(PROGRAM) "$(BIN_FILE)"
	install -D -m 644 $(BUILD)/help/lull.1 "$(MAN_FILE)"
	install -D -m 644 $(BUILD)/help/lull.bash "$(BASH_FILE)"
	install -D -m 644 $(BUILD)/help/_lull "$(ZSH_FILE)"
	sed 's|^ExecStart=[^ ]*|ExecStart=$(PREFIX)/bin/lull|' deploy/lull-watch.service | \
		install -D -m 644 /dev/stdin "$(UNIT_FILE)"

uninstall:
	rm -f "$(BIN_FILE)" "$(MAN_FILE)" "$(BASH_FILE)" "$(ZSH_FILE)" "$(UNIT_FILE)"

# The package has the static binary, so it depends on nothing.
DEB_ROOT = $(BUILD)/deb
deb: $(BUILD)/static/lull $(HELP_FILES)
	rm -rf $(DEB_ROOT)
	$(MAKE) install DESTDIR=$(DEB_ROOT) PREFIX=/usr PROGRAM=$< ZSH_FOLDER=vendor-completions
	gzip -9n $(DEB_ROOT)/usr/share/man/man1/lull.1
	install -D -m 755 -t $(DEB_ROOT)/DEBIAN deploy/deb/prerm
	install -D -m 644 -t $(DEB_ROOT)/usr/share/doc/lull README.md CHANGELOG.md
	install -D -m 644 -t $(DEB_ROOT)/usr/share/doc/lull/docs docs/*.md docs/*.png
	cat LICENSE deploy/deb/libraries >$(DEB_ROOT)/usr/share/doc/lull/copyright
	printf '%s\n' 'Package: lull' 'Version: $(VERSION)' 'Maintainer: $(MAINTAINER)' \
		"Architecture: $$(dpkg --print-architecture)" \
		"Installed-Size: $$(du -sk $(DEB_ROOT) | cut -f1)" | \
		cat - deploy/deb/control >$(DEB_ROOT)/DEBIAN/control
	chmod -R u=rwX,go=rX $(DEB_ROOT)
	dpkg-deb --root-owner-group -Zgzip --build $(DEB_ROOT) $(BUILD)

# Like the Makefile's targets for development, those below install what they lack.

# An OCI archive with the static binary and nothing else. It takes no daemon and no root.
IMAGE = $(BUILD)/image
image: $(BUILD)/static/lull
	tools/setup.sh image
	rm -rf $(IMAGE) $(IMAGE).root
	install -D -m 755 $< $(IMAGE).root/usr/bin/lull
	install -D -m 644 -t $(IMAGE).root/usr/share/doc/lull LICENSE deploy/deb/libraries
	install -d -m 1777 $(IMAGE).root/var/tmp
	umoci init --layout $(IMAGE)
	umoci new --image $(IMAGE):lull:$(VERSION)
	umoci insert --rootless --image $(IMAGE):lull:$(VERSION) $(IMAGE).root /
	umoci config --image $(IMAGE):lull:$(VERSION) --config.entrypoint /usr/bin/lull \
		--config.env PATH=/usr/bin
	umoci gc --layout $(IMAGE)
	tar --create --file $(BUILD)/lull-image.tar --directory $(IMAGE) .

SYSROOT = $(abspath $(BUILD))/arm64/sysroot
arm64:
	tools/setup.sh build arm64
	tools/sysroot.sh arm64 $(SYSROOT)
	$(MAKE) static BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc \
		CFLAGS='$(CFLAGS) -isystem $(SYSROOT)/usr/include' \
		LDFLAGS='-L$(SYSROOT)/usr/lib/aarch64-linux-gnu'

stress:
	tools/setup.sh build java test
	$(PYTHON) tools/jdks.py
	$(MAKE) all
	$(AS_ROOT) env LULL=$(abspath $(BUILD)/lull) LULL_STRESS=1 \
		$(PYTHON) -B -m pytest --quiet --capture=no tests/jvm/test_stress*.py tests/jvm/test_distress.py \
		tests/jvm/test_moving.py tests/jvm/test_live_moving.py tests/jvm/test_watch_ending.py $(ARGS)

old-kernel:
	tools/setup.sh build java test qemu
	$(PYTHON) tools/jdks.py
	$(MAKE) all
	tools/kernel/boot.sh $(BUILD)/lull $(BUILD)/kernel $(KERNEL)
