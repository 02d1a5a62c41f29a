// Gives the host the kernels with planted needs.
#pragma once

#pragma push_macro("__device__")
#undef __device__
#define __device__
#include "tests/support/planted.cuh"
#pragma pop_macro("__device__")
