#include "runtime/prepost/flow.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {

Port& Flow::tensor() {
  check(!is_yuv(), "the image is still {}: convert its colour first", colors.format);
  return planes.front();
}

std::size_t Flow::axis(char name) {
  const std::optional<std::size_t> found = layout.axis(name, tensor().shape().rank());
  if (!found) fail("it needs a layout that names axis {}, but the tensor is {}", name, *this);
  return *found;
}

void Flow::run(const Steps& steps, std::string_view stage, std::string& summary) {
  const auto apply = [&](const Steps& list, std::string_view title) {
    if (!list.steps_.empty()) summary += message("  {} steps ({}):\n", title, list.steps_.size());
    for (const Steps::Step& step : list.steps_) {
      with_context([&] { return step.text; }, [&] { step.apply(*this); });
      summary += message("    {} -> {}\n", step.text, *this);
    }
  };
  apply(steps, stage);
  Steps implicit;
  if (tensor().type() != target.type.value_or(tensor().type())) implicit.convert_element_type(target.type);
  if (!layout.empty() && !target.layout.empty() && layout != target.layout)
    implicit.convert_layout(target.layout);
  apply(implicit, message("implicit {}", stage));
}

std::string to_string(const Flow& flow) {
  std::string text;
  for (const Port& plane : flow.planes) text += message("{}{}", text.empty() ? "" : ", ", plane.info());
  if (!flow.layout.empty()) text += message(" {}", flow.layout);
  if (flow.colors.format != ColorFormat::unknown) text += message(" {}", flow.colors.format);
  return text;
}

Shape axis_sources(const Layout& from, std::size_t rank, const Layout& to) {
  std::string unmatched = from.letters(rank);
  const std::string wanted = to.has('.') ? to.letters(rank) : to_string(to);
  Shape sources(wanted.size(), -1);
  const auto match = [&](const auto& fits) {
    for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
      for (std::size_t source = 0; source < rank && sources[axis] < 0; ++source) {
        if (unmatched[source] == 0 || !fits(unmatched[source], wanted[axis])) continue;
        sources[axis] = static_cast<std::int64_t>(source);
        unmatched[source] = 0;
      }
    }
  };
  match([](char have, char want) { return have == want && have != '?'; });
  // Match the remaining axes in order, wherever either layout leaves the axis unnamed.
  match([](char have, char want) { return have == '?' || want == '?'; });
  return sources;
}

}  // namespace ocellus
