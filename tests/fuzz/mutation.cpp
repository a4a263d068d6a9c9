#include "tests/fuzz/mutation.hpp"

#include <array>
#include <bit>
#include <cfloat>
#include <fstream>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace ocellus::fuzz {
namespace {

std::string random_value(Mutation& mutation, int depth) {
  const int kind = mutation.below(depth < 3 ? 8 : 6);
  if (kind < 2) return std::to_string(mutation.integer());
  if (kind == 2) return std::to_string(mutation.real());
  if (kind < 6) return mutation.word("word");
  std::string items;
  for (int left = mutation.below(5); left > 0; --left) {
    if (kind == 7) items += mutation.word("word") + ": ";
    items += random_value(mutation, depth + 1) + (left > 1 ? ", " : "");
  }
  return kind == 7 ? "{" + items + "}" : "[" + items + "]";
}

/// The start and the length of a random part of the text between two of the `separators`.
std::pair<std::size_t, std::size_t> random_part(const std::string& text, const char* separators,
                                                Mutation& mutation) {
  const std::size_t at = mutation.below(text.size());
  const std::size_t start = text.find_last_of(separators, at) + 1;
  return {start, std::min(text.find_first_of(separators, start), text.size()) - start};
}

}  // namespace

Vocabulary::Vocabulary(const std::filesystem::path& file) {
  std::ifstream lines(file);
  for (std::string role, word; std::getline(lines, role, '\t') && std::getline(lines, word);)
    words[role].push_back(word);
}

std::int64_t Mutation::integer(std::int64_t usual) {
  constexpr std::array edges{4, 5, 6, 7, 8, 12, 15, 16, 24, 29, 30, 31, 32, 33, 40, 62, 63};
  const int kind = below(8);
  if (kind < 5) return below(kind < 3 ? 5 : 14) - (kind == 0 ? 3 : 0);
  const std::uint64_t centre = kind == 5 ? usual : std::uint64_t{1} << pick(edges);
  const std::uint64_t value = centre + below(3U) - 1;
  return static_cast<std::int64_t>(one_in(5) ? -value : value);
}

float Mutation::real() {
  constexpr std::array edges{0.0F, -0.0F, 1e-7F, FLT_MIN, 1e9F, -1e9F, FLT_MAX, HUGE_VALF, -HUGE_VALF, NAN};
  return one_in(3) ? pick(edges) : static_cast<float>(integer()) / static_cast<float>(1 + below(4));
}

std::string Mutation::word(const std::string& role) {
  const auto found = vocabulary_.words.find(role);
  return found == vocabulary_.words.end() ? "" : pick(found->second);
}

std::string Mutation::elements(std::size_t count, std::size_t size, bool are_floats) {
  std::string bytes;
  const bool use_small_values = one_in(2);
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t bits = use_small_values ? below(4) : integer();
    if (are_floats && size == 4)
      bits = std::bit_cast<std::uint32_t>(use_small_values ? static_cast<float>(bits) : real());
    if (are_floats && size == 8) bits = std::bit_cast<std::uint64_t>(double{real()});
    bytes.append(std::bit_cast<std::array<char, 8>>(bits).data(), size);
  }
  return bytes;
}

std::string mutate_bytes(std::string input, Mutation& /*mutation*/) {
  const std::size_t size = input.size();
  input.resize(size + 64);
  input.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(input.data()), size, input.size()));
  return input;
}

std::string mutate_words(std::string input, Mutation& mutation) {
  const auto [start, length] = random_part(input, mutation.one_in(4) ? ":\n" : " \n,:[]{}()\"'", mutation);
  const std::string old = input.substr(start, length);
  const bool is_number = !old.empty() && old.find_first_not_of("-.0123456789") == std::string::npos;
  switch (mutation.below(10)) {
    case 0:
    case 1: return mutate_bytes(input, mutation);
    case 2: return input.erase(start, length + 1);
    case 3: return input.insert(start, old + ", ");
    case 4: return input.insert(input.rfind('{', start) + 1, mutation.word("entry") + ", ");
    default: break;
  }
  if (is_number && !mutation.one_in(4))
    return input.replace(start, length, std::to_string(mutation.integer()));
  return input.replace(start, length, (old.starts_with(' ') ? " " : "") + random_value(mutation, 0));
}

std::string cross_lines(const std::string& first, const std::string& second, Mutation& mutation) {
  const char* separators = mutation.one_in(2) ? "\n" : ",{}\n";
  const auto [from, count] = random_part(second, separators, mutation);
  const auto [start, length] = random_part(first, separators, mutation);
  if (mutation.one_in(2)) return std::string(first).replace(start, length, second, from, count);
  return std::string(first).insert(start, second.substr(from, count) + separators[0]);
}

}  // namespace ocellus::fuzz
