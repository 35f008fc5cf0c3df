# What a release must pass besides the tests.

RELEASED ?= 722e370

.PHONY: installs compatible

# Both ways to install, each run away from the checkout.
installs:
	scripts/system-packages.sh build
	CARGO_TARGET_DIR="$(TARGET)" tests/external/install.sh

# Programs written against a release still compile. Needs `cargo install cargo-semver-checks`.
compatible:
	CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback \
	    cargo semver-checks --baseline-rev $(RELEASED) --release-type minor
	git show $(RELEASED):examples/reconstruct_and_ask.rs > examples/released.rs
	cargo check --release --locked --example released; status=$$?; rm examples/released.rs; exit $$status
