/* The targets for experts, for targets/lists.c. */
#pragma once

#include "opencl/ops/choose.h"

condition experts_are_few, quantised_experts_are_few, experts_suit_tensor_cores;
chooser choose_experts_gemv, choose_experts_dots, choose_experts_mma, choose_experts_matrix,
    choose_experts_tiles;
