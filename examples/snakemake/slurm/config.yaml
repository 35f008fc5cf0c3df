# Needs `pip install snakemake snakemake-executor-plugin-slurm`.
executor: slurm
jobs: 100
keep-going: true
rerun-incomplete: true
# Seconds to wait for a shared file system.
latency-wait: 60

default-resources:
  mem_mb: 4000
  runtime: 240
  # slurm_partition: compute
  # slurm_account: surgery

# For a GPU per clip:
# set-resources:
#   reconstruct:
#     gres: "'gpu:1'"
