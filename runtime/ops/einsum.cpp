// Decomposes Einsum into transposes and matrix multiplications, taking the operands from left to right.
#include <algorithm>
#include <cctype>
#include <utility>

#include "runtime/ops/composite.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus {
namespace {

/// A tensor with a label for each axis. The axes under an ellipsis get the labels 1, 2, ... from the right.
struct Term {
  Port tensor;
  std::string labels;
};

constexpr std::string_view ellipsis = "...";
constexpr std::int64_t max_ellipsis_axes = 30;

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// Keeps the labels that are in `others`, or those that are not if `wanted` is false.
std::string filter_labels(std::string labels, std::string_view others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}

/// Replaces the ellipsis with labels for the axes that it covers.
std::string expanded(std::string labels, std::int64_t ellipsis_axes) {
  const std::size_t dots = labels.find(ellipsis);
  if (dots != std::string::npos) labels.erase(dots, ellipsis.size());
  check(std::ranges::all_of(labels, [](unsigned char label) { return std::isalpha(label) != 0; }),
        "expected letters and at most one ellipsis, found '{}'", labels);
  for (char label = 1; label <= ellipsis_axes && dots != std::string::npos; ++label)
    labels.insert(dots, 1, label);
  return labels;
}

Shape axes_of(const Term& term, std::string_view labels) {
  Shape axes;
  for (const char label : labels) {
    check(has(term.labels, label), "label '{}' is in no operand", label);
    axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  }
  return axes;
}

Port arranged(const Term& term, std::string_view labels) {
  return labels == term.labels ? term.tensor : transpose(term.tensor, axes_of(term, labels));
}

/// Takes the diagonal wherever a label is repeated.
Term without_repeats(Term term) {
  for (std::size_t second = term.labels.size(); second-- > 0;) {
    const char label = term.labels[second];
    if (term.labels.find(label) == second) continue;
    const auto first = static_cast<std::int64_t>(term.labels.find(label));
    Shape order = op::all_axes(term.labels.size());
    std::erase_if(order, [&](std::int64_t axis) { return axis == first || std::cmp_equal(axis, second); });
    Shape flat(order.size(), 0);
    flat.push_back(-1);
    order.insert(order.end(), {first, static_cast<std::int64_t>(second)});
    const Port size = size_at(term.tensor, first);
    const Port diagonal =
        gather(reshape(transpose(term.tensor, order), flat), count_up(size) * (size + 1), -1);
    term.labels.erase(second, 1).erase(static_cast<std::size_t>(first), 1).push_back(label);
    term.tensor = diagonal;
    second = term.labels.size();
  }
  return term;
}

Term summed_down_to(const Term& term, std::string_view needed) {
  const std::string unused = filter_labels(term.labels, needed, false);
  if (unused.empty()) return term;
  return {reduce(op::ReduceKind::sum, term.tensor, axes_of(term, unused), false),
          filter_labels(term.labels, needed)};
}

/// Reshapes a term to a batch of matrices, with `rows` merged into one axis and `columns` into another.
Port as_matrices(const Term& term, const std::string& stack, const std::string& rows,
                 const std::string& columns) {
  Port tensor = arranged(term, stack + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return tensor;
  const auto count = [&](const std::string& labels) {
    return reduce(op::ReduceKind::product, sizes_at(term.tensor, axes_of(term, labels)), {0}, true);
  };
  return reshape_to(tensor, {sizes_at(term.tensor, axes_of(term, stack)), count(rows), count(columns)});
}

Term multiply_terms(const Term& a, const Term& b, const std::string& needed) {
  const std::string shared = filter_labels(a.labels, b.labels);
  const std::string stack = filter_labels(shared, needed);         // The batch axes of the MatMul.
  const std::string inner = filter_labels(shared, needed, false);  // The axes that are summed over.
  const std::string rows = filter_labels(a.labels, shared, false);
  const std::string columns = filter_labels(b.labels, shared, false);
  const Port result =
      make_node(op::MatMul{}, {as_matrices(a, stack, rows, inner), as_matrices(b, stack, inner, columns)});
  return {reshape_to(result, {sizes_at(result, op::all_axes(stack.size())),
                              sizes_at(a.tensor, axes_of(a, rows)), sizes_at(b.tensor, axes_of(b, columns))}),
          stack + rows + columns};
}

/// The output labels of an equation without "->": the ellipsis, then the labels that occur once, sorted.
std::string implicit_output(std::string_view inputs) {
  std::string labels(inputs);
  std::erase_if(labels, [&](char label) { return label == ',' || std::ranges::count(inputs, label) > 1; });
  std::ranges::sort(labels);
  return std::string(ellipsis) + labels;
}

Port contract(const std::string& equation, const Ports& operands) {
  const std::size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow);
  const auto count = std::ranges::count(inputs, ',') + 1;
  check(count == std::ssize(operands), "it has {} operands, but {} were given", count, operands.size());
  std::vector<Term> terms;
  std::int64_t output_ellipsis_axes = 0;
  for (std::size_t start = 0; const Port& operand : operands) {
    const std::string text = inputs.substr(start, inputs.find(',', start) - start);
    start += text.size() + 1;
    const std::int64_t ellipsis_axes =
        std::min(rank_of(operand) - std::ssize(expanded(text, 0)), max_ellipsis_axes);
    const std::string labels = expanded(text, ellipsis_axes);
    check(std::ssize(labels) == rank_of(operand), "'{}' does not fit {}", text, operand.info());
    terms.push_back(without_repeats({operand, labels}));
    output_ellipsis_axes = std::max(output_ellipsis_axes, ellipsis_axes);
  }
  const std::string output =
      expanded(arrow == std::string::npos ? implicit_output(inputs) : equation.substr(arrow + 2),
               output_ellipsis_axes);
  Term result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.labels;
    result = multiply_terms(summed_down_to(result, needed + terms[i].labels),
                            summed_down_to(terms[i], needed + result.labels), needed);
  }
  return arranged(summed_down_to(result, output), output);
}

}  // namespace

Port einsum(std::string_view equation, const Ports& operands) {
  check(equation.size() <= 1024, "an equation of {} characters is too long", equation.size());
  return with_context([&] { return message("equation '{}'", equation); },
                      [&] { return contract(filter_labels(std::string(equation), " ", false), operands); });
}

}  // namespace ocellus
