#include <utility>

#include "elements/base/sync_element.hpp"
#include "elements/inference/decoding.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Decode : public SyncElement {
 public:
  static constexpr ElementInfo info{"decode", "Output decoder",
                                    "Turns the output tensors that frames carry into results", Media::any};

  struct Settings : ModelSettings, DecoderSettings {};
  struct Setup {
    /// Held so that other streams find it loaded.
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

  explicit Decode(Setup setup) : setup_(std::move(setup)) {}
  void update(Setup setup) { setup_ = std::move(setup); }

  void process(const Frame& frame) override {
    if (frame.results().tensors.empty()) return;
    FrameResults& results = frame.edit_results();
    std::vector<Finding> findings;
    for (const RegionTensors& region : std::exchange(results.tensors, {})) {
      check(!region.outputs.empty(),
            "{} has not run on the tensors made for it; put ocellusinfer before this", region.model);
      std::vector<Tensor> outputs;
      for (const NamedTensor& output : region.outputs) outputs.push_back(output.tensor);
      findings.push_back(
          setup_.decoding.decode(region.region_id, {outputs, region.placement, region.width, region.height}));
    }
    attach(std::move(findings), results);
  }

 private:
  Setup setup_;
};

}  // namespace

ElementClass decode_element() { return describe_element<Decode>(); }

}  // namespace ocellus
