# `make demo` and `make test` install what they lack. Checks that need more than CI has, such as
# PyTorch or a model server, are the targets in tests/external.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
LAP4D := $(TARGET)/release/lap4d
VENV := $(TARGET)/venv
PYTHON := $(VENV)/bin/python
NODE := $(TARGET)/node
WORK := $(TARGET)/work
SCENE ?= $(WORK)/scene
PYTHON_SOURCE = $(wildcard models scripts)
PAGE_SOURCE = $(wildcard assets/*.js assets/page/*.js)

export PATH := $(VENV)/bin:$(PATH)
export ORT_DISABLE_TELEMETRY := 1

.PHONY: build demo test lint python-env node-env viewer

build:
	scripts/system-packages.sh build
	cargo build --release --locked

# make demo [CLIP=clip.mp4 [PROMPTS=clicks.json]] [SCENE=folder]
demo: build viewer
ifdef CLIP
	"$(LAP4D)" reconstruct "$(CLIP)" $(if $(PROMPTS),--prompts "$(PROMPTS)") -o "$(SCENE)" --force
else
	"$(LAP4D)" demo -o "$(SCENE)" --force
endif
	"$(LAP4D)" view "$(SCENE)"

test: python-env
	LAP4D_TEST_PYTHON="$(PYTHON)" cargo test --release --locked --no-fail-fast

lint: python-env node-env
	cargo fmt --check
	cargo clippy --release --locked --all-targets -- -D warnings
	"$(PYTHON)" -m ruff check .
	"$(PYTHON)" -m ruff format --check .
	"$(PYTHON)" -m mypy $(PYTHON_SOURCE)
	"$(NODE)/node_modules/.bin/biome" check --error-on-warnings --indent-style=space --line-width=100 $(PAGE_SOURCE) assets/page/*.css
	"$(NODE)/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2023 --module esnext $(PAGE_SOURCE)
	"$(PYTHON)" scripts/check_licences.py

python-env:
	scripts/system-packages.sh test
	test -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	"$(PYTHON)" -m pip install --quiet -r tests/requirements.txt

node-env:
	scripts/system-packages.sh test
	npm install --silent --prefix "$(NODE)" @biomejs/biome@2.6.12 typescript@7.1.2

# The demo goes on without the viewer: `lap4d view` then saves the recording.
viewer: build
	-test -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	-"$(PYTHON)" -m pip install --quiet $$(grep rerun-sdk tests/requirements.txt)

-include tests/external/*.mk
