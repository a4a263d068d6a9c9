// A decoder that is a Python function, which _decoders.py wraps.
#include "ocellus/decoder.hpp"

#include "models/results/transform.hpp"
#include "python/native/bindings.hpp"
#include "python/native/calls.hpp"
#include "python/native/user_results.hpp"

namespace ocellus::python {
namespace {

using DecoderSetting = std::variant<std::string, double, std::vector<float>>;
using DecoderSettings = std::map<std::string, DecoderSetting>;

/// Returns those that the card has. Each is read as the same kind of value as in `examples`.
DecoderSettings read_settings(const DecoderContext& context, const DecoderSettings& examples) {
  DecoderSettings settings;
  for (const auto& [key, example] : examples) {
    if (std::holds_alternative<std::string>(example)) {
      if (const auto text = context.text(key)) settings[key] = *text;
    } else if (std::holds_alternative<double>(example)) {
      if (const auto number = context.number(key)) settings[key] = *number;
    } else if (const std::vector<float> numbers = context.numbers(key); !numbers.empty()) {
      settings[key] = numbers;
    }
  }
  return settings;
}

class PythonDecoder final : public Decoder {
 public:
  struct Setup {
    /// A registration lasts as long as the process, and so does its reference to the function.
    py::handle function;
    bool finds_objects = false;
    Labels labels;
    std::vector<DecoderContext::ModelOutput> outputs;
    DecoderSettings settings;
  };

  explicit PythonDecoder(Setup setup) : setup_(std::make_shared<const Setup>(std::move(setup))) {}

  bool finds_objects() const override { return setup_->finds_objects; }
  Labels labels() const override { return setup_->labels; }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    const auto answer = std::make_shared<Answer>();
    const auto accept = [answer](const py::object& returned) {
      const py::tuple parts(returned);
      answer->decoded = {objects_from(parts[0]), description_from(parts[1])};
      answer->iou_threshold = parts[2].cast<std::optional<float>>();
    };
    // Pipelines share a decoder, so the abort of one may end only a call that seems to be stuck.
    const auto late = std::chrono::steady_clock::now() + grace_period;
    call_python({arguments_for(sample, thresholds), accept},
                [&] { return PendingAbort::exists() && std::chrono::steady_clock::now() > late; });
    return in_frame(std::move(*answer), sample.placement);
  }

 private:
  struct Answer {
    Decoded decoded;
    std::optional<float> iou_threshold;
  };

  std::function<py::tuple()> arguments_for(const Sample& sample, const Thresholds& thresholds) const {
    // These are copies, since the function may keep them.
    std::vector<NamedTensor> outputs;
    for (std::size_t i = 0; i < std::min(sample.outputs.size(), setup_->outputs.size()); ++i) {
      if (sample.outputs[i]) outputs.push_back({setup_->outputs[i].name, sample.outputs[i].clone()});
    }
    return
        [setup = setup_, outputs, width = sample.width, height = sample.height, thresholds]() -> py::tuple {
          py::list names;
          py::list arrays;
          py::list labels;
          for (const auto& [name, tensor] : outputs) {
            names.append(decode_utf8(name));
            arrays.append(py::cast(tensor).attr("__array__")());
          }
          for (const std::string& label : setup->labels) labels.append(decode_utf8(label));
          return py::make_tuple(setup->function, arrays, names, width, height, labels, setup->settings,
                                thresholds.confidence, thresholds.iou);
        };
  }

  static Decoded in_frame(Answer answer, const Placement& placement) {
    const Box region = Box::of(placement.source);
    const Transform transform = Transform::between(Box::of(placement.target), region);
    Decoded& decoded = answer.decoded;
    apply_to(transform, decoded.description);
    for (Object& object : decoded.objects) {
      apply_to(transform, object);
      if (object.rotation == 0 && !object.box.empty()) object.box = intersection(object.box, region);
    }
    if (answer.iou_threshold) suppress_overlaps(decoded.objects, *answer.iou_threshold);
    return std::move(decoded);
  }

  std::shared_ptr<const Setup> setup_;
};

void register_python_decoder(const std::string& type, const py::object& function, bool finds_objects,
                             const DecoderSettings& examples) {
  std::vector<std::string> keys;
  for (const auto& [key, example] : examples) keys.push_back(key);
  register_decoder(
      type, keys, [handle = py::handle(function), finds_objects, examples](const DecoderContext& context) {
        return std::make_unique<PythonDecoder>(PythonDecoder::Setup{
            handle, finds_objects, context.labels(), context.outputs(), read_settings(context, examples)});
      });
  function.inc_ref();
}

}  // namespace

void bind_decoder(py::module_& module) { module.def("register_decoder", register_python_decoder); }

}  // namespace ocellus::python
