# Each target does its own set-up on Debian or Ubuntu, and is quick the second time.

# CUDA=1 fetches the GPU libraries, and later builds keep them. CUDA=0 goes back.
CUDA ?= $(if $(wildcard .runtime/lib/libtorch_cuda.so),1,0)
PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share
TOOLS := target/tools
export PATH := $(CURDIR)/$(TOOLS)/bin:$(CURDIR)/$(TOOLS)/node_modules/.bin:$(HOME)/.cargo/bin:$(PATH):/usr/sbin

.PHONY: build setup samples tools demo test soak fuzz lint install deb
.NOTPARALLEL:

build: setup
	cargo build --release --locked

setup:
	@scripts/install-packages build
	@scripts/fetch-runtime $(if $(filter 1,$(CUDA)),cuda,cpu)

# Unpacked and not installed, since slim images leave out /usr/share/doc.
samples: setup
	@scripts/unpack-package /usr/share/doc/opencv-doc/examples/data target/samples opencv-doc

# Installing Prometheus's package would start a server.
tools: setup
	@scripts/install-packages demo test deb
	@test -x $(TOOLS)/bin/uv || { python3 -m venv $(TOOLS) && $(TOOLS)/bin/pip install ruff==0.14.4 mypy==1.18.2 uv==0.12.21; }
	@command -v npm >/dev/null || scripts/install-packages node
	@test -x $(TOOLS)/node_modules/.bin/tsc || npm install --silent --prefix $(TOOLS) eslint@9.39.1 @eslint/js@9.39.1 typescript@5.9.3
	@scripts/unpack-package /usr/bin/promtool $(TOOLS)/bin/promtool promtool prometheus
	@scripts/unpack-package /usr/bin/prometheus $(TOOLS)/bin/prometheus prometheus

demo: build samples
	@scripts/install-packages demo
	target/release/eyewitness models pull
	@scripts/demo

# One at a time, since several tests watch live video and need the cores.
test: lint samples
	@scripts/fetch-home-assistant
	cargo test --release --locked -- --test-threads=1

# The slow faults, 200 kills and half an hour of faults at random: about 45 minutes.
soak: tools samples
	cargo test --release --locked --test product -- --ignored --test-threads=1 --nocapture

# Ten minutes for each parser.
fuzz: tools samples
	scripts/fuzz question request conceptnet

lint: tools
	cargo fmt --check
	cargo clippy --release --locked --all-targets --all-features -- -D warnings
	shellcheck scripts/* .ci/run packaging/debian/p*
	eslint --config page/eslint.config.mjs page
	tsc --noEmit --strict --allowJs --checkJs --target es2022 --module es2022 page/*.js
	ruff check --no-cache tests
	mypy --strict --ignore-missing-imports --cache-dir $(TOOLS)/mypy tests/reference tests/accuracy/ask_live.py

deb: build
	@scripts/install-packages deb
	@scripts/build-deb

# After `make build`, as root. An existing config is left alone.
install:
	install -D -t $(DESTDIR)$(PREFIX)/bin target/release/eyewitness
	rm -rf $(DESTDIR)$(PREFIX)/lib/eyewitness
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/eyewitness .runtime/lib/*
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/systemd/system systemd/eyewitness.service
	target/release/eyewitness manual $(SHARE)
	install -D -m 644 -t $(SHARE)/eyewitness configs/eyewitness.toml systemd/drop-ins/* packaging/home-assistant/* packaging/monitoring/*
	install -D -m 644 -t $(SHARE)/doc/eyewitness README.md CHANGELOG.md
	install -D -m 644 -t $(SHARE)/doc/eyewitness/docs docs/*
	install -D -m 644 -t $(SHARE)/doc/eyewitness/models models/README.md
	test -e $(DESTDIR)/etc/eyewitness/eyewitness.toml || install -D -m 600 -t $(DESTDIR)/etc/eyewitness configs/eyewitness.toml
