#include "models/resolve.hpp"

#include <algorithm>

#include "models/cards/card_template.hpp"
#include "models/cards/input.hpp"
#include "models/cards/model_folder.hpp"
#include "models/cards/sources.hpp"
#include "models/cards/stored_settings.hpp"
#include "models/decoders/decoders.hpp"
#include "models/decoders/graph_resize.hpp"
#include "models/self_contained.hpp"
#include "models/zoo/motion.hpp"
#include "models/zoo/open_card.hpp"
#include "models/zoo/zoo.hpp"
#include "ocellus/runtime/core.hpp"
#include "runtime/core/cache_folder.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/file_versions.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus {
namespace {

/// Returns the path of a card's model file, or an empty path for a built-in model.
std::filesystem::path model_file(const Card& card, const std::string& asked_for) {
  const std::string& name = card.contents.at("model").text();
  if (name == "builtin:motion") return {};
  const std::optional<Download> download = card.download();
  if (!download) return file_named_by_card(card.folder, name);
  const std::optional<std::filesystem::path> file = locate(*download);
  if (!file) {
    fail_as(
        ErrorKind::not_found,
        "{}: {} is neither in a folder of OCELLUS_MODEL_PATH nor in {}; fetch it with 'ocellus models pull "
        "{}'",
        asked_for, name, user_cache_folder().string(), asked_for);
  }
  return *file;
}

/// Returns the zoo card whose file name and hash match `file`, so that a zoo model also works by its path.
std::optional<Card> zoo_card_of(const std::filesystem::path& file) {
  for (const ZooEntry& entry : zoo_entries()) {
    if (entry.download && is_download(file, *entry.download)) return open_card(entry.name);
  }
  return std::nullopt;
}

std::vector<StatePair> read_state_pairs(const Card& card, const Model& model,
                                        std::vector<SettingOrigin>& origins) {
  std::vector<StatePair> state;
  const Yaml* pairs = card.contents.find("state");
  if (pairs == nullptr || pairs->is_null()) return state;
  for (const Yaml& pair : pairs->list()) {
    pair.expect_keys({"input", "output", "batch-axis"});
    const Port input = model.input(port_index(model.inputs(), pair.at("input"), "input"));
    const Port output = model.output(port_index(model.outputs(), pair.at("output"), "output"));
    if (input.type() != output.type() || !input.shape().compatible(output.shape())) {
      pair.fail(message("the output {} cannot feed the input {}", output.info(), input.info()));
    }
    const Yaml* axis = pair.find("batch-axis");
    if (axis != nullptr &&
        (axis->integer() < 0 || axis->integer() >= std::ssize(smallest_shape(input.shape())))) {
      axis->fail_expecting(message("an axis of {}", input.shape()));
    }
    if (std::ranges::count(state, input.any_name(), &StatePair::input) > 0)
      pair.fail("this input is fed twice");
    state.push_back({input.any_name(), output.any_name(), axis == nullptr ? 0 : axis->integer()});
    origins.push_back({"state", to_string(pair), pair.where()});
  }
  return state;
}

/// Calls `make`. If it throws an Error, the message is stored in the result, prefixed with the model's name.
template <class T, class Make>
Resolved<T> try_resolve(const std::string& model, const Make& make) {
  try {
    return {make()};
  } catch (const Error& error) {
    const std::string problem = error.what();
    return {nullptr, problem.starts_with(model + ":") ? problem : model + ": " + problem};
  }
}

/// Merges the settings from every source, and fills in a ResolvedModel from them.
class Resolver {
 public:
  Resolver(const ModelRequest& request, const std::optional<Card>& card, ResolvedModel& resolved)
      : request_(request),
        resolved_(resolved),
        has_zoo_card_(card && card->folder.empty()),
        overrides_(settings_from_request(request)) {
    settings_.input = overrides_.input;
    settings_.constants = overrides_.constants;
    if (card) {
      settings_.merge(settings_from_card(*card));
      resolved_.state = read_state_pairs(*card, resolved_.model, resolved_.settings);
    }
    if (!request.model_proc.empty())
      settings_.merge(settings_from_model_proc(request.model_proc, resolved_.model));
  }

