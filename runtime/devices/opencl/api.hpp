// Wraps OpenCL's C API: RAII handles for its objects, and exceptions for its status codes.
#pragma once

#include <memory>
#include <string>

#include "ocellus/opencl.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus::opencl {

void expect_success(cl_int status, std::string_view call);

/// A forked child shares the driver's files with its parent, whose objects it must not release.
template <auto Release>
struct Releaser {
  void operator()(auto* object) const {
    if (!are_threads_lost()) Release(object);
  }
};

template <class Object, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Releaser<Release>>;

using OwnedMemory = Owned<cl_mem, clReleaseMemObject>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;

/// Calls one of the clCreate functions, whose last argument takes the status.
template <class Create, class... Arguments>
auto create(std::string_view call, Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* const object = function(arguments..., &status);
  expect_success(status, call);
  return object;
}

/// Calls one of the clGet...Info functions for a list.
template <class T, class Get, class... Arguments>
std::vector<T> list_from(Get get, Arguments... arguments) {
  std::size_t bytes = 0;
  expect_success(get(arguments..., 0, nullptr, &bytes), "a query");
  std::vector<T> list(bytes / sizeof(T));
  if (bytes > 0) expect_success(get(arguments..., bytes, list.data(), nullptr), "a query");
  return list;
}

template <class T>
T device_info(cl_device_id device, cl_device_info what) {
  return list_from<T>(clGetDeviceInfo, device, what).at(0);
}

std::string text_of(std::vector<char> characters);
std::string device_text(cl_device_id device, cl_device_info what);
bool has_extension(cl_device_id device, std::string_view name);

}  // namespace ocellus::opencl
