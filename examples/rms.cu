// out = x / sqrt(mean(x^2) + eps) * w, with a block for each row. It loads VEC elements at once.
template <class T, int VEC>
struct alignas(sizeof(T) * VEC < 16 ? sizeof(T) * VEC : 16) Pack {
  T at[VEC];
};

template <class T, int BLOCK, int VEC>
__global__ void __launch_bounds__(BLOCK)
    rms(T* out, const T* x, const T* w, int rows, int hidden, float eps) {
  using Vector = Pack<T, VEC>;
  const Vector* row = reinterpret_cast<const Vector*>(x + 1LL * blockIdx.x * hidden);
  Vector* result = reinterpret_cast<Vector*>(out + 1LL * blockIdx.x * hidden);

  // The first part of the row stays in registers, and the rest is read twice.
  constexpr int kKept = 4096 / (BLOCK * VEC) > 0 ? 4096 / (BLOCK * VEC) : 1;
  const int count = hidden / VEC;
  Vector kept[kKept];
  float sum = 0;
  const auto add = [&](const Vector part) {
    for (int k = 0; k < VEC; ++k) sum += float(part.at[k]) * float(part.at[k]);
  };
#pragma unroll
  for (int j = 0; j < kKept; ++j)
    kept[j] = threadIdx.x + j * BLOCK < count ? row[threadIdx.x + j * BLOCK] : Vector{};
#pragma unroll
  for (int j = 0; j < kKept; ++j) add(kept[j]);
  for (int i = threadIdx.x + kKept * BLOCK; i < count; i += BLOCK) add(row[i]);

  __shared__ float of_warp[BLOCK / 32];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (const float part : of_warp) sum += part;

  const float scale = rsqrtf(sum / hidden + eps);
  const auto store = [&](int i, Vector part) {
    const Vector weight = reinterpret_cast<const Vector*>(w)[i];
    for (int k = 0; k < VEC; ++k) part.at[k] = T(float(part.at[k]) * scale * float(weight.at[k]));
    result[i] = part;
  };
#pragma unroll
  for (int j = 0; j < kKept; ++j)
    if (threadIdx.x + j * BLOCK < count) store(threadIdx.x + j * BLOCK, kept[j]);
  for (int i = threadIdx.x + kKept * BLOCK; i < count; i += BLOCK) store(i, row[i]);
}