  void resolve() {
    const std::string& name = request_.model;
    const auto data = try_resolve<Port>(name, [&] {
      return std::make_shared<Port>(data_input(resolved_.model, settings_, resolved_.state));
    });
    // An input with fewer than three axes cannot be an image. `rate` is an audio model's sample rate.
    const bool flat = data && data.get().shape().has_rank() && data.get().shape().rank() < 3;
    resolved_.takes_audio = settings_.input.has("rate") || flat;
    if (data && !resolved_.takes_audio) offer_settings_from_port(data.get(), settings_.input);
    // Metadata that cannot be read matters only if the user's own settings are not enough.
    const auto metadata = try_resolve<SettingsLayer>(name, [&] {
      return std::make_shared<SettingsLayer>(settings_from_metadata(resolved_.model, resolved_.file));
    });
    SettingsLayer inferred = metadata ? metadata.get() : SettingsLayer();
    const HubSettings hub = add_settings_from_hub(inferred);
    // What the outputs suggest must not stand in for what the metadata may have said.
    if (metadata) inferred.merge(settings_from_outputs(resolved_.model, resolved_.file));
    with_context([&] { return name; }, [&] { take_stored_settings(resolved_.model, inferred); });
    drop_replaced_crop(settings_.input, inferred.input);
    if (resolved_.model.runtime_info().contains(builtin_preprocessing_key)) {
      for (const char* key : {"color", "mean", "scale"}) inferred.input.forget(key);
    }
    settings_.merge(inferred);
    if (!request_.model_proc.empty()) settings_.merge(plain_bgr_input("model-proc's default"));

    resolved_.image = try_resolve<ImageInput>(name, [&] { return image_input(data.get()); });
    resolved_.audio = try_resolve<AudioInput>(name, [&] { return audio_input(data.get()); });
    resolved_.decoder = try_resolve<Decoder>(name, [&] { return decoder(); });
    for (std::string* problem : {&resolved_.image.problem, &resolved_.decoder.problem}) {
      if (!metadata && !problem->empty()) *problem += "; its metadata could not be read: " + metadata.problem;
    }
    if (!resolved_.image && !hub.input_problem.empty())
      resolved_.image.problem = message("{}; {}", hub.input_problem, resolved_.image.problem);
    if (!resolved_.decoder && !hub.decoder_problem.empty())
      resolved_.decoder.problem = message("{}; {}", hub.decoder_problem, resolved_.decoder.problem);
    offer_card();
    report();
  }

  void store() {
    if (!resolved_.image) return;
    // The stored settings already allow for any preprocessing in the graph.
    resolved_.model.runtime_info().erase(builtin_preprocessing_key);
    store_settings(settings_.input, resolved_.decoder ? settings_.decoders : std::vector<Settings>(),
                   resolved_.model);
  }

 private:
  /// A model that describes itself does not share the settings files of a folder that it lies in.
  HubSettings add_settings_from_hub(SettingsLayer& inferred) const {
    if (inferred.input.has("color") || resolved_.takes_audio || resolved_.file.empty() || has_zoo_card_)
      return {};
    inferred.merge(settings_from_torchvision(resolved_.model));
    if (inferred.input.has("color")) return {};
    HubSettings hub = settings_from_hub_files(resolved_.model, resolved_.file, settings_.input);
    inferred.merge(hub.layer);
    return hub;
  }

  std::shared_ptr<ImageInput> image_input(const Port& data) {
    check(!resolved_.takes_audio, "cannot take images: its input '{}' {} is for sound", data.any_name(),
          data.info());
    auto image = std::make_shared<ImageInput>(resolve_image_input(resolved_.model, data, settings_.input));
    freeze_constant_inputs(resolved_.model, settings_.constants, resolved_.state, image->format);
    return image;
  }

  std::shared_ptr<AudioInput> audio_input(const Port& data) {
    check(!resolved_.image, "takes images, not audio");
    check(resolved_.takes_audio || !settings_.input.has("layout"),
          "takes images, not audio, unless a model card gives input.rate");
    settings_.input.require("input", {"rate"});
    auto audio = std::make_shared<AudioInput>(resolve_audio_input(resolved_.model, data, settings_.input));
    freeze_constant_inputs(resolved_.model, settings_.constants, resolved_.state, {});
    return audio;
  }

  /// Infers the output shapes for one sample of a typical size, so that a wrong decoder is reported before
  /// the first frame.
  ModelOutputs sample_outputs() const {
    const Model& model = resolved_.model;
    ModelOutputs outputs{.model = resolved_.name, .ports = model.outputs()};
    std::vector<TensorInfo> inputs;
    for (const Port& port : model.inputs()) inputs.push_back({port.type(), port.shape()});
    if (resolved_.image) {
      const ImageInput::Plan plan = resolved_.image.get().plan({0, 0, 640, 480});
      outputs.width = plan.format.width;
      outputs.height = plan.format.height;
      const Dimension batch = inputs.front().shape[0];
      inputs.front().shape = plan.shape;
      if (batch.is_static()) inputs.front().shape[0] = outputs.batch = batch.size();
    }
    for (const TensorInfo& output : infer_outputs(model, inputs)) outputs.shapes.push_back(output.shape);
    for (const StatePair& pair : resolved_.state) {
      outputs.state.push_back(static_cast<std::size_t>(model.result_index(model.output(pair.output))));
    }
    return outputs;
  }

