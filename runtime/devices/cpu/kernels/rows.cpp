#include "runtime/devices/cpu/kernels/rows.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

template <class Map>
HWY_INLINE void map_rows(ConstRows in, Rows out, Extent extent, const Map& map) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* from = in.row(row);
    float* to = out.row(row);
    for_vectors(extent.width, [&](std::int64_t i, auto access)
                                  OCELLUS_INLINE { access.store(map(access.load(from + i)), to + i); });
  }
}

HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

HWY_INLINE Vector where_negative(Vector x, Vector instead) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), instead, x);
}

/// Covers the whole range of f32, which Exponential alone does not.
HWY_INLINE Vector exp(Vector x) {
  const Vector root = Exponential(hn::Mul(x, splat(0.5F)), 1).value();
  return hn::Mul(root, root);
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector far = hn::Sub(splat(1), hn::Div(splat(2), Exponential(hn::Add(x, x), 1).plus(1)));
  // Near 0 that subtraction loses precision, so the Taylor series is used instead.
  const Vector x2 = hn::Mul(x, x);
  const Vector near = hn::MulAdd(hn::Mul(x, x2), hn::MulAdd(x2, splat(2.0F / 15), splat(-1.0F / 3)), x);
  return hn::IfThenElse(hn::Lt(x2, splat(0.01F)), near, far);
}

/// Abramowitz and Stegun's formula 7.1.26, good to 1.5e-7.
HWY_INLINE Vector erf(Vector x) {
  const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911F), splat(1)));
  Vector sum = hn::MulAdd(t, splat(1.061405429F), splat(-1.453152027F));
  sum = hn::MulAdd(t, sum, splat(1.421413741F));
  sum = hn::MulAdd(t, sum, splat(-0.284496736F));
  sum = hn::MulAdd(t, sum, splat(0.254829592F));
  return hn::CopySign(hn::NegMulAdd(hn::Mul(t, sum), Exponential(hn::Mul(x, x), -1).value(), splat(1)), x);
}

/// Uses a cheaper form of Exponential, accurate to 3e-6, because detectors spend a sixth of their time here.
/// The input is clamped with integer instructions, which leaves the FMA units free. A NaN propagates through
/// the numerator.
HWY_INLINE Vector swish(Vector x) {
  const hn::RebindToSigned<Floats> signed_bits;
  const hn::RebindToUnsigned<Floats> unsigned_bits;
  const auto below = hn::Min(hn::BitCast(signed_bits, x), hn::BitCast(signed_bits, splat(87)));
  const Vector clamped = hn::BitCast(
      Floats(), hn::Min(hn::BitCast(unsigned_bits, below), hn::BitCast(unsigned_bits, splat(-87))));
  const Vector magic = splat(0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(clamped, splat(-1.44269504F), magic);
  const Vector f = hn::MulSub(clamped, splat(-1.44269504F), shifted - magic);
  Vector mantissa = hn::MulAdd(f, splat(9.57009667e-3F), splat(5.59178599e-2F));
  mantissa = hn::MulAdd(f, mantissa, splat(2.40247450e-1F));
  mantissa = hn::MulAdd(f, mantissa, splat(6.93121815e-1F));
  mantissa = hn::MulAdd(f, mantissa, splat(9.99999261e-1F));
  const Vector power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(signed_bits, shifted)));
  return x / hn::MulAdd(mantissa, power, splat(1));
}

HWY_INLINE Vector mish(Vector x) {
  // tanh(log(1 + e)) = n / (n + 2), where n = e (e + 2).
  const Exponential e(hn::Min(splat(20), x), 1);
  const Vector n = hn::Mul(e.value(), e.plus(2));
  return hn::Div(hn::Mul(x, n), hn::Add(n, splat(2)));
}

HWY_INLINE Vector gelu_tanh(Vector x) {
  // (1 + tanh(z)) / 2 = sigmoid(2 z).
  const Vector twice = hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(0.0713548163F), splat(1.59576912F)));
  return hn::Div(x, Exponential(twice, -1).plus(1));
}

void activate(const Activation& activation, ConstRows in, Rows out, Extent extent) {
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
#define OCELLUS_CASE(function, expression) \
  case Function::function:                 \
    return map_rows(in, out, extent, [&](Vector x) OCELLUS_INLINE { return expression; })
  switch (activation.function) {
    OCELLUS_CASE(clamp, clamp(x, alpha, beta));
    OCELLUS_CASE(leaky_relu, where_negative(x, hn::Mul(x, alpha)));
    OCELLUS_CASE(elu, where_negative(x, hn::Mul(Exponential(x, 1).plus(-1), alpha)));
    OCELLUS_CASE(sigmoid, hn::Div(splat(1), Exponential(x, -1).plus(1)));
    OCELLUS_CASE(hard_sigmoid, clamp(hn::MulAdd(x, alpha, beta), splat(0), splat(1)));
    OCELLUS_CASE(swish, swish(x));
    OCELLUS_CASE(hard_swish,
                 hn::Mul(x, clamp(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0), splat(1))));
    OCELLUS_CASE(tanh, tanh(x));
    OCELLUS_CASE(mish, mish(x));
    OCELLUS_CASE(gelu,
                 hn::Mul(x, hn::MulAdd(erf(hn::Mul(x, splat(0.707106781F))), splat(0.5F), splat(0.5F))));
    OCELLUS_CASE(gelu_tanh, gelu_tanh(x));
    OCELLUS_CASE(erf, erf(x));
    OCELLUS_CASE(exp, exp(x));
    OCELLUS_CASE(sqrt, hn::Sqrt(x));
    OCELLUS_CASE(abs, hn::Abs(x));
    OCELLUS_CASE(negate, hn::Neg(x));
    OCELLUS_CASE(round, hn::Round(x));
  }
