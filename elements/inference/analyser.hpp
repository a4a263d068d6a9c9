// The base class of ocellusdetect and ocellusclassify.
#pragma once

#include "elements/base/succession.hpp"
#include "elements/inference/decoding.hpp"
#include "elements/inference/model_element.hpp"
#include "elements/inference/object_filter.hpp"
#include "elements/inference/sampler.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Preprocessing, inference and decoding in one element. A worker writes each input directly into the batch
/// and decodes the outputs in place, so no tensor is allocated or copied.
class Analyser : public ModelElement {
 public:
  struct Settings : ModelSettings,
                    InputSettings,
                    ServingSettings,
                    DecoderSettings,
                    RegionSettings,
                    FilterSettings {};
  struct Setup {
    Setup(const Settings& settings, void (*validate)(const LoadedModel& model));

    Sampling sampling;
    ObjectFilter filter;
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
    table.add(
        "incremental", &Derived::incremental,
        "For a fixed camera: compute only the parts of the frame that have changed. Results are very close "
        "to those without it, but not equal");
    table.template include<InputSettings>();
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup);

  Analyser(Setup setup, GstElement* element);
  ~Analyser() override;
  void update(Setup setup);

  Needs needs() const final { return needs_at_interval(sampler_.sampling().settings.inference_interval); }
  Finish begin(const Frame& frame, const Arrival& arrival) final;

 private:
  class DescriptionCache;
  struct Memory;

  /// Advances `seconds_`, and on the first frame takes over the model's state from before a reload.
  void follow_time(const Frame& frame);

  GstElement* element_;
  Log log_;
  Sampler sampler_;
  ObjectFilter filter_;
  Succession succession_;
  FrameInterval interval_;
  /// The latest frame's time, counted from the first.
  double seconds_ = 0;
  std::shared_ptr<const Decoding> decoding_;
  /// Null unless the model classifies objects. Only Finish callbacks access the cache itself.
  std::shared_ptr<DescriptionCache> cache_;
};

}  // namespace ocellus
