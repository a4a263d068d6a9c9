#include "tools/command/input_arguments.hpp"

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/npy.hpp"

namespace ocellus::command {
namespace {

/// Parses NAME=FILE into an input index and a path. The name and the path may both contain '='.
std::pair<std::size_t, std::string> parse_input(const std::string& argument, const Ports& ports,
                                                std::optional<std::size_t> unnamed) {
  const std::size_t first = argument.find('=');
  if (first == std::string::npos && unnamed) return {*unnamed, argument};
  check(first != std::string::npos, "--input: expected NAME=FILE.npy, found '{}'", argument);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    names.push_back(ports[i].any_name());
    for (std::size_t at = first; at != std::string::npos; at = argument.find('=', at + 1)) {
      const std::string name = argument.substr(0, at);
      if (ports[i].has_name(name) || name == names.back()) return {i, argument.substr(at + 1)};
    }
  }
  const std::string name = argument.substr(0, first);
  fail("--input: the model has no input '{}': {}", name, suggestion(name, names));
}

}  // namespace

std::vector<std::string> input_files(const std::vector<std::string>& arguments, const Ports& ports,
                                     std::optional<std::size_t> unnamed) {
  if (ports.size() == 1) unnamed = 0;
  std::vector<std::string> files(ports.size());
  for (const std::string& argument : arguments) {
    const auto [index, file] = parse_input(argument, ports, unnamed);
    check(!file.empty(), "--input: expected a file, found '{}'", argument);
    check(files[index].empty(), "--input: '{}' is given twice", ports[index].any_name());
    files[index] = file;
  }
  return files;
}

Tensor read_input(const std::string& file, const Port& port) {
  Tensor tensor = read_npy(file).as(port.type());
  check(port.shape().compatible(tensor.shape()), "{}: expected the shape {} for input '{}', found {}", file,
        port.shape(), port.any_name(), tensor.shape());
  return tensor;
}

}  // namespace ocellus::command
