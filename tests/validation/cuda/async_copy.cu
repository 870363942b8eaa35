#include <cooperative_groups.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

// Each kernel folds its thread block's tiles, in order, into one value for each of WIDTH places.
constexpr int WIDTH = 64, STAGES = 3;
constexpr size_t BYTES = WIDTH * sizeof(unsigned);

struct Fold {
  unsigned value = 0;
  __device__ void add(unsigned item) { value = 3 * value + item; }
  __device__ void add_mirrored(const unsigned* tile) { add(tile[WIDTH - 1 - threadIdx.x]); }
  __device__ void store(unsigned* y) { y[blockIdx.x * WIDTH + threadIdx.x] = value; }
};

__device__ const unsigned* tile_of(const unsigned* x, int tiles, int t) {
  return x + (blockIdx.x * tiles + t) * WIDTH;
}

extern "C" __global__ void thread_pipeline(int tiles, const unsigned* x, unsigned* y) {
  __shared__ unsigned ring[STAGES][WIDTH];
  auto pipe = cuda::make_pipeline();
  int place = WIDTH - 1 - threadIdx.x;
  Fold fold;
  for (int t = 0, sent = 0; t < tiles; t++) {
    for (; sent < min(tiles, t + STAGES); sent++) {
      pipe.producer_acquire();
      cuda::memcpy_async(&ring[sent % STAGES][place], tile_of(x, tiles, sent) + place, 4, pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    fold.add_mirrored(ring[t % STAGES]);
    pipe.consumer_release();
  }
  fold.store(y);
}

extern "C" __global__ void block_pipeline(int tiles, const unsigned* x, unsigned* y) {
  __shared__ alignas(16) unsigned ring[STAGES][WIDTH];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  cuda::aligned_size_t<16> size(BYTES);
  Fold fold;
  for (int t = 0, sent = 0; t < tiles; t++) {
    for (; sent < min(tiles, t + STAGES); sent++) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, ring[sent % STAGES], tile_of(x, tiles, sent), size, pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    fold.add_mirrored(ring[t % STAGES]);
    pipe.consumer_release();
  }
  fold.store(y);
}

// The second WIDTH threads only fetch, and the first only fold.
extern "C" __global__ void split_pipeline(int tiles, const unsigned* x, unsigned* y) {
  __shared__ unsigned ring[STAGES][WIDTH];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
  int place = int(threadIdx.x) - WIDTH;
  auto role = place < 0 ? cuda::pipeline_role::consumer : cuda::pipeline_role::producer;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, role);
  Fold fold;
  for (int t = 0; t < tiles; t++) {
    if (place < 0) {
      pipe.consumer_wait();
      fold.add_mirrored(ring[t % STAGES]);
      pipe.consumer_release();
    } else {
      pipe.producer_acquire();
      cuda::memcpy_async(&ring[t % STAGES][place], tile_of(x, tiles, t) + place, 4, pipe);
      pipe.producer_commit();
    }
  }
  if (place < 0) fold.store(y);
}

template <size_t Alignment>
__device__ void with_barrier(int tiles, const unsigned* x, unsigned* y) {
  __shared__ alignas(16) unsigned tile[WIDTH];
  __shared__ Barrier barrier;
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, WIDTH);
  block.sync();
  cuda::aligned_size_t<Alignment> size(BYTES);
  Fold fold;
  for (int t = 0; t < tiles; t++) {
    cuda::memcpy_async(block, tile, tile_of(x, tiles, t), size, barrier);
    barrier.arrive_and_wait();
    unsigned item = tile[WIDTH - 1 - threadIdx.x];
    auto token = barrier.arrive();
    fold.add(item);
    barrier.wait(std::move(token));
  }
  fold.store(y);
}

extern "C" __global__ void barrier_words(int tiles, const unsigned* x, unsigned* y) {
  with_barrier<4>(tiles, x, y);
}

// On sm_90 this alignment makes the copy a bulk one.
extern "C" __global__ void barrier_vectors(int tiles, const unsigned* x, unsigned* y) {
  with_barrier<16>(tiles, x, y);
}

// Thread t leaves after t % 5 rounds. In each round it adds how many threads have ever joined one.
extern "C" __global__ void barrier_drop(int* y) {
  __shared__ Barrier barrier;
  __shared__ int joined;
  if (threadIdx.x == 0) init(&barrier, blockDim.x), joined = 0;
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < threadIdx.x % 5; round++) {
    atomicAdd(&joined, 1);
    barrier.arrive_and_wait();
    sum += joined;
    barrier.arrive_and_wait();
  }
  barrier.arrive_and_drop();
  y[threadIdx.x] = sum;
}
