#include "runtime/ops/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

// These names are in the order of UnaryKind and BinaryKind.
constexpr auto unary_names = std::to_array<std::string_view>(
    {"Abs",   "Negative", "Sign",    "Floor",       "Ceiling",   "Round",  "Sqrt",     "Exp",
     "Log",   "Erf",      "Sin",     "Cos",         "Tan",       "Asin",   "Acos",     "Atan",
     "Sinh",  "Cosh",     "Tanh",    "Asinh",       "Acosh",     "Atanh",  "Relu",     "LeakyRelu",
     "Clamp", "Elu",      "Sigmoid", "HardSigmoid", "Swish",     "HSwish", "SoftPlus", "Mish",
     "Gelu",  "GeluTanh", "IsNaN",   "LogicalNot",  "BitwiseNot"});
constexpr auto binary_names = std::to_array<std::string_view>({"Add",
                                                               "Subtract",
                                                               "Multiply",
                                                               "Divide",
                                                               "Power",
                                                               "Minimum",
                                                               "Maximum",
                                                               "PRelu",
                                                               "Mod",
                                                               "FloorMod",
                                                               "Equal",
                                                               "NotEqual",
                                                               "Less",
                                                               "LessEqual",
                                                               "Greater",
                                                               "GreaterEqual",
                                                               "LogicalAnd",
                                                               "LogicalOr",
                                                               "LogicalXor",
                                                               "BitwiseAnd",
                                                               "BitwiseOr",
                                                               "BitwiseXor",
                                                               "BitwiseLeftShift",
                                                               "BitwiseRightShift"});
static_assert(unary_names.size() == static_cast<std::size_t>(UnaryKind::bitwise_not) + 1);
static_assert(binary_names.size() == static_cast<std::size_t>(BinaryKind::shift_right) + 1);

template <std::floating_point T>
T softplus(T x) {
  return std::max(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
}

template <std::floating_point T>
T compute(const Unary& op, T x) {
  using enum UnaryKind;
  const T alpha = op.alpha;
  const T beta = op.beta;
  switch (op.kind) {
    case abs: return std::abs(x);
    case negate: return -x;
    case sign: return x == 0 || std::isnan(x) ? x : std::copysign(T{1}, x);
    case floor: return std::floor(x);
    case ceiling: return std::ceil(x);
    case round: return std::nearbyint(x);
    case sqrt: return std::sqrt(x);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case erf: return std::erf(x);
    case sin: return std::sin(x);
    case cos: return std::cos(x);
    case tan: return std::tan(x);
    case asin: return std::asin(x);
    case acos: return std::acos(x);
    case atan: return std::atan(x);
    case sinh: return std::sinh(x);
    case cosh: return std::cosh(x);
    case tanh: return std::tanh(x);
    case asinh: return std::asinh(x);
    case acosh: return std::acosh(x);
    case atanh: return std::atanh(x);
    case relu: return std::max(x, T{0});
    case leaky_relu: return x < 0 ? alpha * x : x;
    case clamp: return std::min(std::max(x, alpha), beta);
    case elu: return x < 0 ? alpha * std::expm1(x) : x;
    case sigmoid: return 1 / (1 + std::exp(-x));
    case hard_sigmoid: return std::clamp<T>(alpha * x + beta, 0, 1);
    case swish: return x / (1 + std::exp(-x));
    case hard_swish: return x * std::clamp<T>(x / 6 + T{0.5}, 0, 1);
    case softplus: return op::softplus(x);
    case mish: return x * std::tanh(op::softplus(x));
    case gelu: return x * std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
    case gelu_tanh: {
      constexpr T slope = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
      return x * (1 + std::tanh(slope * (x + static_cast<T>(0.044715) * x * x * x))) / 2;
    }
    case is_nan: return std::isnan(x);
    default: return x == 0;
  }
}

template <std::integral T>
T truncated(double value) {
  T result{};
  convert_elements(&value, ElementType::f64, &result, element_type_of<T>(), 1);
  return result;
}

// Unsigned arithmetic wraps, where signed overflow would be undefined.
std::uint64_t bits(std::integral auto value) { return static_cast<std::uint64_t>(value); }

template <std::integral T>
T compute(const Unary& op, T x) {
  using enum UnaryKind;
  const bool negative = std::cmp_less(x, 0);
  switch (op.kind) {
    case abs: return negative ? static_cast<T>(-bits(x)) : x;
    case negate: return static_cast<T>(-bits(x));
    case floor:
    case ceiling:
    case round: return x;
    case relu: return negative ? 0 : x;
    case clamp:
      return std::min(std::max(x, truncated<T>(std::ceil(op.alpha))), truncated<T>(std::floor(op.beta)));
    case bitwise_not: return static_cast<T>(~bits(x));
    default: return truncated<T>(compute(op, static_cast<double>(x)));
  }
}

/// The comparisons and logical ops, which are the same for floats and integers.
template <class T>
T compare(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  switch (kind) {
    case equal: return a == b;
    case not_equal: return a != b;
    case less: return a < b;
    case less_equal: return a <= b;
    case greater: return a > b;
    case greater_equal: return a >= b;
    case logical_and: return a != 0 && b != 0;
    case logical_or: return a != 0 || b != 0;
    default: return (a != 0) != (b != 0);
  }
}

template <class T>
T with_divisors_sign(T remainder, T divisor) {
  return remainder != 0 && (remainder > 0) != (divisor > 0) ? remainder + divisor : remainder;
}

template <std::floating_point T>
T compute(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  switch (kind) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case power: return b == 2 ? a * a : std::pow(a, b);
    case minimum: return std::isnan(b) ? b : std::min(a, b);
    case maximum: return std::isnan(b) ? b : std::max(a, b);
    case prelu: return a < 0 ? a * b : a;
    case mod: return std::fmod(a, b);
    case floor_mod: return with_divisors_sign(std::fmod(a, b), b);
    default: return compare(kind, a, b);
  }
}

