# Each target does its own set-up on Debian or Ubuntu, and is quick the second time.

# CUDA=1 fetches the GPU libraries, and later builds keep them. CUDA=0 goes back.
CUDA ?= $(if $(wildcard .runtime/lib/libtorch_cuda.so),1,0)
PREFIX ?= /usr/local
TOOLS := target/tools
export PATH := $(CURDIR)/$(TOOLS)/bin:$(HOME)/.cargo/bin:$(PATH):/usr/sbin

.PHONY: build setup samples tools demo test soak fuzz lint install
.NOTPARALLEL:

build: setup
	cargo build --release --locked

setup:
	@scripts/install-packages build
	@scripts/fetch-runtime $(if $(filter 1,$(CUDA)),cuda,cpu)

# Unpacked and not installed, since slim images leave out /usr/share/doc.
samples: setup
	@scripts/unpack-package /usr/share/doc/opencv-doc/examples/data target/samples opencv-doc

# Installing promtool's package would start a Prometheus server.
tools: setup
	@scripts/install-packages demo test
	@test -x $(TOOLS)/bin/mypy || { python3 -m venv $(TOOLS) && $(TOOLS)/bin/pip install ruff==0.14.4 mypy==1.18.2; }
	@scripts/unpack-package /usr/bin/promtool $(TOOLS)/bin/promtool promtool prometheus

demo: build samples
	@scripts/install-packages demo
	target/release/eyewitness models pull
	@scripts/demo

# One at a time, since several tests watch live video and need the cores.
test: lint samples
	cargo test --release --locked -- --test-threads=1

# The slow faults, 200 kills and half an hour of faults at random: about 50 minutes.
soak: tools samples
	cargo test --release --locked --test product -- --ignored --test-threads=1 --nocapture

# Ten minutes for each parser.
fuzz: tools samples
	scripts/fuzz question request conceptnet

lint: tools
	cargo fmt --check
	cargo clippy --release --locked --all-targets --all-features -- -D warnings
	shellcheck scripts/* .ci/run
	ruff check --no-cache tests
	mypy --strict --ignore-missing-imports --cache-dir $(TOOLS)/mypy tests/reference tests/accuracy/ask_live.py

# After `make build`, as root. An existing config is left alone.
install:
	install -D -t $(DESTDIR)$(PREFIX)/bin target/release/eyewitness
	rm -rf $(DESTDIR)$(PREFIX)/lib/eyewitness
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/eyewitness .runtime/lib/*
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/systemd/system systemd/eyewitness.service
	test -e $(DESTDIR)/etc/eyewitness/eyewitness.toml || install -D -m 600 -t $(DESTDIR)/etc/eyewitness configs/eyewitness.toml
