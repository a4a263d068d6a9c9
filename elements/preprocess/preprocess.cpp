// ocelluspreprocess: the first element of ocelluspreprocess ! ocellusinfer ! ocellusdecode.
#include "elements/base/sync_element.hpp"
#include "elements/inference/contracts.hpp"
#include "elements/inference/sampler.hpp"
#include "elements/inference/tensor_traits.hpp"

namespace ocellus {
namespace {

class Preprocess : public SyncElement {
 public:
  static constexpr ElementInfo info{"preprocess", "Preprocessor",
                                    "Creates a model's input tensors from frames, tiles or objects",
                                    Media::mapped_video};

  struct Settings : ModelSettings, InputSettings, RegionSettings {};
  struct Setup {
    Sampling sampling;
    std::shared_ptr<const LoadedModel> model;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.include<ModelSettings>();
    table.include<InputSettings>();
    add_inference_region(table);
    table.include<RegionSettings>();
    add_tiles(table);
  }

  static Setup prepare(const Settings& settings) {
    Setup setup{Sampling(settings), load_model({.model = settings, .input = &settings})};
    setup.sampling.expect_objects_to_limit();
    setup.model->image.get();  // Throws unless the model takes images.
    return setup;
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    declare_sampling(contract, settings, *setup.model);
    contract.gives[ResultKind::input_tensors].names = {setup.model->name};
    contract.gives.waiting_inputs = {input_traits(*setup.model, settings)};
  }

  Preprocess(Setup setup, GstElement* element)
      : model_(setup.model), sampler_(std::move(setup.sampling), setup.model, element) {}

  void update(Setup setup) {
    model_ = setup.model;
    sampler_.update(std::move(setup.sampling), setup.model);
  }

  void process(const Frame& frame) override {
    for (const Crop& crop : sampler_.crops_for(frame, [] { return false; })) {
      const Tensor input = pool_.make(ElementType::f32, crop.plan.shape);
      crop.write(frame.buffer, *frame.video, input);
      frame.edit_results().tensors.push_back({.model = model_->name,
                                              .region_id = crop.region_id,
                                              .placement = crop.plan.placement,
                                              .width = crop.plan.format.width,
                                              .height = crop.plan.format.height,
                                              .inputs = {{model_->input_name, input}}});
    }
  }

 private:
  std::shared_ptr<const LoadedModel> model_;
  Sampler sampler_;
  serving::TensorPool pool_;
};

}  // namespace

ElementClass preprocess_element() { return describe_element<Preprocess>(); }

}  // namespace ocellus
