// One libFuzzer program for all the readers. tools/fuzz runs it, with these in the environment:
//   OCELLUS_FUZZ_TARGET  the reader
//   OCELLUS_FUZZ_SEEDS   what seeds.py wrote
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "runtime/core/check.hpp"
#include "tests/fuzz/mutation.hpp"
#include "tests/fuzz/targets.hpp"

namespace ocellus::fuzz {
namespace {

namespace fs = std::filesystem;

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::string (*mutate)(std::string input, Mutation& mutation);
};

constexpr std::array targets{
    Target{"onnx", fuzz_onnx, mutate_onnx},          Target{"ir", fuzz_ir, mutate_ir},
    Target{"npy", fuzz_npy, mutate_words},           Target{"yaml", fuzz_pipeline, mutate_words},
    Target{"card", fuzz_card, mutate_words},         Target{"model-proc", fuzz_model_proc, mutate_words},
    Target{"metadata", fuzz_metadata, mutate_words},
};

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  check(value != nullptr, "{} is not set: use tools/fuzz", name);
  return value;
}

const Target& target() {
  static const auto* const found = std::ranges::find(targets, setting("OCELLUS_FUZZ_TARGET"), &Target::name);
  check(found != targets.end(), "there is no such target");
  return *found;
}

const Vocabulary& vocabulary() {
  static const Vocabulary words(fs::path(setting("OCELLUS_FUZZ_SEEDS")) / message("{}.words", target().name));
  return words;
}

struct Workplace {
  Workplace() {
    fs::copy(fs::path(setting("OCELLUS_FUZZ_SEEDS")) / "files", path, fs::copy_options::recursive);
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / message("ocellus-fuzz-{}", getpid());
};

std::string text_of(const std::uint8_t* data, std::size_t size) { return {data, data + size}; }

std::size_t hand_over(const std::string& result, std::uint8_t* data, std::size_t most) {
  const std::string_view kept = std::string_view(result).substr(0, most);
  std::ranges::copy(kept, data);
  return kept.size();
}

bool is_in_target = false;

}  // namespace

const fs::path& folder() {
  static const Workplace workplace;
  return workplace.path;
}

fs::path write_file(const fs::path& name, std::string_view contents) {
  // A file that is emptied and written again would be sent to the disk at once.
  fs::remove(folder() / name);
  std::ofstream(folder() / name, std::ios::binary) << contents;
  return folder() / name;
}

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

}  // namespace ocellus::fuzz

using namespace ocellus::fuzz;

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the names are the sanitizers'.
extern "C" {

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto run = target().run;
  folder();
  is_in_target = true;
  try {
    run(text_of(data, size));
  } catch (const ocellus::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Mutation mutation(vocabulary(), seed);
  const auto mutate = mutation.one_in(8) ? mutate_bytes : target().mutate;
  return hand_over(mutate(text_of(data, size), mutation), data, most);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                      const std::uint8_t* second, std::size_t second_size, std::uint8_t* data,
                                      std::size_t most, unsigned seed) {
  Mutation mutation(vocabulary(), seed);
  const std::string_view name = target().name;
  const auto cross = name == "onnx" ? cross_onnx : name == "ir" ? cross_ir : cross_lines;
  return hand_over(cross(text_of(first, first_size), text_of(second, second_size), mutation), data, most);
}

const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }
const char* __asan_default_options() {
  return "quarantine_size_mb=32:malloc_context_size=6:detect_stack_use_after_return=0";
}

void* __interceptor_calloc(std::size_t count, std::size_t size);

/// A few bytes can describe a valid model with gigabytes of tensors. Tensors come from calloc, so here those
/// over 1 MiB run out of memory.
void* calloc(std::size_t count, std::size_t size) noexcept {  // NOLINT(readability-inconsistent-*)
  return is_in_target && size == 1 && count > (1U << 20U) ? nullptr : __interceptor_calloc(count, size);
}

/// No reader has a reason to open one.
int socket(int /*domain*/, int /*type*/, int /*protocol*/) noexcept { std::abort(); }
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
