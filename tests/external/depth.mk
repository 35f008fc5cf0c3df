# make compare-depth-anything [CLIP=clip.mp4] [TORCH_PYTHON=a Python with models/requirements.txt]

.PHONY: compare-depth-anything

DEPTH_WORK := $(WORK)/depth-anything
DEPTH_PYTHON := $(or $(TORCH_PYTHON),$(DEPTH_WORK)/venv/bin/python)

# The package asks for a web server and GPU libraries, which its network does not need.
compare-depth-anything: build
ifndef TORCH_PYTHON
	test -x "$(DEPTH_PYTHON)" || python3 -m venv "$(DEPTH_WORK)/venv"
	"$(DEPTH_PYTHON)" -m pip install --quiet -r models/requirements.txt
endif
	"$(DEPTH_PYTHON)" -m pip install --quiet --no-deps --upgrade --target "$(DEPTH_WORK)/packages" \
		depth-anything-3==0.1.1 addict einops imageio omegaconf antlr4-python3-runtime==4.9.3
	PYTHONPATH="models:$(DEPTH_WORK)/packages" "$(DEPTH_PYTHON)" tests/external/compare_depth_anything.py \
		"$(LAP4D)" "$(or $(CLIP),../shared/data/clips/video01_28580.mp4)" "$(DEPTH_WORK)"

# make depth-phantoms [DEPTH_SEEDS="0 1 2"]
DEPTH_SEEDS ?= 200 201 202 203 204 205 206 207

.PHONY: depth-phantoms
depth-phantoms: build python-env
	"$(PYTHON)" tests/external/depth_phantoms.py "$(LAP4D)" "$(WORK)/depth-phantoms" $(DEPTH_SEEDS)
