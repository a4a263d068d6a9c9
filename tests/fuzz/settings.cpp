// The fuzz targets for text: pipeline files, model cards, model-proc files, model metadata, and the JSON
// files of transformers and timm.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <sstream>

#include "models/resolve.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/config/config.hpp"
#include "runtime/graph/evaluate.hpp"
#include "tests/fuzz/targets.hpp"

namespace ocellus::fuzz {
namespace {

/// These files may name any path, but the fuzzer must not touch anything outside its own folder.
bool may_leave_folder(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string_view::npos; ++at) {
    if (text.substr(at).starts_with("//") && at > 0 && text[at - 1] == ':') {
      ++at;
    } else if (at == 0 || std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0) {
      return true;
    }
  }
  return text.find("..") != std::string_view::npos || text.find("file://") != std::string_view::npos;
}

/// Resolves the model's settings, and runs the decoder on outputs of the shapes that the model would give.
void resolve_and_decode(const ModelRequest& request) {
  const ResolvedModel resolved = resolve_model(request);
  const Decoder& decoder = resolved.decoder.get();
  decoder.labels();
  std::vector<TensorInfo> inputs;
  for (const Port& input : resolved.model.inputs()) inputs.push_back(input.info());
  Sample sample;
  if (!resolved.takes_audio) {
    const ImageInput::Plan plan = resolved.image.get().plan({3, 5, 40, 24});
    inputs.front().shape = plan.shape;
    sample = {.placement = plan.placement, .width = plan.format.width, .height = plan.format.height};
  }
  std::vector<Tensor> outputs;
  for (const TensorInfo& output : infer_outputs(resolved.model, inputs))
    outputs.push_back(sample_tensor(output.type, output.shape.to_shape()));
  sample.outputs = outputs;
  decoder.decode(sample, {});
}

/// Splits the input into the model that its first line names and the remaining text.
std::pair<std::filesystem::path, std::string> model_and_text(std::string_view input) {
  const std::string_view name = input.substr(0, input.find('\n'));
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos || name.starts_with("input"))
    throw Error("that is not one of the models");
  return {folder() / name, std::string(input.substr(std::min(name.size() + 1, input.size())))};
}

}  // namespace

void fuzz_pipeline(std::string_view input) {
  if (may_leave_folder(input)) return;
  const pipeline::Config config = pipeline::load_config(write_file("input.yaml", input));
  for (const pipeline::Source& source : config.sources) pipeline::launch_command(source);
}

void fuzz_card(std::string_view input) {
  if (!may_leave_folder(input)) resolve_and_decode({.model = write_file("input.yaml", input)});
}

void fuzz_model_proc(std::string_view input) {
  if (may_leave_folder(input)) return;
  const auto [model, text] = model_and_text(input);
  resolve_and_decode({.model = model, .model_proc = write_file("input.json", text)});
}

// For an IR model, the text becomes metadata.yaml. An ONNX model gets a metadata entry for each line of the
// form `key: value`.
void fuzz_metadata(std::string_view input) {
  const auto [model, text] = model_and_text(input);
  if (model.extension() == ".xml") {
    write_file("metadata.yaml", text);
    return resolve_and_decode({.model = model});
  }
  if (model.extension() != ".onnx") return;
  onnx::ModelProto metadata;
  std::istringstream lines(text);
  for (std::string key, value; std::getline(lines, key, ':') && std::getline(lines >> std::ws, value);) {
    onnx::StringStringEntryProto& entry = *metadata.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  // Protobuf merges concatenated messages, so appending adds the metadata to the model.
  resolve_and_decode({.model = write_file("input.onnx", contents_of(model) + metadata.SerializeAsString())});
}

// The text has the files beside the model, with a line of dashes between them. An empty one is left out.
void fuzz_hub_config(std::string_view input) {
  constexpr std::string_view separator = "\n---\n";
  const auto [model, text] = model_and_text(input);
  if (model.extension() != ".onnx") return;
  std::string_view rest = text;
  for (const char* name : {"config.json", "preprocessor_config.json", "processor_config.json"}) {
    const std::string_view contents = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(contents.size() + separator.size(), rest.size()));
    const std::filesystem::path file = write_file(name, contents);
    if (contents.empty()) remove(file);
  }
  resolve_and_decode({.model = model});
}

}  // namespace ocellus::fuzz
