CARGO ?= cargo
export CARGO

.PHONY: run test bench lint

# scripts/build installs libclang if the build turns out to lack it.

# The tour: a server and its clients, which ends by itself.
run:
	@scripts/build --example tour
	$(CARGO) run --locked --example tour

test:
	@scripts/build --examples
	$(CARGO) test --locked

# All rows, or some: make bench ROW="2 6"
bench:
	@scripts/build --profile bench --bench speed
	$(CARGO) bench --locked --bench speed -- $(ROW)

lint:
	@scripts/build --examples
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --locked --no-deps --all-features
