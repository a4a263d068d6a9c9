// The option `--input NAME=FILE` of `infer` and `bench`.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::command {

/// Returns the file of each input, or "" for one that is not given. NAME= may be left out for the only input,
/// or for `unnamed`.
std::vector<std::string> input_files(const std::vector<std::string>& arguments, const Ports& ports,
                                     std::optional<std::size_t> unnamed = {});
/// Reads a .npy file, and converts it to the input's type. Throws if its shape does not fit.
Tensor read_input(const std::string& file, const Port& port);

}  // namespace ocellus::command
