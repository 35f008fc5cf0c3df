// Every kernel as one module. scripts/compile_kernels.py turns it into the embedded all.ptx.
#include "bind.cu"
#include "blend.cu"
#include "carry.cu"
#include "filter.cu"
#include "gaps.cu"
#include "lift.cu"
#include "relax.cu"
#include "steady.cu"
