// peaks.cu: a GPU's peak rates and bandwidths in plain CUDA, timed by its own events and sharing no
// code with the probe. The memory is read by CUB's sum. It prints JSON, for bench/probe.py.
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>

#define MUST(call)                                                         \
    do {                                                                   \
        cudaError_t error = (call);                                        \
        if (error) {                                                       \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
            exit(1);                                                       \
        }                                                                  \
    } while (0)

constexpr int SUMS = 8, STEPS = 4096, BLOCK = 256, BLOCKS_PER_UNIT = 32, REPEATS = 20;
constexpr size_t VALUES = 1 << 28, COPIED_BYTES = 128 << 20;

template <typename T> __global__ void polynomials(T *out, T x) {
    T p[SUMS], c = T(threadIdx.x), total = 0;
    for (int k = 0; k < SUMS; k++) p[k] = c + k;
#pragma unroll 32
    for (int i = 0; i < STEPS; i++)
        for (int k = 0; k < SUMS; k++) p[k] = p[k] * x + c;
    for (int k = 0; k < SUMS; k++) total += p[k];
    out[blockIdx.x * blockDim.x + threadIdx.x] = total;
}

__global__ void fill(float *values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = float(i * 2654435761u) * 0x1p-32f;
}

template <typename Work> static double best_rate(double amount, Work work) {
    cudaEvent_t start, end;
    MUST(cudaEventCreate(&start));
    MUST(cudaEventCreate(&end));
    double best = 0;
    for (int i = 0; i < REPEATS; i++) {
        float milliseconds;
        MUST(cudaEventRecord(start));
        work();
        MUST(cudaGetLastError());
        MUST(cudaEventRecord(end));
        MUST(cudaEventSynchronize(end));
        MUST(cudaEventElapsedTime(&milliseconds, start, end));
        best = fmax(best, 1e3 * amount / milliseconds);
    }
    return best;
}

int main() {
    int units;
    float *values, *sum;
    void *pinned, *room;
    size_t room_bytes = 0;
    MUST(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
    MUST(cudaMalloc(&values, VALUES * sizeof *values));
    MUST(cudaMalloc(&sum, sizeof *sum));
    MUST(cudaMallocHost(&pinned, COPIED_BYTES));
    MUST(cub::DeviceReduce::Sum(nullptr, room_bytes, values, sum, int(VALUES)));
    MUST(cudaMalloc(&room, room_bytes));

    int blocks = units * BLOCKS_PER_UNIT;
    double operations = 2.0 * SUMS * STEPS * BLOCK * blocks;
    double doubles =
        best_rate(operations, [&] { polynomials<<<blocks, BLOCK>>>((double *)values, 0.75); });
    double floats = best_rate(operations, [&] { polynomials<<<blocks, BLOCK>>>(values, 0.75f); });
    fill<<<VALUES / BLOCK, BLOCK>>>(values);
    double memory = best_rate(VALUES * sizeof *values, [&] {
        MUST(cub::DeviceReduce::Sum(room, room_bytes, values, sum, int(VALUES)));
    });
    MUST(cudaMemcpy(pinned, values, COPIED_BYTES, cudaMemcpyDeviceToHost));
    double transfer = best_rate(COPIED_BYTES, [&] {
        MUST(cudaMemcpyAsync(values, pinned, COPIED_BYTES, cudaMemcpyHostToDevice));
    });
    printf("{\"float_rate\": %g, \"double_rate\": %g, \"memory_bandwidth\": %g, "
           "\"transfer_rate\": %g}\n",
           floats, doubles, memory, transfer);
}
