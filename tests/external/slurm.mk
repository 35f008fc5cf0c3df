# make test-slurm: the example workflow on a one-node Slurm. It needs root and Debian's slurm-wlm,
# munge and iproute2. The daemons get namespaces of their own, where the only network is loopback
# and which end with the script.
.PHONY: test-slurm
test-slurm: build
	@which slurmd munged ip >/dev/null || { echo "Run: apt-get install slurm-wlm munge iproute2" >&2; exit 1; }
	test -x "$(WORK)/snakemake/bin/pip" || python3 -m venv "$(WORK)/snakemake"
	"$(WORK)/snakemake/bin/pip" install --quiet snakemake==9.27.2 snakemake-executor-plugin-slurm==2.8.0
	PATH="$(WORK)/snakemake/bin:$$PATH" unshare --net --uts --pid --fork --kill-child --mount-proc \
	    tests/external/slurm.sh "$(LAP4D)"
