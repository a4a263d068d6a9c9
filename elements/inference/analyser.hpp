#pragma once

#include "elements/inference/decoding.hpp"
#include "elements/inference/model_element.hpp"
#include "elements/inference/sampler.hpp"

namespace ocellus {

/// All three stages in one element. A worker prepares each input in its place in the batch and decodes the
/// outputs where they lie, so no tensor is allocated or copied.
class Analyser : public ModelElement {
 public:
  struct Settings : ModelSettings, InputSettings, ServingSettings, DecoderSettings, RegionSettings {};
  struct Setup {
    Setup(const Settings& settings, void (*expect)(const LoadedModel& model));

    Sampling sampling;
    std::shared_ptr<const LoadedModel> model;
    std::shared_ptr<const Decoding> decoding;
  };

  template <class Derived>
  static void add_common_properties(PropertyTable<Derived>& table) {
    table.template include<ModelSettings>();
    table["model"].while_playing();
    table.template include<DecoderSettings>();
    add_inference_region(table);
    table.template include<RegionSettings>();
    table.template include<ServingSettings>();
    table.template include<InputSettings>();
  }

  Analyser(Setup setup, GstElement* element);
  void update(Setup setup);

  Needs needs() const final { return needs_at_interval(sampler_.sampling().settings.inference_interval); }
  Finish begin(const Frame& frame, const Arrival& arrival) final;

 private:
  class Memory;

  Sampler sampler_;
  std::shared_ptr<const Decoding> decoding_;
  /// Null unless the model describes objects. Only Finish functions use what it points to.
  std::shared_ptr<Memory> memory_;
};

}  // namespace ocellus
