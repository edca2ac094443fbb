// Enough of CUDA to run kernels.cu on a CPU, one thread after another.
#include <cmath>
#include <tuple>
#include <type_traits>
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
struct Index { unsigned x, y, z; };
static Index blockIdx, threadIdx;
inline float rsqrtf(float x) { return 1.0f / std::sqrt(x); }
inline void atomicAdd(float* place, float value) { *place += value; }

template <typename... Arguments>
void launch(void (*kernel)(Arguments...), const int* size, void** arguments) {
    for (blockIdx.z = 0; blockIdx.z < size[2]; ++blockIdx.z)
        for (blockIdx.y = 0; blockIdx.y < size[1]; ++blockIdx.y)
            for (blockIdx.x = 0; blockIdx.x < size[0]; ++blockIdx.x)
                for (threadIdx.x = 0; threadIdx.x < size[3]; ++threadIdx.x) {
                    void** next = arguments;
                    // Braces fix the order in which the arguments are taken.
                    std::apply(kernel, std::tuple<Arguments...>{*static_cast<Arguments*>(*next++)...});
                }
}

// A letter for each of a kernel's parameters: P for a pointer, or NumPy's code for int32 or float32.
template <typename... Arguments>
const char* parameters(void (*)(Arguments...)) {
    static const char letters[] = {
        (std::is_pointer_v<Arguments> ? 'P' : std::is_same_v<Arguments, int> ? 'i' : std::is_same_v<Arguments, float> ? 'f' : '?')...,
        '\0'};
    return letters;
}
