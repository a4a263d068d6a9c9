// What shape rules share. `what` names the input in an error, as "the weights".
#pragma once

#include "ocellus/runtime/op.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::op {

void expect_same_type(Infos inputs);
void expect_float(const TensorInfo& input, std::string_view what);
void expect_integer(const TensorInfo& input, std::string_view what);
/// An error unless the input holds exactly one element.
void expect_single(const TensorInfo& input, std::string_view what);
/// An error unless the input may have `shape`. Returns all that either knows.
PartialShape expect_shape(const TensorInfo& input, const PartialShape& shape, std::string_view what);
/// The input's shape, which must have this rank.
PartialShape expect_rank(const TensorInfo& input, std::size_t rank, std::string_view what);

using Entries = std::vector<std::optional<std::int64_t>>;
/// What is known of a list of integers with an entry for each of some axes; nothing if not even its length
/// is.
std::optional<Entries> entries_of(const TensorInfo& input, std::string_view what);
/// Such a list, if all of it is known.
std::optional<Shape> list_of(const TensorInfo& input, std::string_view what);
/// Sets the value of an integer or boolean output, or its partial value.
void set_entries(TensorInfo& output, const Entries& entries);

/// Axes counted from either end, as indices. A repeated axis is an error.
std::vector<std::size_t> normalize_axes(const Shape& axes, std::size_t rank);
/// 0, 1, ... below `rank`.
Shape all_axes(std::size_t rank);
/// The axes from `begin` up to `end`, or to the last.
std::vector<Dimension> dimensions_of(const PartialShape& shape, std::size_t begin,
                                     std::size_t end = all_inputs);
PartialShape joined(std::initializer_list<std::vector<Dimension>> parts);

/// Arithmetic on sizes from a file, where overflow is an error.
std::int64_t checked_sum(std::int64_t a, std::int64_t b);
std::int64_t checked_product(std::int64_t a, std::int64_t b);

inline float real(std::int64_t size) { return static_cast<float>(size); }

}  // namespace ocellus::op
