# make compare-mask2former [CLIP=clip.mp4] [TORCH_PYTHON=a Python with models/requirements.txt]
# make compare-sam2 [CLIP=clip.mp4 PROMPTS=clicks.json] [TORCH_PYTHON=..]
# make score-discovery [CLIPS=folder CLICKS=folder]

.PHONY: compare-mask2former compare-sam2 score-discovery segment-python

SEGMENT_WORK := $(WORK)/segment
SEGMENT_PYTHON := $(or $(TORCH_PYTHON),$(SEGMENT_WORK)/venv/bin/python)
SEGMENT_CLIP := $(or $(CLIP),../shared/data/clips/video25_00402.mp4)
SEGMENT_PROMPTS := $(or $(PROMPTS),../shared/data/prompts/$(basename $(notdir $(SEGMENT_CLIP))).json)

segment-python:
ifndef TORCH_PYTHON
	test -x "$(SEGMENT_PYTHON)" || python3 -m venv "$(SEGMENT_WORK)/venv"
	"$(SEGMENT_PYTHON)" -m pip install --quiet -r models/requirements.txt
endif

compare-mask2former: build segment-python
	"$(SEGMENT_PYTHON)" tests/external/mask2former.py "$(LAP4D)" "$(SEGMENT_CLIP)" "$(SEGMENT_WORK)/mask2former"

compare-sam2: build segment-python
	"$(LAP4D)" segment "$(SEGMENT_CLIP)" --prompts "$(SEGMENT_PROMPTS)" -o "$(SEGMENT_WORK)/masks"
	"$(SEGMENT_PYTHON)" scripts/sam2_peer.py "$(SEGMENT_CLIP)" "$(SEGMENT_PROMPTS)" --ours "$(SEGMENT_WORK)/masks"

score-discovery: build python-env
	"$(PYTHON)" scripts/score_discovery.py "$(LAP4D)" "$(or $(CLIPS),../shared/data/clips)" \
		"$(or $(CLICKS),../shared/data/prompts)" "$(SEGMENT_WORK)/found"
