// The kernels' source code, and the numbers that identify ops and element types in it.
#pragma once

#include "ocellus/runtime/op.hpp"

namespace ocellus::opencl {

/// The complete source of a program, given its file name in kernels/.
std::string program_source(std::string_view file);

/// The value of the kernels' OP_ macro, such as OP_Relu, for the elementwise op of this name.
int op_number(std::string_view name);
/// Whether apply() in common.cl implements the op, so that it can be fused into the kernel before it.
bool is_epilogue_op(const Op& op);

}  // namespace ocellus::opencl
