#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>

namespace cg = cooperative_groups;

template <class Group>
__device__ void collect(const Group& group, const int* x, int* y) {
  int value = x[threadIdx.x];
  int* out = y + 8 * threadIdx.x;
  out[0] = group.thread_rank();
  out[1] = group.size();
  out[2] = group.shfl(value, group.size() - 1);
  out[3] = cg::reduce(group, value, cg::plus<int>());
  out[4] = cg::reduce(group, double(value), cg::greater<double>());
  out[5] = cg::inclusive_scan(group, value, cg::bit_xor<int>());
  out[6] = cg::exclusive_scan(group, float(value));
  out[7] = group.any(value > 900) + 2 * group.all(value > 100);
}

#define TILED(W) \
  extern "C" __global__ void tiled_##W(int* x, int* y) { \
    collect(cg::tiled_partition<W>(cg::this_thread_block()), x, y); \
  }
TILED(4)
TILED(16)
TILED(32)
TILED(64)

__device__ auto this_warp() { return cg::tiled_partition<32>(cg::this_thread_block()); }

extern "C" __global__ void coalesced(int* x, int* y) {
  if (x[threadIdx.x] % 3) collect(cg::coalesced_threads(), x, y);
}

extern "C" __global__ void labeled(int* x, int* y) {
  collect(cg::labeled_partition(this_warp(), x[threadIdx.x] % 5), x, y);
}

extern "C" __global__ void binary(int* x, int* y) {
  collect(cg::binary_partition(this_warp(), x[threadIdx.x] % 2 == 1), x, y);
}

extern "C" __global__ void exchange(int* x, int* y) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int value = x[threadIdx.x];
  int* out = y + 5 * threadIdx.x;
  out[0] = tile.shfl_up(value, 3);
  out[1] = tile.shfl_down(value, 2);
  out[2] = tile.shfl_xor(value, 5);
  out[3] = tile.ballot(value & 1);
  out[4] = tile.match_any(value % 3);
}

extern "C" __global__ void reverse_tiles(int n, const int* x, int* y) {
  __shared__ alignas(16) int tile[200];
  auto block = cg::this_thread_block();
  int first = blockIdx.x * 200, count = min(200, n - first);
  if (count == 200)
    cg::memcpy_async(block, tile, x + first, cuda::aligned_size_t<16>(sizeof tile));
  else
    cg::memcpy_async(block, tile, x + first, count * sizeof(int));
  cg::wait(block);
  for (int i = threadIdx.x; i < count; i += blockDim.x) y[first + i] = tile[count - 1 - i];
}