  std::shared_ptr<const Decoder> decoder() {
    settings_.decoder();
    for (Settings& section : settings_.decoders) {
      Settings overridden = overrides_.decoder();
      overridden.offer_all(section);
      section = std::move(overridden);
      offer_settings_from_labels(resolved_.model, section);
      if (const Yaml* type = section.peek("type"))
        resolved_.has_registered_decoder |= !is_builtin_decoder(type->scalar);
    }
    return make_decoder_after_graph_resize(settings_.decoders, sample_outputs());
  }

  void offer_card() {
    std::vector<std::string> types;
    if (settings_.decoder().unsettled().contains("type")) {
      const auto outputs =
          try_resolve<ModelOutputs>("", [&] { return std::make_shared<ModelOutputs>(sample_outputs()); });
      if (outputs) types = decoder_types_that_fit(settings_.decoder(), outputs.get());
    }
    resolved_.card_to_fill_in = card_to_fill_in(resolved_.file, settings_, types);
    if (resolved_.card_to_fill_in.empty()) return;
    std::string& input = resolved_.takes_audio ? resolved_.audio.problem : resolved_.image.problem;
    for (std::string* problem : {&input, &resolved_.decoder.problem}) {
      if (!problem->empty()) *problem += "\n" + resolved_.card_to_fill_in;
    }
  }

  void report() {
    std::vector<SettingOrigin>& origins = resolved_.settings;
    settings_.input.report("input", origins);
    settings_.constants.report("constants", origins);
    for (std::size_t i = 0; i < settings_.decoders.size(); ++i) {
      settings_.decoders[i].report(settings_.decoders.size() == 1 ? "decoder" : message("decoder[{}]", i),
                                   origins);
    }
  }

  const ModelRequest& request_;
  ResolvedModel& resolved_;
  bool has_zoo_card_;
  SettingsLayer overrides_;
  SettingsLayer settings_;
};

/// Builds the identity from the versions of the graph's files, and every setting that changed the graph.
std::string identity_of(const ResolvedModel& resolved, const std::string& graph_versions) {
  std::string identity = resolved.name;
  if (!resolved.file.empty()) {
    std::error_code ignored;
    identity = message("{} {}", weakly_canonical(resolved.file, ignored).string(), graph_versions);
  }
  for (const Port& input : resolved.model.inputs())
    identity += message(" {}{}", input.any_name(), input.info());
  for (const SettingOrigin& setting : resolved.settings) {
    if (setting.key == "state" || setting.key == "input.layout" || setting.key == "input.normalize" ||
        setting.key.starts_with("constants.")) {
      identity += message(" {}={}", setting.key, setting.value);
    }
  }
  return identity;
}

ResolvedModel resolve_request(const ModelRequest& request, bool stores_settings) {
  check(!request.model.empty(),
        "no model is given: expected a zoo name, a card, a folder, an .onnx or an .xml file");
  std::optional<Card> card = open_card(request.model);
  const FolderModel found =
      model_at(card ? model_file(*card, request.model) : std::filesystem::path(request.model));
  const std::filesystem::path& file = found.file;
  const FileRecorder recorder;
  const auto read = [&] { return file.empty() ? make_motion_model() : Core::read_model(file); };
  const bool has_own_card = card && !card->folder.empty();
  ResolvedModel resolved{.name = card ? card->name : found.name,
                         .file = file,
                         .model = has_own_card
                                      ? with_context([&] { return card->contents.at("model").where(); }, read)
                                      : read()};
  const std::string graph_versions = recorder.files().text();
  if (!card && request.model_proc.empty()) card = zoo_card_of(file);
  Resolver resolver(request, card, resolved);
  resolver.resolve();
  if (stores_settings) resolver.store();
  resolved.identity = identity_of(resolved, graph_versions);
  return resolved;
}

}  // namespace

ResolvedModel resolve_model(const ModelRequest& request) { return resolve_request(request, false); }

ResolvedModel resolve_self_contained_model(const ModelRequest& request) {
  return resolve_request(request, true);
}

}  // namespace ocellus
