# The evaluators' samples against a real llama.cpp server on loopback. Needs micromamba, and 1 GB
# of downloads.
LLAMA ?= $(WORK)/llama

.PHONY: llama-evaluators
llama-evaluators: build
	tests/external/llama/with-server.sh "$(LLAMA)" \
	    tests/external/llama/evaluators.sh "$(LAP4D)" "$(WORK)/llama-runs"
