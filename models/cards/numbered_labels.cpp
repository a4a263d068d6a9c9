#include "models/cards/numbered_labels.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view digits = "0123456789";
/// The most digits in a class number. It bounds memory, as every lower number gets a label too.
constexpr std::size_t max_digits = 5;

struct NumberedLine {
  const Yaml* line;
  std::size_t number;
  /// Empty if the line has only the number.
  std::string_view name;
  /// True if the separator, such as a tab or a colon, shows that the number is not part of the label.
  bool is_set_apart;
};

bool starts_with_digit(std::string_view text) { return text.find_first_of(digits) == 0; }

/// Splits "7 truck", "7: truck" and the like, but not "3d", "0.5 l" or "18-25".
std::optional<NumberedLine> split_number(const Yaml& line) {
  const std::string_view text = trimmed(line.scalar);
  const std::size_t length = std::min(text.find_first_not_of(digits), text.size());
  if (length == 0 || length > max_digits) return std::nullopt;
  const std::string_view rest = text.substr(length);
  std::string_view name = trimmed(rest);
  // Punctuation that follows a space and precedes none is part of the name, as in "12 -".
  const bool is_in_name = name.size() < rest.size() && name.find_first_of(" \t") != 1;
  if (name.find_first_of(":,;=|.)-") == 0 && !is_in_name) name = trimmed(name.substr(1));
  const std::string_view separator = rest.substr(0, rest.size() - name.size());
  const bool continues_number = (separator == "." || separator == "-") && starts_with_digit(name);
  if (continues_number || (separator.empty() && !name.empty())) return std::nullopt;
  return NumberedLine{&line, std::stoul(std::string(text.substr(0, length))), name,
                      separator != " " && separator != "-"};
}

/// True for one unit on every line, as in "1 star" and "2 stars".
bool has_one_name(const std::vector<NumberedLine>& lines) {
  std::set<std::string_view> names;
  for (const NumberedLine& line : lines)
    names.insert(line.name.substr(0, line.name.find_last_not_of('s') + 1));
  return lines.size() > 1 && names.size() == 1;
}

/// Tells class numbers from amounts and ranges. `lines` is sorted by number.
bool are_class_numbers(const std::vector<NumberedLine>& lines) {
  const bool set_apart = std::ranges::all_of(lines, &NumberedLine::is_set_apart);
  if (!set_apart && has_one_name(lines)) return false;
  const std::size_t first = lines.front().number;
  const std::size_t last = lines.back().number;
  if (first == 0 && last + 1 == lines.size()) return true;
  const auto is_range = [](const NumberedLine& line) {
    return starts_with_digit(line.name.substr(line.name.starts_with("to ") ? 3 : 0));
  };
  if (2 * std::ranges::count_if(lines, is_range) >= std::ssize(lines)) return false;
  // Class 0 is often the background, which has no line.
  const bool repeats = std::ranges::adjacent_find(lines, {}, &NumberedLine::number) != lines.end();
  return set_apart || first == 0 || (first == 1 && !repeats && last < 2 * lines.size() && lines.size() > 1);
}

Yaml list_by_number(const std::vector<NumberedLine>& lines, Yaml list) {
  for (const NumberedLine& line : lines) {
    if (line.number < list.items.size()) {
      line.line->fail(
          message("class {} has two lines; if the numbers are part of the labels, list them in a "
                  ".yaml file",
                  line.number));
    }
    for (std::size_t number = list.items.size(); number <= line.number; ++number)
      list.items.push_back(
          {.kind = Yaml::Kind::scalar, .scalar = std::to_string(number), .source = list.source});
    list.items.back().scalar = line.name;
  }
  return list;
}

}  // namespace

std::optional<Yaml> labels_of_numbered_lines(const Yaml& lines) {
  std::vector<NumberedLine> numbered;
  std::vector<const Yaml*> unnumbered;
  std::size_t bare_numbers = 0;
  for (const Yaml& line : lines.items) {
    const std::optional<NumberedLine> parts = split_number(line);
    if (parts && !parts->name.empty()) {
      numbered.push_back(*parts);
    } else if (parts) {
      ++bare_numbers;
    } else if (!trimmed(line.scalar).empty()) {
      unnumbered.push_back(&line);
    }
  }
  std::ranges::sort(numbered, {}, [](const NumberedLine& line) { return std::pair(line.number, line.line); });
  if (numbered.size() <= unnumbered.size() + bare_numbers || !are_class_numbers(numbered))
    return std::nullopt;
  if (!unnumbered.empty()) {
    if (numbered.front().number != 0) return std::nullopt;
    unnumbered.front()->fail_expecting("a class number before the label, as on the other lines");
  }
  return list_by_number(numbered, {.kind = Yaml::Kind::list, .source = lines.source});
}

}  // namespace ocellus
