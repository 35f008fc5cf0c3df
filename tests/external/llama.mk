# The agent against a real llama.cpp server on loopback. Needs micromamba, and 1 GB of downloads.

.PHONY: llama-agent
llama-agent: build
	tests/external/llama/with-server.sh "$(WORK)/llama" tests/external/llama/agent.sh "$(LAP4D)"
