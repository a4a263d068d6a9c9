// Structure-aware mutations: they keep most of an input valid, so that it gets past the parser.
#pragma once

#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace ocellus::fuzz {

/// The words found in the seeds, grouped by role (such as an attribute's name). Each line of the file is a
/// role, a tab and a word.
struct Vocabulary {
  explicit Vocabulary(const std::filesystem::path& file);

  std::map<std::string, std::vector<std::string>> words;
};

/// The source of random choices for one mutation.
class Mutation {
 public:
  Mutation(const Vocabulary& vocabulary, unsigned seed) : vocabulary_(vocabulary), random_(seed) {}

  /// A random number below `count`, or 0 if `count` is 0.
  template <class T>
  T below(T count) {
    return count == 0 ? 0 : static_cast<T>(random_() % static_cast<std::size_t>(count));
  }
  bool one_in(int count) { return below(count) == 0; }
  /// A random item. `items` must not be empty.
  auto pick(const auto& items) { return *(std::begin(items) + below(std::ssize(items))); }

  /// A random integer: usually small, and otherwise near `usual` or near an overflow boundary.
  std::int64_t integer(std::int64_t usual = 0);
  float real();
  /// A random word of that role, or an empty string if the role has none.
  std::string word(const std::string& role);
  /// The bytes of `count` random elements of `size` bytes each.
  std::string elements(std::size_t count, std::size_t size, bool are_floats);

 private:
  const Vocabulary& vocabulary_;
  std::minstd_rand random_;
};

/// Applies libFuzzer's own mutations, which use the dictionary.
std::string mutate_bytes(std::string input, Mutation& mutation);
/// Replaces, repeats or removes a word, a number or what follows a key.
std::string mutate_words(std::string input, Mutation& mutation);
std::string mutate_onnx(std::string input, Mutation& mutation);
std::string mutate_ir(std::string input, Mutation& mutation);

/// Crossovers: these insert a part of `second` into `first`.
std::string cross_lines(const std::string& first, const std::string& second, Mutation& mutation);
std::string cross_onnx(const std::string& first, const std::string& second, Mutation& mutation);
std::string cross_ir(const std::string& first, const std::string& second, Mutation& mutation);

}  // namespace ocellus::fuzz
