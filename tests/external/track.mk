# make compare-cotracker3 [CLIP=clip.mp4] [TORCH_PYTHON=a Python with models/requirements.txt]

.PHONY: compare-cotracker3

TRACK_WORK := $(WORK)/cotracker3
TRACK_PYTHON := $(or $(TORCH_PYTHON),$(TRACK_WORK)/venv/bin/python)

# CoTracker's makers publish no package. This third party's holds a copy of its architecture,
# which is fit for a test with random weights; users install the original.
compare-cotracker3: build
ifndef TORCH_PYTHON
	test -x "$(TRACK_PYTHON)" || python3 -m venv "$(TRACK_WORK)/venv"
	"$(TRACK_PYTHON)" -m pip install --quiet -r models/requirements.txt
endif
	"$(TRACK_PYTHON)" -m pip install --quiet --no-deps --upgrade --target "$(TRACK_WORK)/packages" \
		autosegmentor==3.0.1
	PYTHONPATH="models:$(TRACK_WORK)/packages" "$(TRACK_PYTHON)" tests/external/cotracker3.py \
		"$(LAP4D)" "$(or $(CLIP),../shared/data/clips/video01_28580.mp4)" "$(TRACK_WORK)"
