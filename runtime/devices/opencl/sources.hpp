// The kernels' text, and the numbers by which they know ops and element types.
#pragma once

#include "ocellus/runtime/op.hpp"

namespace ocellus::opencl {

/// A whole program, by its file's name in kernels/.
std::string program_source(std::string_view file);

/// What the kernels call OP_Relu, for the elementwise op of that name.
int op_number(std::string_view name);
/// Whether apply() in common.cl knows the op, so that it can join a tail.
bool is_cheap(const Op& op);

}  // namespace ocellus::opencl
