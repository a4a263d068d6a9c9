#include "runtime/formats/ir/attributes.hpp"

#include <cctype>
#include <charconv>

#include "runtime/core/check.hpp"

namespace ocellus::ir {
namespace {

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

template <class T>
T number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  check(error == std::errc{} && end == text.data() + text.size(), "expected {}, found '{}'",
        std::is_integral_v<T> ? "a 64-bit integer" : "a number", text);
  return value;
}

struct Parser {
  std::string_view text;

  void operator()(bool* value) const {
    *value = text == "1" || equal_ignoring_case(text, "true");
    check(*value || text == "0" || equal_ignoring_case(text, "false"), "expected true or false, found '{}'",
          text);
  }
  void operator()(std::int64_t* value) const { *value = number<std::int64_t>(text); }
  void operator()(float* value) const { *value = Tensor::scalar(number<double>(text)).item<float>(); }
  void operator()(std::string* value) const { *value = text; }
  void operator()(ElementType* value) const { *value = parse_element_type(text); }
  template <class T>
  void operator()(std::vector<T>* values) const {
    values->clear();
    for (const std::string& item : split_list(text)) Parser{item}(&values->emplace_back());
  }
  void operator()(PartialShape* shape) const {
    const std::string_view inner = trimmed(text, "[] ");
    std::vector<Dimension> sizes;
    for (const std::string& size : split_list(inner)) {
      // A range such as 1..10 is read as a dynamic dimension.
      const bool dynamic = size == "?" || size.find("..") != std::string::npos;
      sizes.emplace_back(dynamic ? -1 : number<std::int64_t>(size));
    }
    *shape = inner == "..." ? PartialShape::dynamic() : sizes;
  }
  void operator()(const void* /*tensor_or_body*/) const { fail("it cannot be an attribute"); }
};

struct Printer {
  template <class T>
  std::string operator()(const std::vector<T>* values) const {
    std::string text;
    for (const T& value : *values) text += message("{}{}", text.empty() ? "" : ",", value);
    return text;
  }
  std::string operator()(const PartialShape* shape) const {
    return shape->has_rank() ? (*this)(&shape->dimensions()) : "...";
  }
  std::string operator()(const Body* /*body*/) const { fail("a body cannot be an attribute"); }
  std::string operator()(const auto* value) const { return message("{}", *value); }
};

}  // namespace

Attributes Attributes::of(const Op& op) {
  Attributes attributes;
  op.edited(Fields([&](std::string_view name, Fields::Pointer field) { attributes.write(name, field); }));
  return attributes;
}

std::size_t Attributes::choice(std::string_view key, std::span<const std::string_view> choices,
                               std::string_view fallback) const {
  const std::string text = get(key, std::string(fallback));
  std::string known;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (choices[i].empty()) continue;
    if (equal_ignoring_case(text, choices[i])) return i;
    known += message("{}{}", known.empty() ? "" : ", ", choices[i]);
  }
  unsupported("attribute '{}' is '{}', not one of {}", key, text, known);
}

Op Attributes::fill(const Op& op) const {
  return op.edited(Fields([&](std::string_view name, Fields::Pointer field) { read(name, field); }));
}

void Attributes::expect(std::string_view key) const { check(has(key), "attribute '{}' is missing", key); }

void Attributes::read(std::string_view key, Fields::Pointer field) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) return;
  with_context([&] { return message("attribute '{}'", key); },
               [&] { std::visit(Parser{trimmed(found->second)}, field); });
}

void Attributes::write(std::string_view key, Fields::Pointer field) {
  texts_[std::string(key)] = std::visit(Printer{}, field);
}

std::vector<std::string> split_list(std::string_view text) {
  if (trimmed(text).empty()) return {};
  std::vector<std::string> items(1);
  for (const char letter : text) {
    if (letter != ',') {
      items.back() += letter;
    } else if (items.back().ends_with('\\')) {
      items.back().back() = ',';
    } else {
      items.emplace_back();
    }
  }
  for (std::string& item : items) item = std::string(trimmed(item));
  return items;
}

std::string precision_name(ElementType type) {
  if (type == ElementType::boolean) return "BOOL";
  std::string name(to_string(type));
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return name.front() == 'F' ? name.insert(1, "P") : name;
}

}  // namespace ocellus::ir
