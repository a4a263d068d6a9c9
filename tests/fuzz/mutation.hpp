// Changes to an input that keep most of its structure, and so get past the parser.
#pragma once

#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace ocellus::fuzz {

/// The words that the seeds have in each role, from lines of a role, a tab and a word.
struct Vocabulary {
  explicit Vocabulary(const std::filesystem::path& file);

  std::map<std::string, std::vector<std::string>> words;
};

/// The random choices of one change.
class Mutation {
 public:
  Mutation(const Vocabulary& vocabulary, unsigned seed) : vocabulary_(vocabulary), random_(seed) {}

  /// 0 if `count` is.
  template <class T>
  T below(T count) {
    return count == 0 ? 0 : static_cast<T>(random_() % static_cast<std::size_t>(count));
  }
  bool one_in(int count) { return below(count) == 0; }
  /// `items` may not be empty.
  auto pick(const auto& items) { return *(std::begin(items) + below(std::ssize(items))); }

  /// Mostly small, and otherwise near `usual` or near where something overflows.
  std::int64_t integer(std::int64_t usual = 0);
  float real();
  /// Empty if the role has none.
  std::string word(const std::string& role);
  /// `count` elements of `size` bytes.
  std::string elements(std::size_t count, std::size_t size, bool are_floats);

 private:
  const Vocabulary& vocabulary_;
  std::minstd_rand random_;
};

/// libFuzzer's own changes, which draw on the dictionary.
std::string mutate_bytes(std::string input, Mutation& mutation);
/// Replaces, repeats or removes a word, a number or what follows a key.
std::string mutate_words(std::string input, Mutation& mutation);
std::string mutate_onnx(std::string input, Mutation& mutation);
std::string mutate_ir(std::string input, Mutation& mutation);

/// These put a part of `second` into `first`.
std::string cross_lines(const std::string& first, const std::string& second, Mutation& mutation);
std::string cross_onnx(const std::string& first, const std::string& second, Mutation& mutation);
std::string cross_ir(const std::string& first, const std::string& second, Mutation& mutation);

}  // namespace ocellus::fuzz
