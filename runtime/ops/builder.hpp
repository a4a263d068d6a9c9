// Internal additions to the public graph-building helpers. Any op can also be applied with make_node().
#pragma once

#include "ocellus/runtime/builder.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/reduction.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A constant list of i64.
Port integers(const std::vector<std::int64_t>& values);

Port unary(op::UnaryKind kind, const Operand& x, float alpha = 0, float beta = 0);
Port binary(op::BinaryKind kind, const Operand& a, const Operand& b);

Port reduce(op::ReduceKind kind, const Port& x, const std::vector<std::int64_t>& axes, bool keep_dims);

}  // namespace ocellus
