#include "runtime/devices/opencl/program_cache.hpp"

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "runtime/core/cache_folder.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/stable_hash.hpp"

namespace ocellus::opencl {
namespace {

namespace fs = std::filesystem;

std::string fingerprint(std::string_view bytes) {
  StableHash hash;
  hash.add(bytes.data(), bytes.size());
  return message("{:016x}", hash.value());
}

fs::path cache_file(cl_device_id device, const std::string& source, const std::string& options) {
  auto* const platform = device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::string key = message("{}\n{}\n{}\n{}\n{}\n{}",
                                  text_of(list_from<char>(clGetPlatformInfo, platform, CL_PLATFORM_VERSION)),
                                  device_text(device, CL_DEVICE_NAME), device_text(device, CL_DEVICE_VERSION),
                                  device_text(device, CL_DRIVER_VERSION), options, source);
  return user_cache_folder() / "opencl" / fingerprint(key);
}

/// A cache file holds the binary's hash, a line break, and the binary. The hash is checked because drivers
/// crash on a corrupt binary.
OwnedProgram load_binary(const fs::path& file, cl_context context, cl_device_id device,
                         const std::string& options) {
  std::ifstream in(file, std::ios::binary);
  std::string expected;
  std::ostringstream rest;
  if (!std::getline(in, expected) || !(rest << in.rdbuf()) || fingerprint(rest.view()) != expected)
    return nullptr;
  const std::size_t size = rest.view().size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(rest.view().data());
  OwnedProgram program(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr));
  if (program && clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
    program.reset();
  return program;
}

/// The program has a binary slot for each device of its context, but was built for only one of them.
std::string binary_of(cl_program program) {
  std::string binary;
  std::vector<char*> targets;
  for (const std::size_t size : list_from<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)) {
    const bool wanted = size > 0 && binary.empty();
    if (wanted) binary.resize(size);
    targets.push_back(wanted ? binary.data() : nullptr);
  }
  const cl_int status =
      clGetProgramInfo(program, CL_PROGRAM_BINARIES, targets.size() * sizeof(char*), targets.data(), nullptr);
  return status == CL_SUCCESS ? binary : std::string();
}

/// Writes a temporary file and renames it, so that another process never sees a partial file.
void save_binary(const fs::path& file, const std::string& binary) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const fs::path draft = message("{}.{}", file.string(), std::random_device()());
  if (std::ofstream(draft, std::ios::binary) << fingerprint(binary) << '\n' << binary << std::flush)
    fs::rename(draft, file, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

OwnedProgram build_program(cl_context context, cl_device_id device, const std::string& source,
                           const std::string& options) {
  const fs::path file = cache_file(device, source, options);
  if (OwnedProgram cached = load_binary(file, context, device, options)) return cached;

  const char* text = source.c_str();
  OwnedProgram program(
      create("clCreateProgramWithSource", clCreateProgramWithSource, context, 1, &text, nullptr));
  if (const cl_int status = clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr)) {
    fail("OpenCL: {} could not compile the kernels (status {}):\n{}", device_text(device, CL_DEVICE_NAME),
         status,
         text_of(list_from<char>(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG)));
  }
  save_binary(file, binary_of(program.get()));
  return program;
}

}  // namespace ocellus::opencl
