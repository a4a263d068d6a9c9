// Checks and helpers for the ops' shape inference. `what` names the input in an error, such as "the weights".
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.
#include "runtime/core/check.hpp"

namespace ocellus::op {

void expect_same_type(Infos inputs);
void expect_float(const TensorInfo& input, std::string_view what);
void expect_integer(const TensorInfo& input, std::string_view what);
/// Throws unless the input holds exactly one element.
void expect_single(const TensorInfo& input, std::string_view what);
/// Throws unless the input is compatible with `shape`. Returns the two shapes merged.
PartialShape expect_shape(const TensorInfo& input, const PartialShape& shape, std::string_view what);
/// The input's shape, which must have this rank.
PartialShape expect_rank(const TensorInfo& input, std::size_t rank, std::string_view what);

using Entries = std::vector<std::optional<std::int64_t>>;
/// The entries of an input that is a short list of integers, each empty if it is not known before the model
/// runs. Returns nothing if even the list's length is unknown.
std::optional<Entries> entries_of(const TensorInfo& input, std::string_view what);
/// Like entries_of(), but returns nothing unless every entry is known.
std::optional<Shape> list_of(const TensorInfo& input, std::string_view what);
/// Sets the value of an integer or boolean output, or its partial value if some entries are unknown.
void set_entries(TensorInfo& output, const Entries& entries);

/// Converts axes, where negative ones count from the end, to indices. Throws if an axis is repeated.
std::vector<std::size_t> normalize_axes(const Shape& axes, std::size_t rank);
/// The list 0, 1, ..., rank - 1.
Shape all_axes(std::size_t rank);
/// The dimensions from `begin` up to `end`, which defaults to the rank.
std::vector<Dimension> dimensions_of(const PartialShape& shape, std::size_t begin,
                                     std::size_t end = all_inputs);
PartialShape joined(std::initializer_list<std::vector<Dimension>> parts);

/// Arithmetic on sizes that come from a model file. Both throw on overflow.
std::int64_t checked_sum(std::int64_t a, std::int64_t b);
std::int64_t checked_product(std::int64_t a, std::int64_t b);

inline float real(std::int64_t size) { return static_cast<float>(size); }

}  // namespace ocellus::op
