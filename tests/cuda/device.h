// What the kernels use of CUDA, in plain C++: blocks run one after another, and each thread of a
// block is a fibre, so that __syncthreads and shared memory work.
#pragma once

#include <math.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#define __global__ __attribute__((visibility("hidden")))
#define __device__
#define __constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

struct Index { unsigned x, y; };
static Index threadIdx, blockIdx;

[[noreturn]] static void fault(const char* what) {
    std::fprintf(stderr, "CUDA stand-in: %s\n", what);
    std::abort();
}

namespace fibres {

constexpr size_t STACK = 64 << 10;

struct Fibre {
    ucontext_t context;
    std::vector<char> stack = std::vector<char>(STACK);
    bool done;
};

static ucontext_t scheduler;
static std::vector<Fibre> block;
static const std::function<void()>* kernel;
static bool on_fibre;

static void start(Fibre& fibre) {
    getcontext(&fibre.context);
    fibre.context.uc_stack = {fibre.stack.data(), 0, STACK};
    fibre.context.uc_link = &scheduler;
    fibre.done = false;
    makecontext(&fibre.context, [] { (*kernel)(); block[threadIdx.x].done = true; }, 0);
}

// Runs a thread to its next barrier, and returns whether it ended instead.
static bool resume(unsigned thread) {
    threadIdx.x = thread;
    on_fibre = true;
    swapcontext(&scheduler, &block[thread].context);
    on_fibre = false;
    return block[thread].done;
}

static void run_block(unsigned threads, const std::function<void()>& body) {
    kernel = &body;
    block.resize(threads);
    start(block[0]);
    bool done = resume(0);
    if (done) {
        // The first thread met no barrier, so no other may, and they need no fibres.
        for (threadIdx.x = 1; threadIdx.x < threads; threadIdx.x++) body();
        return;
    }
    for (unsigned thread = 1; thread < threads; thread++) start(block[thread]);
    for (;; done = resume(0)) {
        for (unsigned thread = 1; thread < threads; thread++) {
            if (resume(thread) != done) fault("only some threads of a block reached a barrier");
        }
        if (done) return;
    }
}

}  // namespace fibres

static void __syncthreads() {
    if (!fibres::on_fibre) fault("only some threads of a block reached a barrier");
    swapcontext(&fibres::block[threadIdx.x].context, &fibres::scheduler);
}
