# Two more checks of the CUDA backend that need no GPU.

.PHONY: cuda-ptx cuda-asan

# CUDA 11's own assembler takes the embedded PTX, as an old driver must.
cuda-ptx: python-env
	"$(PYTHON)" -m pip install --quiet --upgrade --target "$(WORK)/ptxas" nvidia-cuda-nvcc-cu11
	for gpu in sm_60 sm_75 sm_80; do \
	    "$(WORK)/ptxas/nvidia/cuda_nvcc/bin/ptxas" --gpu-name $$gpu --warning-as-error \
	        --output-file "$(WORK)/ptxas/$$gpu.cubin" kernels/all.ptx || exit 1; \
	done

# The kernels and the stand-in driver under AddressSanitizer.
cuda-asan:
	LAP4D_TEST_ASAN=1 cargo test --release --locked --lib cuda_is_the_cpus_twin
