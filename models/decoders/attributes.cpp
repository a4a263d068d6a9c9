// Decoders whose input is a single vector: classification and regression.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/cards/labels.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class VectorDecoder : public Decoder {
 public:
  Labels labels() const override {
    Labels named = classes_.labels();
    std::erase(named, "");
    return named;
  }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const final {
    const Array vector = output_.read(sample);
    const std::span<const float> values = vector.values();
    // Infinite or NaN values give no attributes.
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return {};
    return {.description = {.attributes = attributes(values, thresholds)}};
  }

 protected:
  explicit VectorDecoder(DecoderSetup& setup)
      : output_(setup.output({-1})),
        classes_(labels_for(setup, output_)),
        base_attribute_(setup.attribute(output_)) {
    output_.expect_at_least(0, 1);
  }

  virtual std::vector<Attribute> attributes(std::span<const float> values,
                                            const Thresholds& thresholds) const = 0;

  Output& output() { return output_; }
  const ClassNames& classes() const { return classes_; }
  void expect_a_value_for_each_label() { output_.expect({classes_.count()}, classes_.reason()); }
  const Attribute& base_attribute() const { return base_attribute_; }
  Attribute class_attribute(std::size_t id, float confidence) const {
    Attribute attribute = base_attribute_;
    attribute.label = classes_[id];
    attribute.label_id = static_cast<int>(id);
    attribute.confidence = confidence;
    return attribute;
  }

 private:
  /// Either label of a multi-label pair may be empty, so that nothing is reported on that side.
  static ClassNames labels_for(const DecoderSetup& setup, const Output& values) {
    const Yaml* list = setup.type() == "multi-label" ? setup.settings().find("labels") : nullptr;
    if (list == nullptr || values.size(0) * 2 != std::ssize(list->items)) return setup.class_names();
    return {optional_names(*list), list->where()};
  }

  Output output_;
  ClassNames classes_;
  Attribute base_attribute_;
};

/// The indices of the `count` highest scores, highest first.
std::vector<std::size_t> ranked(std::span<const float> scores, std::size_t count) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(count, order.size()));
  std::partial_sort(order.begin(), end, order.end(), [&](std::size_t a, std::size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  order.erase(end, order.end());
  return order;
}

class Classification final : public VectorDecoder {
 public:
  explicit Classification(DecoderSetup& setup)
      : VectorDecoder(setup),
        top_k_(static_cast<std::size_t>(setup.settings().integer("top-k", 1, 1, 100'000))),
        threshold_(setup.settings().fraction("threshold", 0)) {
    Settings& settings = setup.settings();
    // The probabilities of many classes no longer sum to 1 once they are quantised.
    if (output().producer() == "Softmax") settings.offer("activation", "none", "the model's last Softmax");
    activation_ =
        static_cast<Activation>(settings.get("activation", "auto").choice({"auto", "softmax", "none"}));
    const int extras = settings.has("extra-values") ? settings.integer("extra-values", 0, 0, 100'000) : 0;
    extra_values_ = static_cast<std::size_t>(extras);
    output().expect({classes().count() + extras}, classes().reason());
    if (const Yaml* list = settings.find("thresholds")) {
      thresholds_ = numbers_of(*list);
      output().expect({std::ssize(thresholds_) + extras}, message("for the thresholds of {}", list->where()));
    }
    // With one class, the top class is always the same. Such a model needs multi-label or regression.
    output().expect_at_least(0, 2 + extras);
  }

 private:
  enum class Activation : std::uint8_t { automatic, softmax, none };

  std::vector<Attribute> attributes(std::span<const float> values,
                                    const Thresholds& thresholds) const override {
    values = values.first(values.size() - extra_values_);
    const bool raw =
        activation_ == Activation::automatic ? !is_distribution(values) : activation_ == Activation::softmax;
    const std::vector<float> scores = raw ? softmax(values) : std::vector(values.begin(), values.end());
    std::vector<Attribute> found;
    for (const std::size_t id : ranked(scores, top_k_)) {
      // A class's own threshold is a floor, which the common one may raise.
      const float threshold =
          std::max(thresholds.confidence.value_or(threshold_), thresholds_.empty() ? 0 : thresholds_[id]);
      if (threshold == 0 || scores[id] > threshold) found.push_back(class_attribute(id, scores[id]));
    }
    return found;
  }

  Activation activation_ = Activation::automatic;
  std::size_t top_k_;
  float threshold_;
  /// A threshold for each class, or none.
  std::vector<float> thresholds_;
  /// The number of values after the classes' scores, which another task of the model gives.
  std::size_t extra_values_ = 0;
};

/// Thresholds each class's score independently. If there are two labels per score, a low score gives the
/// second label.
class MultiLabel final : public VectorDecoder {
 public:
  explicit MultiLabel(DecoderSetup& setup)
      : VectorDecoder(setup),
        logits_(setup.gives_logits(output())),
        paired_(!classes().empty() && output().size(0) * 2 == classes().count()),
        threshold_(setup.settings().fraction("threshold", 0.5F)) {
    output().expect({paired_ ? output().size(0) : classes().count()}, classes().reason());
  }

 private:
  std::vector<Attribute> attributes(std::span<const float> values,
                                    const Thresholds& thresholds) const override {
    std::vector<Attribute> found;
    for (const std::size_t id : ranked(values, values.size())) {
      const float score = logits_ ? sigmoid(values[id]) : values[id];
      if (score > thresholds.confidence.value_or(threshold_)) {
        found.push_back(class_attribute(paired_ ? 2 * id : id, score));
      } else if (paired_) {
        found.push_back(class_attribute(2 * id + 1, 1 - score));
      }
    }
    std::erase_if(found, [](const Attribute& attribute) { return attribute.label.empty(); });
    return found;
  }

  bool logits_;
  /// True if each score has two labels: the first for a high score, the second for a low one.
  bool paired_;
  float threshold_;
};

/// Outputs one numeric attribute per value. The labels, if there are any, are the attributes' names.
class Regression final : public VectorDecoder {
 public:
  explicit Regression(DecoderSetup& setup)
      : VectorDecoder(setup),
        scale_(static_cast<float>(setup.settings().get("scale", "1").number())),
        decimals_(setup.settings().integer("decimals", 2, 0, 9)) {
    expect_a_value_for_each_label();
  }

  Labels labels() const override { return {}; }

 private:
  std::vector<Attribute> attributes(std::span<const float> values,
                                    const Thresholds& /*thresholds*/) const override {
    std::vector<Attribute> found(values.size(), base_attribute());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!classes().empty()) found[i].name = classes()[i];
      found[i].value = values[i] * scale_;
      found[i].label = fmt::format("{:.{}f}", values[i] * scale_, decimals_);
    }
    return found;
  }

  float scale_;
  int decimals_;
};

}  // namespace

DecoderPtr make_classification_decoder(DecoderSetup& setup) {
  return std::make_unique<Classification>(setup);
}
DecoderPtr make_multi_label_decoder(DecoderSetup& setup) { return std::make_unique<MultiLabel>(setup); }
DecoderPtr make_regression_decoder(DecoderSetup& setup) { return std::make_unique<Regression>(setup); }

}  // namespace ocellus
