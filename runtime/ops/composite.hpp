// Operations that several model formats need, decomposed into simpler ops. None hard-codes a dimension, so a
// model that uses them can still be reshaped. A "list" here is a one-dimensional tensor.
#pragma once

#include "runtime/ops/builder.hpp"

namespace ocellus {

/// The rank of a tensor. Throws Unsupported if the rank is not known yet.
std::int64_t rank_of(const Port& x);
/// The axes from `first` to the last, as a list.
Port axes_from(const Port& x, std::int64_t first);
/// The size of one axis, as a scalar.
Port size_at(const Port& x, std::int64_t axis);
/// Sizes of some axes, as a list.
Port sizes_at(const Port& x, const std::vector<std::int64_t>& axes);
/// Reshapes `x` to the concatenation of `parts`, each a list of i64. One size may be -1.
Port reshape_to(const Port& x, Ports parts);
/// `x` repeated to fill a shape.
Port broadcast_to(const Operand& x, const Port& shape);
/// The list 0, 1, ..., count - 1. `count` is a single i64.
Port count_up(const Port& count);
/// Reshapes a list so that it runs along one axis of `x` when broadcast with it.
Port along_axis(const Port& list, const Port& x, std::int64_t axis);

/// (x - mean) / sqrt(variance + epsilon), over a list of axes.
Port standardize(const Port& x, const Port& axes, float epsilon);
/// x / (bias + alpha (the mean of x^2 over `size` neighbouring channels))^beta.
Port local_response_norm(const Port& x, std::int64_t size, float alpha, float beta, float bias);
/// Both work over all the spatial axes. With `blocks_first`, a channel's index is (block positions...,
/// channel); without it, (channel, block positions...).
Port depth_to_space(const Port& x, std::int64_t block, bool blocks_first);
Port space_to_depth(const Port& x, std::int64_t block, bool blocks_first);
/// Booleans with a new axis of size `depth`, true at each index. An index outside 0..depth gives none.
Port one_hot(const Port& indices, const Port& depth, std::int64_t axis);
/// Reverses the first `lengths[b]` steps of each sample b.
Port reverse_sequence(const Port& x, const Port& lengths, std::int64_t batch_axis, std::int64_t time_axis);
/// Computes numpy.einsum with matrix multiplications.
Port einsum(std::string_view equation, const Ports& operands);

}  // namespace ocellus
