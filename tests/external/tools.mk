# Reconstructs the development clips with the built-in depth, and runs every probe's tool calls on
# them. Scenes that exist are kept; `make probes PROBE_SCENES=folder` takes others.
PROBE_DATA ?= ../shared/data
PROBE_SCENES ?= $(WORK)/clips

.PHONY: probes
probes: build
	for clip in "$(PROBE_DATA)"/clips/*.mp4; do \
	    name=$$(basename "$$clip" .mp4); \
	    test -d "$(PROBE_SCENES)/$$name" || "$(LAP4D)" reconstruct "$$clip" --depth builtin \
	        --prompts "$(PROBE_DATA)/prompts/$$name.json" -o "$(PROBE_SCENES)/$$name" || exit 1; \
	done
	python3 scripts/probe_tools.py "$(LAP4D)" "$(PROBE_DATA)" "$(PROBE_SCENES)"

# Asks the phantom questions, whose answers come from the phantom's truth.
.PHONY: score-questions
score-questions: build python-env
	"$(PYTHON)" scripts/score_questions.py "$(LAP4D)" tests/labels/phantom_questions.jsonl "$(WORK)/questions"

# make score-touch [TOUCH_SEEDS="0 27"]: `contacts` on the phantom's stories, from the first seed up
# to the second.
TOUCH_SEEDS ?= 1000 1040

.PHONY: score-touch
score-touch: build python-env
	"$(PYTHON)" scripts/score_touch.py "$(WORK)/stories" --seeds $(TOUCH_SEEDS) --lap4d "$(LAP4D)"
