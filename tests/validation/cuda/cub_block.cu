#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using namespace cub;

constexpr int THREADS = 96, ITEMS = 4, TILE = THREADS * ITEMS;

#define KERNEL(name, T, ...) \
  extern "C" __global__ void name(int n, T* x, T* y) { __VA_ARGS__(n, x, y); }

template <class Primitive>
__device__ Primitive make() {
  __shared__ typename Primitive::TempStorage storage;
  return Primitive(storage);
}

// Each thread block takes one tile, in which a thread has consecutive items.
template <class T>
struct Tile {
  int first = blockIdx.x * TILE, valid;
  T items[ITEMS];
  __device__ Tile(int n, T* x, T padding = 0) : valid(min(TILE, n - first)) {
    LoadDirectBlocked(threadIdx.x, x + first, items, valid, padding);
  }
  __device__ void store(T* y) { StoreDirectBlocked(threadIdx.x, y + first, items, valid); }
};

template <BlockReduceAlgorithm A, class T>
__device__ void reduce(int n, T* x, T* y) {
  Tile<T> tile(n, x);
  T sum = make<BlockReduce<T, THREADS, A>>().Sum(tile.items);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}
KERNEL(reduce_raking, int, reduce<BLOCK_REDUCE_RAKING>)
KERNEL(reduce_commutative, float, reduce<BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>)
KERNEL(reduce_warps_int, int, reduce<BLOCK_REDUCE_WARP_REDUCTIONS>)
KERNEL(reduce_warps_double, double, reduce<BLOCK_REDUCE_WARP_REDUCTIONS>)

template <BlockScanAlgorithm A, class T>
__device__ void scan(int n, T* x, T* y) {
  Tile<T> tile(n, x);
  make<BlockScan<T, THREADS, A>>().ExclusiveSum(tile.items, tile.items);
  tile.store(y);
}
KERNEL(scan_raking, int, scan<BLOCK_SCAN_RAKING>)
KERNEL(scan_memoize, float, scan<BLOCK_SCAN_RAKING_MEMOIZE>)
KERNEL(scan_warps, long long, scan<BLOCK_SCAN_WARP_SCANS>)

extern "C" __global__ void radix_sort(int n, float* x, float* y) {
  Tile<float> tile(n, x, INFINITY);
  make<BlockRadixSort<float, THREADS, ITEMS>>().Sort(tile.items);
  tile.store(y);
}

extern "C" __global__ void radix_sort_pairs(int n, short* x, int* y) {
  Tile<short> keys(n, x, -32768);
  Tile<int> values(n, y);
  make<BlockRadixSort<short, THREADS, ITEMS, int, 5>>().SortDescending(keys.items, values.items);
  values.store(y);
}

// A merge sort needs a power of two of threads.
extern "C" __global__ void merge_sort(int n, int* x, int* y) {
  int keys[3];
  LoadDirectBlocked(threadIdx.x, x, keys, n, 99);
  auto by_last_digits = [](int a, int b) { return a % 100 < b % 100; };
  make<BlockMergeSort<int, 64, 3>>().StableSort(keys, by_last_digits, n, 99);
  StoreDirectBlocked(threadIdx.x, y, keys, n);
}

// Adds each item's place in its thread, which shows how the tile was dealt out.
template <BlockLoadAlgorithm L, BlockStoreAlgorithm S>
__device__ void copy(int n, int* x, int* y) {
  int items[ITEMS], first = blockIdx.x * TILE, valid = n - first;
  auto load = make<BlockLoad<int, THREADS, ITEMS, L>>();
  auto store = make<BlockStore<int, THREADS, ITEMS, S>>();
  valid < TILE ? load.Load(x + first, items, valid, 0) : load.Load(x + first, items);
  for (int k = 0; k < ITEMS; k++) items[k] += k;
  valid < TILE ? store.Store(y + first, items, valid) : store.Store(y + first, items);
}
KERNEL(copy_vectorize, int, copy<BLOCK_LOAD_VECTORIZE, BLOCK_STORE_VECTORIZE>)
KERNEL(copy_transpose, int, copy<BLOCK_LOAD_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE>)
KERNEL(copy_timesliced, int, copy<BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED, BLOCK_STORE_TRANSPOSE>)

extern "C" __global__ void exchange(int n, int* x, int* ranks, int* striped, int* scattered) {
  Tile<int> a(n, x), b(n, x), to(n, ranks);
  auto exchange = make<BlockExchange<int, THREADS, ITEMS>>();
  exchange.BlockedToStriped(a.items, a.items);
  __syncthreads();
  exchange.ScatterToBlocked(b.items, b.items, to.items);
  a.store(striped);
  b.store(scattered);
}

template <BlockHistogramAlgorithm A>
__device__ void histogram(int n, int* x, int* y) {
  __shared__ int counts[50];
  Tile<int> tile(n, x);
  make<BlockHistogram<int, THREADS, ITEMS, 50, A>>().Histogram(tile.items, counts);
  __syncthreads();
  if (threadIdx.x < 50) atomicAdd(y + threadIdx.x, counts[threadIdx.x]);
}
KERNEL(histogram_atomic, int, histogram<BLOCK_HISTO_ATOMIC>)
KERNEL(histogram_sort, int, histogram<BLOCK_HISTO_SORT>)

extern "C" __global__ void discontinuity(int n, int* x, int* y) {
  Tile<int> tile(n, x, -1);
  int heads[ITEMS], tails[ITEMS];
  auto differ = [](int a, int b) { return a != b; };
  make<BlockDiscontinuity<int, THREADS>>().FlagHeadsAndTails(heads, tails, tile.items, differ);
  for (int k = 0; k < ITEMS; k++) tile.items[k] = heads[k] + 2 * tails[k];
  tile.store(y);
}
