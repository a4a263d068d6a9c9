// One libFuzzer program for all the readers. tools/fuzz runs it, with these in the environment:
//   OCELLUS_FUZZ_TARGET  the reader to fuzz
//   OCELLUS_FUZZ_SEEDS   the folder that seeds.py wrote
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
    Target{"metadata", fuzz_metadata, mutate_words}, Target{"hub", fuzz_hub_config, mutate_words},
};

std::string required_env(const char* name) {
  const char* value = std::getenv(name);
  check(value != nullptr, "{} is not set: use tools/fuzz", name);
  return value;
}

const Target& target() {
  static const auto* const found =
      std::ranges::find(targets, required_env("OCELLUS_FUZZ_TARGET"), &Target::name);
  check(found != targets.end(), "there is no such target");
  return *found;
}

const Vocabulary& vocabulary() {
  static const Vocabulary words(fs::path(required_env("OCELLUS_FUZZ_SEEDS")) /
                                message("{}.words", target().name));
  return words;
}

struct WorkFolder {
  WorkFolder() {
    fs::copy(fs::path(required_env("OCELLUS_FUZZ_SEEDS")) / "files", path, fs::copy_options::recursive);
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / message("ocellus-fuzz-{}", getpid());
};

std::string text_of(const std::uint8_t* data, std::size_t size) { return {data, data + size}; }

std::size_t copy_to_buffer(const std::string& result, std::uint8_t* data, std::size_t max_size) {
  const std::string_view kept = std::string_view(result).substr(0, max_size);
  std::ranges::copy(kept, data);
  return kept.size();
}

bool is_in_target = false;

}  // namespace

const fs::path& folder() {
  static const WorkFolder work_folder;
  return work_folder.path;
}

fs::path write_file(const fs::path& name, std::string_view contents) {
  // Remove the file first: truncating and rewriting it would flush it to the disk each time.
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
  } catch (const ocellus::Error&) {  // NOLINT(bugprone-empty-catch): rejecting the input is correct.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  Mutation mutation(vocabulary(), seed);
  const auto mutate = mutation.one_in(8) ? mutate_bytes : target().mutate;
  return copy_to_buffer(mutate(text_of(data, size), mutation), data, max_size);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                      const std::uint8_t* second, std::size_t second_size, std::uint8_t* data,
                                      std::size_t max_size, unsigned seed) {
  Mutation mutation(vocabulary(), seed);
  const std::string_view name = target().name;
  const auto cross = name == "onnx" ? cross_onnx : name == "ir" ? cross_ir : cross_lines;
  return copy_to_buffer(cross(text_of(first, first_size), text_of(second, second_size), mutation), data,
                        max_size);
}

const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }
const char* __asan_default_options() {
  return "quarantine_size_mb=32:malloc_context_size=6:detect_stack_use_after_return=0";
}

void* __interceptor_calloc(std::size_t count, std::size_t size);

/// A few bytes can describe a valid model with gigabytes of tensors. Tensors are allocated with calloc, so
/// this override makes those over 1 MiB fail as out of memory.
void* calloc(std::size_t count, std::size_t size) noexcept {  // NOLINT(readability-inconsistent-*)
  return is_in_target && size == 1 && count > (1U << 20U) ? nullptr : __interceptor_calloc(count, size);
}

/// No reader should open a socket, so an attempt is reported as a crash.
int socket(int /*domain*/, int /*type*/, int /*protocol*/) noexcept { std::abort(); }
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
