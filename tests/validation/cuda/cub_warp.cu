#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>

using namespace cub;

constexpr int THREADS = 64;

// A logical warp whose width is not a power of two takes the first lanes of a real one.
template <int W>
constexpr int STRIDE = W & (W - 1) ? 32 : W;

template <class Primitive, int W>
__device__ Primitive make() {
  __shared__ typename Primitive::TempStorage storage[THREADS / STRIDE<W>];
  return Primitive(storage[threadIdx.x / STRIDE<W>]);
}

template <int W, class T>
__device__ void collect(T* x, T* sums, T* prefixes, T* peaks) {
  int lane = threadIdx.x % STRIDE<W>, warp = threadIdx.x / STRIDE<W>, i = warp * W + lane;
  if (lane >= W) return;
  T sum = make<WarpReduce<T, W>, W>().Sum(x[i]);
  if (lane == 0) sums[warp] = sum;
  auto scan = make<WarpScan<T, W>, W>();
  scan.ExclusiveSum(x[i], prefixes[i]);
  __syncwarp(WarpMask<W>(threadIdx.x % 32 / STRIDE<W>));
  scan.InclusiveScan(x[i], peaks[i], [](T a, T b) { return max(a, b); });
}

#define COLLECT(T, W) \
  extern "C" __global__ void collect_##T##_##W(T* x, T* sums, T* prefixes, T* peaks) { \
    collect<W>(x, sums, prefixes, peaks); \
  }
COLLECT(int, 32)
COLLECT(int, 7)
COLLECT(float, 8)
COLLECT(double, 16)

extern "C" __global__ void segmented_sum(int* x, int* heads, int* y) {
  int t = threadIdx.x;
  y[t] = make<WarpReduce<int>, 32>().HeadSegmentedSum(x[t], heads[t]);
}

extern "C" __global__ void sort_and_stripe(int* x, int* y) {
  int items[3], first = threadIdx.x / 16 * 48;
  make<WarpLoad<int, 3, WARP_LOAD_TRANSPOSE, 16>, 16>().Load(x + first, items);
  make<WarpMergeSort<int, 3, 16>, 16>().Sort(items, [](int a, int b) { return a < b; });
  make<WarpExchange<int, 3, 16>, 16>().BlockedToStriped(items, items);
  make<WarpStore<int, 3, WARP_STORE_TRANSPOSE, 16>, 16>().Store(y + first, items);
}
