// What nvcc gives every source and NVRTC lacks, beside the macros of the host's compiler and C library. These
// go before those. A source gets only the lines that it needs.
#define __NVCC__ 1
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#define __CUDART_API_VERSION CUDART_VERSION
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__

#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000U)
#define __builtin_inf() __builtin_bit_cast(double, 0x7ff0000000000000UL)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() __builtin_inf()
#define NAN __builtin_bit_cast(float, 0x7fc00000U)
#define __builtin_offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))

// GCC writes these as long double, which the device does not have.
#define __DBL_MAX__ 1.7976931348623157e308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.2204460492503131e-16
#define __DBL_DENORM_MIN__ 4.9406564584124654e-324

// GCC's keywords.
#define __asm asm
#define __asm__ asm
#define __const const
#define __signed__ signed
#define __volatile__ volatile
#define __extension__
#define __typeof__(value) autotune_value_type<decltype(value)>
#define __typeof(value) __typeof__(value)
#define typeof(value) __typeof__(value)
