// The running maximum along each row, from CUB's parts. Most of a compile is spent on CUB's headers.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

struct Greater {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

struct Carry {
  float so_far;

  __device__ float operator()(float tile) {
    const float before = so_far;
    so_far = fmaxf(so_far, tile);
    return before;
  }
};

extern "C" __global__ void scan(float* out, const float* in, int nx) {
  using Load = cub::BlockLoad<float, block_size_x, per_thread, cub::BlockLoadAlgorithm(load_method)>;
  using Scan = cub::BlockScan<float, block_size_x, cub::BlockScanAlgorithm(scan_method)>;
  using Store = cub::BlockStore<float, block_size_x, per_thread, cub::BlockStoreAlgorithm(store_method)>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } shared;

  Carry carry{-3.4e38f};
  for (int x = 0; x < nx; x += block_size_x * per_thread) {
    float items[per_thread];
    Load(shared.load).Load(const_cast<float*>(in) + blockIdx.y * nx + x, items);
    __syncthreads();
    Scan(shared.scan).InclusiveScan(items, items, Greater(), carry);
    __syncthreads();
    Store(shared.store).Store(out + blockIdx.y * nx + x, items);
    __syncthreads();
  }
}
