// Spread and gather for CUDA. rays.py defines the geometry and cpu.py is the reference.

struct Point { float x, y, normal_x, normal_y, gain; };
struct Tap { int bin; float lower, upper; };

// A pixel's lower bin, kept inside the trace, and the weights of that bin and the next.
__device__ __forceinline__ Tap locate(float x, float y, const Point& point, float origin, int bins) {
    const float dx = x - point.x, dy = y - point.y;
    const float square = dx * dx + dy * dy + 1e-12f;
    const float inverse = rsqrtf(square);
    const float angle = fabsf(point.normal_x * dx + point.normal_y * dy) * inverse * inverse;
    const float weight = point.gain + fminf(angle, 3.14159265f);
    // One Newton step: rsqrtf alone is a few units off in the last place, which thousands of bins magnify.
    const float rough = square * inverse;
    const float place = fmaf(fmaf(-rough, rough, square), 0.5f * inverse, rough) - origin;
    const float whole = floorf(fminf(fmaxf(place, 0.0f), bins - 2.0f));
    const float part = place - whole;
    return {(int)whole, weight * fmaxf(1.0f - fabsf(part), 0.0f), weight * fmaxf(1.0f - fabsf(part - 1.0f), 0.0f)};
}

// A block is 16 x 16 pixels and a warp 8 x 4 of them: a compact patch reads a short run of each trace.
__device__ __forceinline__ int pixel_column() { return blockIdx.x * 16 + (threadIdx.x & 7) + (threadIdx.x >> 2 & 8); }
__device__ __forceinline__ int pixel_row() { return blockIdx.y * 16 + (threadIdx.x >> 3 & 3) + (threadIdx.x >> 4 & 12); }

// A thread sums one pixel in DEPTH frames, which share its distances.
template <int DEPTH>
__global__ void __launch_bounds__(256) gather(
    const float* __restrict__ traces, const Point* __restrict__ points, float* __restrict__ images,
    int detectors, int points_each, int bins, int rows, int columns, float step, float origin) {
    const int column = pixel_column(), row = pixel_row();
    if (column >= columns || row >= rows) return;
    const long long frame_size = (long long)detectors * bins, first = (long long)blockIdx.z * DEPTH;
    const float* trace = traces + first * frame_size;
    float sums[DEPTH] = {};
    for (int p = 0; p < points_each; ++p) {
#pragma unroll(DEPTH > 1 ? 4 : 1)
        for (int detector = 0; detector < detectors; ++detector) {
            const Tap tap = locate(column * step, row * step, points[detector * points_each + p], origin, bins);
            const float* sample = trace + ((long long)detector * bins + tap.bin);
#pragma unroll
            for (int f = 0; f < DEPTH; ++f)
                sums[f] = fmaf(tap.upper, sample[f * frame_size + 1], fmaf(tap.lower, sample[f * frame_size], sums[f]));
        }
    }
#pragma unroll
    for (int f = 0; f < DEPTH; ++f) images[((first + f) * rows + row) * columns + column] = sums[f];
}

// A thread adds one pixel of one frame into the histograms of a run of detectors.
__global__ void __launch_bounds__(256) spread(
    const float* __restrict__ images, const Point* __restrict__ points, float* __restrict__ histograms,
    int detectors, int points_each, int bins, int rows, int columns, float step, float origin, int runs) {
    const int column = pixel_column(), row = pixel_row();
    if (column >= columns || row >= rows) return;
    const long long frame = blockIdx.z / runs;
    const float value = images[(frame * rows + row) * columns + column];
    if (value == 0.0f) return;
    for (int detector = blockIdx.z % runs; detector < detectors; detector += runs) {
        float* histogram = histograms + (frame * detectors + detector) * bins;
        for (int p = 0; p < points_each; ++p) {
            const Tap tap = locate(column * step, row * step, points[detector * points_each + p], origin, bins);
            atomicAdd(histogram + tap.bin, value * tap.lower);
            atomicAdd(histogram + tap.bin + 1, value * tap.upper);
        }
    }
}
