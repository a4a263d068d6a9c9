#include "pipeline/config/model_step.hpp"

#include "elements/base/plugin_loader.hpp"

namespace ocellus::pipeline {
namespace {

struct ReadingSettings : ModelSettings, InputSettings, DecoderSettings {};

}  // namespace

ModelStep read_model_step(const std::map<std::string, Yaml>& settings,
                          const std::function<void(const std::string& model)>& prepare_model) {
  PropertyTable<ReadingSettings> table;
  table.include<ModelSettings>();
  table.include<InputSettings>();
  table.include<DecoderSettings>();
  PropertyValues values;
  for (const Property& row : table.rows) {
    if (settings.contains(row.name)) values[row.name] = row.read(settings.at(row.name), {});
  }
  ReadingSettings reading;
  store_properties(table.rows, values, &reading);
  if (prepare_model) prepare_model(reading.model);
  start_gstreamer();
  const auto model = load_model({.model = reading, .input = &reading, .decoder = &reading});
  if (model->audio) return {"audio", model};
  model->image.get();  // Throws unless the model takes images.
  return {model->decoder.get().finds_objects() ? "detect" : "classify", model};
}

}  // namespace ocellus::pipeline
