// A stand-in for NVIDIA's driver, for tests only. It runs kernels/*.cu on the CPU, so that the
// unmodified host code can be tested without a GPU. It proves nothing about races or speed.
//
// It is stricter than the driver where that finds faults: new memory holds NaN and ends at a page
// that cannot be touched, copies are checked against their allocation, a thread needs a current
// context, and asynchronous work waits until something synchronises with it.
//
// LAP4D_STAND_IN_FAILS=init or =alloc makes that step fail.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "device.h"
// Written by stand_in.rs. It comes after the definitions that it needs.
#include "kernels.h"

namespace {

enum Status { OK = 0, INVALID = 1, NO_MEMORY = 2, NO_DEVICE = 100, NO_CONTEXT = 201, NOT_FOUND = 500 };
constexpr int MEMORY_POOLS_SUPPORTED = 115;

using Work = std::function<void()>;
using Allocations = std::map<const char*, size_t>;

std::mutex driver;
thread_local void* current;
Allocations on_device, pinned;
std::string module_text;
// The one stream. An event holds how much work had been queued when it was recorded.
std::deque<Work> stream;
uint64_t queued, finished;

bool fails(const char* step) {
    const char* asked = std::getenv("LAP4D_STAND_IN_FAILS");
    return asked && std::strcmp(asked, step) == 0;
}

void enqueue(Work work) { stream.push_back(std::move(work)), queued++; }

void run_until(uint64_t count) {
    for (; finished < count; finished++, stream.pop_front()) stream.front()();
}

bool holds(const Allocations& allocations, const void* pointer, size_t bytes) {
    const char* start = static_cast<const char*>(pointer);
    auto next = allocations.upper_bound(start);
    return next != allocations.begin() && (--next, start + bytes <= next->first + next->second);
}

#ifdef __SANITIZE_ADDRESS__
char* reserve(size_t bytes) { return static_cast<char*>(std::malloc(bytes)); }
void release(char* start, size_t) { std::free(start); }
#else
const size_t PAGE = sysconf(_SC_PAGESIZE);
size_t rounded(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

char* reserve(size_t bytes) {
    const size_t usable = rounded(bytes, PAGE);
    void* pages = mmap(nullptr, usable + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, usable, PROT_READ | PROT_WRITE)) fault("no memory");
    return static_cast<char*>(pages) + usable - rounded(bytes, 16);
}

void release(char* start, size_t bytes) {
    munmap(start + rounded(bytes, 16) - rounded(bytes, PAGE), rounded(bytes, PAGE) + PAGE);
}
#endif

Status allocate(Allocations& allocations, char** start, size_t bytes) {
    if (bytes == 0) return INVALID;
    *start = static_cast<char*>(std::memset(reserve(bytes), 0xFF, bytes));
    allocations[*start] = bytes;
    return OK;
}

Status deallocate(Allocations& allocations, char* start) {
    const auto found = allocations.find(start);
    if (found == allocations.end()) fault("freed what was not allocated");
    enqueue([start, bytes = found->second] { release(start, bytes); });
    allocations.erase(found);
    return OK;
}

// Copies the arguments now, as the driver does, and returns one thread's work.
template <class Parameters, class... Pointers>
Work prepare(void (*kernel)(Parameters, Pointers*...), void** arguments) {
    std::tuple<Parameters, Pointers*...> copies;
    std::apply([&](auto&... copy) { (std::memcpy(&copy, *arguments++, sizeof copy), ...); }, copies);
    const auto valid = [](Parameters, Pointers*... all) { return (holds(on_device, all, 1) && ...); };
    if (!std::apply(valid, copies)) fault("a kernel's argument is not device memory");
    return [=] { std::apply(kernel, copies); };
}

using Function = Work (*)(void**);
#define ENTRY(name) {#name, [](void** arguments) { return prepare(name, arguments); }}
using namespace tracker;
const std::map<std::string, Function> FUNCTIONS = {KERNELS};

}  // namespace

#define API extern "C" Status
#define IN_CONTEXT                       \
    const std::lock_guard held(driver); \
    if (!current) return NO_CONTEXT

