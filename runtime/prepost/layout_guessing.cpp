#include "runtime/prepost/layout_guessing.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view reversal_rule = "only inputs of rank 4 with 3 channels can have them reversed";

Layout given_layout(const Port& input, const UserLayouts& layouts) {
  if (!input.layout().empty()) return input.layout();
  const UserLayout user = user_layout_of(input, layouts);
  return user.target.empty() ? user.source : user.target;
}

bool is_reversible(const Port& input, const Layout& layout, const UserLayouts& layouts) {
  const PartialShape shape = input.shape();
  // The shape is in the model's axis order, which may differ from the target layout.
  const Layout source = user_layout_of(input, layouts).source;
  const Layout& order = input.layout().empty() && !source.empty() ? source : layout;
  if (!shape.has_rank() || shape.rank() != 4 || !layout.has('C') || !order.fits(4)) return false;
  const std::optional<std::size_t> axis = order.axis('C', 4);
  return axis && shape[*axis].compatible(3);
}

void append(std::string& list, const Port& input) {
  list += message("{}'{}' {}", list.empty() ? "" : ", ", input.any_name(), input.shape());
}

}  // namespace

UserLayout user_layout_of(const Port& input, const UserLayouts& layouts) {
  const auto found =
      std::ranges::find_if(layouts, [&](const auto& entry) { return input.has_name(entry.first); });
  return found == layouts.end() ? UserLayout{} : found->second;
}

Layout guess_channels(const PartialShape& shape) {
  if (!shape.has_rank() || std::ranges::count(shape.dimensions(), Dimension(3)) != 1) return {};
  std::string letters;
  for (const Dimension size : shape.dimensions()) letters += size == 3 ? 'C' : '?';
  return {letters};
}

ReversibleInputs find_reversible_inputs(const Model& model, const UserLayouts& layouts) {
  ReversibleInputs found;
  std::string suitable;
  std::string unsuitable;
  for (const Port& input : model.inputs()) {
    Layout layout = given_layout(input, layouts);
    if (layout.empty()) layout = guess_channels(input.shape());
    const bool reversible = is_reversible(input, layout, layouts);
    if (reversible) found.inputs.push_back({input.any_name(), input.shape(), layout});
    append(reversible ? suitable : unsuitable, input);
  }
  const std::size_t count = model.parameters().size();
  check(!found.inputs.empty(), "none of the model's {} inputs is suitable: {}. The inputs are {}", count,
        reversal_rule, unsuitable);
  if (found.inputs.size() < count) {
    found.warning =
        message("{} of the model's {} inputs are suitable: {}. Reversed: {}. Left as they are: {}",
                found.inputs.size(), count, reversal_rule, suitable, unsuitable);
  }
  return found;
}

Layout guess_layout_for_values(const Port& input, const UserLayouts& layouts, const std::vector<float>& mean,
                               const std::vector<float>& scale) {
  check(mean.size() <= 1 || scale.size() <= 1 || mean.size() == scale.size(),
        "input '{}' has {} mean values, but {} scale values", input.any_name(), mean.size(), scale.size());
  const std::size_t count = std::max(mean.size(), scale.size());
  if (count <= 1 || !given_layout(input, layouts).empty()) return {};
  Layout guess = count == 3 ? guess_channels(input.shape()) : Layout();
  check(!guess.empty(), "cannot tell which axis of input '{}' {} the {} values are for: give its layout",
        input.any_name(), input.shape(), count);
  return guess;
}

}  // namespace ocellus