template <std::integral T>
T integer_power(T base, T exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && !std::cmp_equal(base, -1)) return 0;
  std::uint64_t result = 1;
  for (std::uint64_t square = bits(base), left = bits(exponent); left != 0; left /= 2, square *= square) {
    if (left % 2 != 0) result *= square;
  }
  return static_cast<T>(result);
}

/// Returns the quotient and the remainder. -1 is a special case, because dividing the lowest integer by it
/// would trap.
template <std::integral T>
std::pair<T, T> integer_division(T a, T b) {
  check(b != 0, "integer division of {} by zero", a);
  if (std::cmp_equal(b, -1)) return {static_cast<T>(-bits(a)), 0};
  return {a / b, a % b};
}

template <std::integral T>
T compute(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  switch (kind) {
    case add: return static_cast<T>(bits(a) + bits(b));
    case subtract: return static_cast<T>(bits(a) - bits(b));
    case multiply: return static_cast<T>(bits(a) * bits(b));
    case divide: return integer_division(a, b).first;
    case power: return integer_power(a, b);
    case minimum: return std::min(a, b);
    case maximum: return std::max(a, b);
    case prelu: return std::cmp_less(a, 0) ? static_cast<T>(bits(a) * bits(b)) : a;
    case mod: return integer_division(a, b).second;
    case floor_mod: return with_divisors_sign(integer_division(a, b).second, b);
    case bitwise_and: return a & b;
    case bitwise_or: return a | b;
    case bitwise_xor: return a ^ b;
    case shift_left: return bits(b) < 64 ? static_cast<T>(bits(a) << bits(b)) : 0;
    case shift_right: return bits(b) < 64 ? a >> b : a >> 63 >> 1;
    default: return compare(kind, a, b);
  }
}

/// Computes the known elements of a result from inputs that are partly known, as shapes often are.
TensorInfo with_partial_value(const Op& op, Infos inputs, TensorInfo output) {
  const auto count = output.shape.is_static() ? element_count(output.shape.to_shape()) : 0;
  if (is_float(output.type) || count == 0 || count > TensorInfo::max_inferred_elements) return output;
  const Shape shape = output.shape.to_shape();
  std::vector<Tensor> values;
  std::vector<bool> known(static_cast<std::size_t>(count), true);
  for (const TensorInfo& input : inputs) {
    if (!input.value && input.partial_value.empty()) return output;
    values.push_back(input.value);
    if (input.value) continue;
    Shape numbers;
    std::vector<bool> flags;
    for (const std::optional<std::int64_t>& entry : input.partial_value) {
      numbers.push_back(entry.value_or(1));  // 1 is safe to divide by.
      flags.push_back(entry.has_value());
    }
    values.back() = Tensor::of(input.shape.to_shape(), numbers).as(input.type);
    const Shape spread =
        broadcast_to(Tensor::of(input.shape.to_shape(), flags), shape).to_vector<std::int64_t>();
    for (std::size_t i = 0; i < known.size(); ++i) known[i] = known[i] && spread[i] != 0;
  }
  const std::array result{Tensor(output.type, shape)};
  op.evaluate(values, result);
  Entries entries;
  for (const std::int64_t number : result[0].to_vector<std::int64_t>()) {
    entries.push_back(known[entries.size()] ? std::optional(number) : std::nullopt);
  }
  set_entries(output, entries);
  return output;
}

