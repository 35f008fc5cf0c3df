# make fuzz [TIMES=200] [SEED=n]: the fuzzing tests with TIMES as many mutants as `make test` tries.
TIMES ?= 200
SEED ?= $(shell date +%s)

.PHONY: fuzz
fuzz: build
	LAP4D_FUZZ=$(TIMES) LAP4D_FUZZ_SEED=$(SEED) cargo test --release --locked --lib ::fuzz:: -- --show-output
