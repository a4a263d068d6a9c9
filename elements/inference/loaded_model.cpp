#include "elements/inference/loaded_model.hpp"

#include "elements/support/logging.hpp"
#include "runtime/core/file_versions.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

ModelRequest request_for(const ModelOptions& options) {
  const InputSettings input = options.input != nullptr ? *options.input : InputSettings();
  const DecoderSettings decoding = options.decoder != nullptr ? *options.decoder : DecoderSettings();
  ModelRequest request{options.model.model, options.model.model_proc, decoding.labels_file};
  const auto set = [&](const std::string& key, const std::string& value) {
    if (!value.empty()) request.overrides[key] = value;
  };
  set("input.color", input.color);
  set("input.resize", input.resize);
  set("input.align", input.align);
  set("input.pad", input.pad);
  set("input.mean", input.mean);
  set("input.scale", input.scale);
  set("input.layout", input.layout);
  if (input.width > 0) set("input.width", std::to_string(input.width));
  if (input.height > 0) set("input.height", std::to_string(input.height));
  if (input.margin) set("input.margin", message("{}", *input.margin));

  const Yaml& decoder = decoding.decoder;
  if (decoder.is_list()) decoder.fail_expecting("a type or a map");
  if (decoder.is_scalar()) set("decoder.type", to_string(decoder));
  for (std::size_t i = 0; i < decoder.keys.size(); ++i) {
    set("decoder." + decoder.keys[i].text(), to_string(decoder.items[i]));
  }
  if (const std::string& name = decoding.attribute_name; !name.empty()) {
    set("decoder.name", to_string(Yaml{.kind = Yaml::Kind::scalar, .scalar = name}));
  }
  return request;
}

std::string key_for(const ModelRequest& request, const ServingSettings* serving) {
  // A relative path names another file once the application has changed its working folder.
  FileVersions files;
  std::string key;
  for (const std::string& file : {request.model, request.model_proc.string(), request.labels_file.string()}) {
    files.add(file);
    key += file + "\n";
  }
  key += files.text();
  for (const auto& [name, value] : request.overrides) key += message("{}={}\n", name, value);
  if (serving != nullptr)
    key += message("{} {} {} {} {} {}", serving->device, serving->batch_size, serving->batch_timeout,
                   serving->incremental, static_cast<int>(serving->precision),
                   to_string(serving->device_options));
  return key;
}

DeviceOptions read_device_options(const Yaml& map) {
  DeviceOptions options;
  if (map.is_null()) return options;
  if (!map.is_map()) map.fail_expecting("{name: value}");
  for (std::size_t i = 0; i < map.keys.size(); ++i) options[map.keys[i].text()] = map.items[i].text();
  return options;
}

/// Compiles the model for its device, and returns the object that batches and runs its inferences.
std::shared_ptr<serving::Server> serve(const ResolvedModel& resolved, const ServingSettings& settings) {
  std::vector<serving::Feedback> feedback;
  for (const StatePair& pair : resolved.state) feedback.push_back({pair.input, pair.output, pair.batch_axis});
  const auto log_batch = [name = resolved.name](const serving::BatchReport& batch) {
    if (batch.is_largest)
      Log::serving().debug("{}: first batch of {}, in {:.1f} ms", name, batch.size, batch.took.count());
    Log::serving().log("{}: batch of {} in {:.1f} ms", name, batch.size, batch.took.count());
  };
  const gint64 start = g_get_monotonic_time();
  serving::ServingOptions options{settings.device, settings.batch_size,
                                  std::chrono::milliseconds(settings.batch_timeout), log_batch};
  if (settings.incremental) options.incremental = resolved.image.get().typical_format();
  options.precision = settings.precision;
  options.device_options = read_device_options(settings.device_options);
  auto server = serving::Server::shared(resolved.identity, resolved.model, feedback, options);
  Log::serving().info("{}: ready on {} after {} ms", resolved.name, settings.device,
                      (g_get_monotonic_time() - start) / 1000);
  return server;
}

/// The cache key does not cover weights, or the files that a card refers to, so each entry records every file
/// that it was read from, to be checked on a cache hit.
struct CachedModel : LoadedModel {
  FileVersions files;
};

std::shared_ptr<CachedModel> read_model(const ModelRequest& request, const ModelOptions& options) {
  Log::serving().info("loading {}", request.model);
  const FileRecorder recorder;
  const ResolvedModel resolved = resolve_model(request);
  for (const SettingOrigin& setting : resolved.settings)
    Log::serving().debug("{}: {} is {} (from {})", resolved.name, setting.key, setting.value, setting.origin);
  std::error_code ignored;
  const LoadedModel parts{.name = resolved.name,
                          .file = canonical(resolved.file, ignored),
                          .input_name = resolved.model.input(0).any_name(),
                          .has_state = !resolved.state.empty() || !resolved.model.sinks().empty(),
                          .image = resolved.image,
                          .audio = resolved.audio,
                          .decoder = resolved.decoder,
                          .settings = resolved.settings,
                          .has_registered_decoder = resolved.has_registered_decoder};
  auto model = std::make_shared<CachedModel>(CachedModel{parts, recorder.files()});
  for (const Port& output : resolved.model.outputs()) model->output_names.push_back(output.any_name());
  if (options.validate != nullptr) options.validate(*model);
  if (options.serving != nullptr) {
    model->server =
        with_context([&] { return request.model; }, [&] { return serve(resolved, *options.serving); });
  }
  return model;
}

}  // namespace

bool analyses_whole_frame(const LoadedModel& model, bool on_objects) {
  return !on_objects || (model.decoder && model.decoder.get().finds_objects());
}

std::shared_ptr<const LoadedModel> load_model(const ModelOptions& options) {
  const ModelRequest request = request_for(options);
  const auto find = [&](const std::string& key) {
    return find_or_make<CachedModel>(
        key, [&] { return with_error_kind(ErrorKind::model, [&] { return read_model(request, options); }); });
  };
  std::string key = key_for(request, options.serving);
  std::shared_ptr<CachedModel> model = find(key);
  // A newer entry may have files that the older one lacks, as when a card names another model.
  for (FileVersions now; (now = model->files.current()) != model->files;) model = find(key += now.text());
  FileRecorder::note(model->files);
  if (options.validate != nullptr) with_error_kind(ErrorKind::model, [&] { options.validate(*model); });
  return model;
}

}  // namespace ocellus