template <class T>
std::vector<TensorInfo> result_of(const T& op, Infos inputs, TensorInfo output) {
  if (std::ranges::all_of(inputs, [](const TensorInfo& input) { return input.partial_value.empty(); }))
    return {output};
  return {with_partial_value(op, inputs, std::move(output))};
}

}  // namespace

std::string_view Unary::name() const { return unary_names.at(static_cast<std::size_t>(kind)); }

void Unary::fields(Fields& field) {
  using enum UnaryKind;
  if (kind == leaky_relu || kind == elu || kind == clamp || kind == hard_sigmoid) field("alpha", alpha);
  if (kind == clamp || kind == hard_sigmoid) field("beta", beta);
}

std::vector<TensorInfo> Unary::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  if (kind == UnaryKind::bitwise_not) expect_integer(inputs[0], "the input");
  const bool is_predicate = kind == UnaryKind::is_nan || kind == UnaryKind::logical_not;
  return result_of(*this, inputs, {is_predicate ? ElementType::boolean : inputs[0].type, inputs[0].shape});
}

void Unary::evaluate(Tensors inputs, Tensors outputs) const {
  with_wide_type(inputs[0].type(), [&]<class T>(T) {
    const auto y = Elements<T>::for_output(outputs[0]);
    std::ranges::transform(Elements<T>(inputs[0]), y.begin(), [&](T x) { return compute(*this, x); });
    y.store();
  });
}

float Unary::operator()(float x) const { return compute(*this, x); }

std::string_view Binary::name() const { return binary_names.at(static_cast<std::size_t>(kind)); }

std::vector<TensorInfo> Binary::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  expect_same_type(inputs);
  const bool bitwise = kind >= BinaryKind::bitwise_and;
  check(!bitwise || !is_float(inputs[0].type), "expected integer operands, found {}", inputs[0]);
  const bool is_predicate = kind >= BinaryKind::equal && !bitwise;
  return result_of(
      *this, inputs,
      {is_predicate ? ElementType::boolean : inputs[0].type, broadcast(inputs[0].shape, inputs[1].shape)});
}

void Binary::evaluate(Tensors inputs, Tensors outputs) const {
  const Shape& shape = outputs[0].shape();
  Rows rows(shape, {broadcast_strides(inputs[0].shape(), shape.size()),
                    broadcast_strides(inputs[1].shape(), shape.size())});
  with_wide_type(inputs[0].type(), [&]<class T>(T) {
    const Elements<T> a(inputs[0]);
    const Elements<T> b(inputs[1]);
    const auto y = Elements<T>::for_output(outputs[0]);
    for (; !rows.done(); rows.advance()) {
      const T* left = &a[rows.offset(0)];
      const T* right = &b[rows.offset(1)];
      const std::int64_t left_step = rows.step(0);
      const std::int64_t right_step = rows.step(1);
      T* out = &y[rows.position()];
      for (std::int64_t i = 0, length = rows.length(); i < length; ++i) {
        out[i] = compute(kind, left[i * left_step], right[i * right_step]);
      }
    }
    y.store();
  });
}

std::vector<TensorInfo> Select::infer(Infos inputs) {
  expect_inputs(inputs, 3);
  check(inputs[0].type == ElementType::boolean, "expected a boolean condition, found {}", inputs[0]);
  expect_same_type(inputs.subspan(1));
  return result_of(Select{}, inputs,
                   {inputs[1].type, broadcast(inputs[0].shape, broadcast(inputs[1].shape, inputs[2].shape))});
}

void Select::evaluate(Tensors inputs, Tensors outputs) {
  const Shape& shape = outputs[0].shape();
  const Elements<std::uint8_t> condition(broadcast_to(inputs[0], shape));
  with_wide_type(outputs[0].type(), [&]<class T>(T) {
    const Elements<T> then(broadcast_to(inputs[1], shape));
    const Elements<T> otherwise(broadcast_to(inputs[2], shape));
    const auto y = Elements<T>::for_output(outputs[0]);
    for (std::int64_t i = 0; i < y.size(); ++i) y[i] = condition[i] != 0 ? then[i] : otherwise[i];
    y.store();
  });
}

std::vector<TensorInfo> Convert::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  return result_of(*this, inputs, {type, inputs[0].shape});
}

void Convert::evaluate(Tensors inputs, Tensors outputs) { outputs[0].copy_from(inputs[0]); }

}  // namespace ocellus::op
