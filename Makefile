CARGO ?= cargo
export CARGO

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# The Cargo profile of the C library.
PROFILE ?= c-library
# `http` brings the other features that Rust programs use.
FEATURES = --features http

.PHONY: run test bench lint header install soak sanitize cross release-check

# scripts/build installs libclang if the build turns out to lack it.

# The tour: a server and its clients, which ends by itself.
run:
	@scripts/build --example tour
	$(CARGO) run --locked --example tour

test:
	@scripts/build --examples $(FEATURES)
	@command -v pkg-config >/dev/null || scripts/apt-install pkg-config
	$(CARGO) test --locked $(FEATURES)

# Everything, which also redraws the chart, or some: make bench ROW="2 6", or ROW=rows for 1 to 18.
bench: target/c-bench/echo
	@scripts/build --profile bench --bench speed $(FEATURES)
	$(CARGO) bench --locked --bench speed $(FEATURES) -- $(or $(ROW),--chart docs/performance.svg)

target/c-bench/echo: benches/speed/contenders/uvtask/echo.c Cargo.lock $(shell find src uv-shim -type f)
	$(MAKE) install DESTDIR= PREFIX="$(CURDIR)/$(@D)"
	$(CC) -O2 -Wall -Wextra $< -o $@ -I$(@D)/include -L$(@D)/lib -luvtask -Wl,-rpath,'$$ORIGIN/lib'

lint:
	@scripts/build --examples $(FEATURES)
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --locked --no-deps --all-features

# Ten minutes of mixed load on loopback, under a memory cap.
soak:
	@scripts/build --release --test soak
	$(CARGO) test --locked --release --test soak -- --ignored --nocapture

# The tests, with the Rust, the shim and libuv instrumented. SANITIZER=thread looks for data races.
sanitize:
	scripts/sanitize $(or $(SANITIZER),address)

# Compiles and links the library and its examples for macOS.
cross:
	scripts/cross

# Uses the crate from outside, as a release would be used.
release-check:
	@scripts/build
	scripts/release-check

# Writes include/uvtask.h from src/capi. A test fails if they have drifted apart.
header:
	UVTASK_WRITE_HEADER=1 $(CARGO) test --locked $(FEATURES) --test header

# The C library: make install PREFIX=DIR, and DESTDIR to stage it.
install:
	@scripts/install-c-library "$(PROFILE)" "$(DESTDIR)" "$(PREFIX)" "$(LIBDIR)" "$(INCLUDEDIR)"