#undef OCELLUS_CASE
}

template <class Combine>
HWY_INLINE void combine_rows(RowOperand a, RowOperand b, Rows out, Extent extent, const Combine& combine) {
  const auto flat = [&](const RowOperand& operand) {
    return operand.rows.pitch == (operand.one_per_row ? 0 : extent.width);
  };
  if (flat(a) && flat(b) && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  // An operand with one value is read, over and over, from a vector's worth of copies.
  float copies[lanes];
  const std::int64_t a_mask = a.one_per_row ? 0 : -1;
  const std::int64_t b_mask = b.one_per_row ? 0 : -1;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* left = a.rows.row(row);
    const float* right = b.rows.row(row);
    if (a.one_per_row || b.one_per_row) {
      const float*& single = a.one_per_row ? left : right;
      Whole().store(splat(*single), copies);
      single = copies;
    }
    float* to = out.row(row);
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      access.store(combine(access.load(left + (i & a_mask)), access.load(right + (i & b_mask))), to + i);
    });
  }
}

/// Propagates a NaN in `first`, because the min and max instructions return their second operand in that
/// case.
HWY_INLINE Vector keeping_nan(Vector first, Vector result) {
  return hn::IfThenElse(hn::IsNaN(first), first, result);
}

void calculate(Arithmetic arithmetic, RowOperand a, RowOperand b, Rows out, Extent extent) {
#define OCELLUS_CASE(kind, expression) \
  case Arithmetic::kind:               \
    return combine_rows(a, b, out, extent, [](Vector x, Vector y) OCELLUS_INLINE { return expression; })
  switch (arithmetic) {
    OCELLUS_CASE(add, hn::Add(x, y));
    OCELLUS_CASE(subtract, hn::Sub(x, y));
    OCELLUS_CASE(multiply, hn::Mul(x, y));
    OCELLUS_CASE(divide, hn::Div(x, y));
    OCELLUS_CASE(minimum, keeping_nan(x, hn::Min(x, y)));
    OCELLUS_CASE(maximum, keeping_nan(x, hn::Max(x, y)));
    OCELLUS_CASE(prelu, where_negative(x, hn::Mul(x, y)));
  }
#undef OCELLUS_CASE
}

void fill_with(float* out, std::int64_t count, float value) {
  for_vectors(count,
              [&](std::int64_t i, auto access) OCELLUS_INLINE { access.store(splat(value), out + i); });
}

void copy_block(ConstRows in, Rows out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for_vectors(extent.width, [from = in.row(row), to = out.row(row)](std::int64_t i, auto access)
                                  OCELLUS_INLINE { access.store(access.load(from + i), to + i); });
  }
}

void requantize_rows(ConstRows table, ConstRows in, Rows out, Extent extent) {
  // The six table entries for a vector of channels stay in registers for a few rows at a time.
  constexpr std::int64_t group = 16;
  for (std::int64_t first = 0; first < extent.rows; first += group) {
    const std::int64_t last = std::min(first + group, extent.rows);
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      Vector entries[grid_rows];
      OCELLUS_UNROLL for (int k = 0; k < grid_rows; ++k) entries[k] = access.load(table.row(k) + i);
      for (std::int64_t row = first; row < last; ++row) {
        const Vector level =
            hn::Round(clamp(hn::MulAdd(access.load(in.row(row) + i), entries[in_scale], entries[in_shift]),
                            entries[lowest_level], entries[highest_level]));
        access.store(hn::MulAdd(level, entries[out_scale], entries[out_shift]), out.row(row) + i);
      }
    });
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(activate);
HWY_EXPORT(calculate);
HWY_EXPORT(fill_with);
HWY_EXPORT(copy_block);
HWY_EXPORT(requantize_rows);

void fill(float* out, std::int64_t count, float value) { HWY_DYNAMIC_DISPATCH(fill_with)(out, count, value); }

void copy_rows(ConstRows in, Rows out, Extent extent) { HWY_DYNAMIC_DISPATCH(copy_block)(in, out, extent); }

void apply(const Activation& activation, ConstRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, in, out, extent);
}

void apply(Arithmetic arithmetic, RowOperand a, RowOperand b, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(calculate)(arithmetic, a, b, out, extent);
}

void requantize(ConstRows table, ConstRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(requantize_rows)(table, in, out, extent);
}

}  // namespace ocellus::cpu
#endif
