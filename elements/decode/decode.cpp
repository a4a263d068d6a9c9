// ocellusdecode: the last element of ocelluspreprocess ! ocellusinfer ! ocellusdecode.
#include <utility>

#include "elements/base/sync_element.hpp"
#include "elements/inference/contracts.hpp"
#include "elements/inference/decoding.hpp"
#include "elements/inference/tensor_traits.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Decode : public SyncElement {
 public:
  static constexpr ElementInfo info{"decode", "Output decoder",
                                    "Decodes the output tensors attached to frames into results", Media::any};

  struct Settings : ModelSettings, DecoderSettings {};
  struct Setup {
    /// Keeps the model in the cache, so that other streams need not load it again.
    std::shared_ptr<const LoadedModel> model;
    Decoding decoding;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.include<ModelSettings>();
    table.include<DecoderSettings>();
    add_iou_threshold(table);
    add_attribute_name(table);
  }

  static Setup prepare(const Settings& settings) {
    const auto model = load_model({.model = settings, .decoder = &settings});
    return {model, Decoding(*model, settings)};
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    contract.needs.push_back({ResultKind::output_tensors});
    contract.takes_outputs = output_traits(*setup.model, settings);
    declare_decoding(contract, settings, *setup.model);
  }

  explicit Decode(Setup setup) : setup_(std::move(setup)) {}
  void update(Setup setup) { setup_ = std::move(setup); }

  void process(const Frame& frame) override {
    if (frame.results().tensors.empty()) return;
    FrameResults& results = frame.edit_results();
    std::vector<RegionResult> region_results;
    for (const RegionTensors& region : std::exchange(results.tensors, {})) {
      check(!region.outputs.empty(),
            "{} has not run on the tensors made for it; put ocellusinfer before this", region.model);
      std::vector<Tensor> outputs;
      for (const NamedTensor& output : region.outputs) outputs.push_back(output.tensor);
      region_results.push_back(
          setup_.decoding.decode(region.region_id, {outputs, region.placement, region.width, region.height}));
    }
    attach_results(std::move(region_results), results);
  }

 private:
  Setup setup_;
};

}  // namespace

ElementClass decode_element() { return describe_element<Decode>(); }

}  // namespace ocellus