API cuInit(unsigned) { return fails("init") ? NO_DEVICE : OK; }
API cuGetErrorString(int, const char** text) { return *text = "refused by the stand-in", OK; }
API cuDeviceGet(int* device, int ordinal) { return *device = 0, ordinal == 0 ? OK : INVALID; }
API cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "stand-in"), OK; }
API cuDeviceGetAttribute(int* value, int which, int) {
    return *value = 1, which == MEMORY_POOLS_SUPPORTED ? OK : INVALID;
}

API cuDevicePrimaryCtxRetain(void** context, int) { return *context = &driver, OK; }
API cuDevicePrimaryCtxRelease_v2(int) { return OK; }
API cuCtxGetCurrent(void** context) { return *context = current, OK; }
API cuCtxSetCurrent(void* context) { return current = context, OK; }
API cuStreamSynchronize(void*) { IN_CONTEXT; return run_until(queued), OK; }

API cuEventCreate(uint64_t** event, unsigned) { IN_CONTEXT; return *event = new uint64_t(0), OK; }
API cuEventRecord(uint64_t* event, void*) { IN_CONTEXT; return *event = queued, OK; }
API cuEventSynchronize(uint64_t* event) { IN_CONTEXT; return run_until(*event), OK; }
API cuEventDestroy_v2(uint64_t* event) { return delete event, OK; }

API cuMemAllocAsync(char** start, size_t bytes, void*) {
    IN_CONTEXT;
    return fails("alloc") ? NO_MEMORY : allocate(on_device, start, bytes);
}
API cuMemFreeAsync(char* start, void*) { IN_CONTEXT; return deallocate(on_device, start); }
API cuMemHostAlloc(char** start, size_t bytes, unsigned) { IN_CONTEXT; return allocate(pinned, start, bytes); }
API cuMemFreeHost(char* start) { IN_CONTEXT; return deallocate(pinned, start); }

// As with the driver, only copies from and to pinned memory are truly asynchronous.
API cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, void*) {
    IN_CONTEXT;
    if (!holds(on_device, to, bytes)) return INVALID;
    if (holds(pinned, from, bytes)) return enqueue([=] { std::memcpy(to, from, bytes); }), OK;
    return enqueue([to, copy = std::string(from, bytes)] { copy.copy(to, copy.size()); }), OK;
}

API cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, void*) {
    IN_CONTEXT;
    if (!holds(on_device, from, bytes)) return INVALID;
    enqueue([=] { std::memcpy(to, from, bytes); });
    if (!holds(pinned, to, bytes)) run_until(queued);
    return OK;
}

API cuMemcpyDtoDAsync_v2(char* to, const char* from, size_t bytes, void*) {
    IN_CONTEXT;
    if (!holds(on_device, to, bytes) || !holds(on_device, from, bytes)) return INVALID;
    return enqueue([=] { std::memcpy(to, from, bytes); }), OK;
}

API cuModuleLoadData(void** module, const char* ptx) { IN_CONTEXT; return module_text = ptx, *module = &module_text, OK; }
API cuModuleUnload(void*) { return OK; }

API cuModuleGetFunction(const Function** function, void*, const char* name) {
    IN_CONTEXT;
    const bool in_ptx = module_text.find(".entry " + std::string(name) + "(") != std::string::npos;
    return in_ptx && FUNCTIONS.count(name) ? (*function = &FUNCTIONS.at(name), OK) : NOT_FOUND;
}

API cuLaunchKernel(const Function* function, unsigned columns, unsigned rows, unsigned layers,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   void*, void** arguments, void**) {
    IN_CONTEXT;
    const bool grid = columns > 0 && rows > 0 && rows <= 65535 && layers == 1;
    if (!grid || threads != THREADS || threads_y * threads_z != 1 || shared_bytes) return INVALID;
    enqueue([=, thread = (*function)(arguments)] {
        for (blockIdx.y = 0; blockIdx.y < rows; blockIdx.y++) {
            for (blockIdx.x = 0; blockIdx.x < columns; blockIdx.x++) fibres::run_block(threads, thread);
        }
    });
    return OK;
}
