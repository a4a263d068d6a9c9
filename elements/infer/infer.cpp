// ocellusinfer: the middle element of ocelluspreprocess ! ocellusinfer ! ocellusdecode.
#include "elements/base/contract.hpp"
#include "elements/inference/model_element.hpp"
#include "elements/inference/tensor_traits.hpp"
#include "elements/meta/redactions.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "runtime/core/check.hpp"
#include "runtime/serving/tensor_pool.hpp"

namespace ocellus {
namespace {

using Outputs = std::vector<Tensor>;

class TensorJob : public FrameJob {
 public:
  TensorJob(const Tensor& input, serving::TensorPool pool, std::shared_ptr<Outputs> outputs,
            std::shared_ptr<serving::State> state, std::shared_ptr<FrameTicket> ticket)
      : FrameJob(input.shape(), std::move(state), std::move(ticket)),
        input_(input),
        pool_(std::move(pool)),
        outputs_(std::move(outputs)) {}

  void write_input(const Tensor& input) const override { input.copy_from(input_); }

 private:
  void read_outputs(std::span<const Tensor> outputs) override {
    for (const Tensor& output : outputs) {
      outputs_->push_back(output ? pool_.make(output.type(), output.shape()) : Tensor());
      if (output) outputs_->back().copy_from(output);
    }
  }

  Tensor input_;
  serving::TensorPool pool_;
  std::shared_ptr<Outputs> outputs_;
};

bool needs_inference(const RegionTensors& region) { return region.outputs.empty(); }

class Infer : public ModelElement {
 public:
  static constexpr ElementInfo info{"infer", "Inference",
                                    "Runs a model on the input tensors attached to frames", Media::any};

  struct Settings : ModelSettings, ServingSettings {};

  static void properties(PropertyTable<Settings>& table) {
    table.include<ModelSettings>();
    table.include<ServingSettings>();
  }

  static std::shared_ptr<const LoadedModel> prepare(const Settings& settings) {
    return load_model({.model = settings, .serving = &settings});
  }

  static void declare(Contract& contract, const Settings& /*settings*/,
                      const std::shared_ptr<const LoadedModel>& model) {
    contract.needs.push_back({ResultKind::input_tensors});
    contract.gives[ResultKind::output_tensors].names = {model->name};
    contract.takes_inputs = input_traits(*model);
    contract.gives.waiting_outputs = {output_traits(*model)};
  }

  Infer(std::shared_ptr<const LoadedModel> model, GstElement* element)
      : ModelElement(std::move(model)),
        missing_preprocess_(
            element, "no frame has had an input tensor yet; is there an ocelluspreprocess before this?") {}

  Finish begin(const Frame& frame, const Arrival& arrival) override {
    expire_states(frame);
    const auto waiting =
        static_cast<std::size_t>(std::ranges::count_if(frame.results().tensors, needs_inference));
    if (frame.results().analysed) missing_preprocess_.note(waiting > 0);
    if (waiting == 0) return nullptr;
    if (skip_if_overloaded(arrival)) {
      drop_inputs(frame);
      return nullptr;
    }
    const auto outputs = std::make_shared<std::vector<Outputs>>(waiting);
    Jobs jobs = make_jobs(frame.results(), outputs, arrival);
    arrival.ticket->count_states(state_count());
    return submit(std::move(jobs),
                  [outputs, name = model().name, names = model().output_names](FrameResults& results) {
                    auto next = outputs->begin();
                    for (RegionTensors& region : results.tensors) {
                      if (!needs_inference(region)) continue;
                      region.model = name;
                      for (std::size_t i = 0; i < names.size(); ++i)
                        region.outputs.push_back({names[i], next->at(i)});
                      ++next;
                    }
                  });
  }

 private:
  void drop_inputs(const Frame& frame) const {
    FrameResults& results = frame.edit_results();
    const bool on_objects = std::ranges::find_if(results.tensors, needs_inference)->region_id != 0;
    if (analyses_whole_frame(model(), on_objects)) {
      results.analysed = false;
      edit_redactions(frame.buffer).is_overloaded = true;
    }
    std::erase_if(results.tensors, needs_inference);
  }

  Jobs make_jobs(const FrameResults& results, const std::shared_ptr<std::vector<Outputs>>& outputs,
                 const Arrival& arrival) {
    Jobs jobs;
    std::map<int, int> tiles;
    for (const RegionTensors& region : results.tensors) {
      if (!needs_inference(region)) continue;
      check(region.inputs.size() == 1 && region.inputs[0].tensor,
            "{} takes one input tensor, but a region has {}", model().name, region.inputs.size());
      const Object* const object = results.find(region.region_id);
      const StateKey key{object != nullptr ? object->track_id : 0, tiles[region.region_id]++};
      // An untracked object gets no state: its track id of 0 would select the state of the whole stream.
      auto state = region.region_id == 0 || key.track_id != 0 ? state_of(key) : nullptr;
      jobs.push_back(std::make_unique<TensorJob>(region.inputs[0].tensor, pool_,
                                                 std::shared_ptr<Outputs>(outputs, &(*outputs)[jobs.size()]),
                                                 std::move(state), arrival.ticket));
    }
    return jobs;
  }

  MissingUpstreamWarning missing_preprocess_;
  serving::TensorPool pool_;
};

}  // namespace

ElementClass infer_element() { return describe_element<Infer>(); }

}  // namespace ocellus
