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
