// What the kernels use of CUDA, in plain C++: blocks run one after another, and each thread of a
// block is a fibre, so that barriers, shuffles and shared memory work.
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
constexpr unsigned WARP = 32;

enum Stop { DONE, FOR_BLOCK, FOR_WARP };

struct Place {
    ucontext_t context;
    void* jump[5];
    bool can_jump;
};

struct Fibre {
    Place place;
    std::vector<char> stack = std::vector<char>(STACK);
    Stop stop;
    // Shuffles take turns, so that a lane that is one ahead overwrites nothing.
    float shuffled[2];
    unsigned shuffles;
};

static Place scheduler;
static std::vector<Fibre> block;
static const std::function<void()>* kernel;
static bool on_fibre;

__attribute__((noinline)) static void enter(Place& to) {
    if (to.can_jump) __builtin_longjmp(to.jump, 1);
    setcontext(&to.context);
}

// A warp's shuffles switch millions of times, and `swapcontext` makes a system call for each.
__attribute__((noinline)) static void go(Place& from, Place& to) {
#ifdef __SANITIZE_ADDRESS__
    swapcontext(&from.context, &to.context);
#else
    from.can_jump = true;
    if (!__builtin_setjmp(from.jump)) enter(to);
#endif
}

static void wait(Stop stop) {
    if (!on_fibre) fault("only some threads of a block reached a barrier");
    block[threadIdx.x].stop = stop;
    go(block[threadIdx.x].place, scheduler);
}

static void start(Fibre& fibre) {
    getcontext(&fibre.place.context);
    fibre.place.context.uc_stack = {fibre.stack.data(), 0, STACK};
    fibre.place.can_jump = false, fibre.shuffles = 0;
    makecontext(&fibre.place.context, [] { (*kernel)(), wait(DONE); }, 0);
}

static Stop resume(unsigned thread) {
    threadIdx.x = thread;
    on_fibre = true;
    go(scheduler, block[thread].place);
    on_fibre = false;
    return block[thread].stop;
}

// Runs a warp, whose first lane has come to `stop`, until it ends or waits for its block.
static Stop run_warp(unsigned first, Stop stop) {
    for (;; stop = resume(first)) {
        for (unsigned lane = 1; lane < WARP; lane++) {
            if (resume(first + lane) != stop) fault("only some lanes of a warp reached a barrier");
        }
        if (stop != FOR_WARP) return stop;
    }
}

static void run_block(unsigned threads, const std::function<void()>& body) {
    kernel = &body;
    block.resize(threads);
    start(block[0]);
    Stop stop = resume(0);
    if (stop == DONE) {
        // The first thread met no barrier, so no other may, and they need no fibres.
        for (threadIdx.x = 1; threadIdx.x < threads; threadIdx.x++) body();
        return;
    }
    for (unsigned thread = 1; thread < threads; thread++) start(block[thread]);
    for (;; stop = resume(0)) {
        stop = run_warp(0, stop);
        for (unsigned first = WARP; first < threads; first += WARP) {
            if (run_warp(first, resume(first)) != stop) fault("only some warps of a block reached a barrier");
        }
        if (stop == DONE) return;
    }
}

}  // namespace fibres

static void __syncthreads() { fibres::wait(fibres::FOR_BLOCK); }
static void __syncwarp() { fibres::wait(fibres::FOR_WARP); }

static float __shfl_xor_sync(unsigned, float value, int apart) {
    const unsigned turn = fibres::block[threadIdx.x].shuffles++ % 2;
    fibres::block[threadIdx.x].shuffled[turn] = value;
    __syncwarp();
    return fibres::block[threadIdx.x ^ apart].shuffled[turn];
}
