// Text recognition: decoders that turn a sequence of character classes into a string.
#include "models/cards/labels.hpp"
#include "models/decoders/decoders.hpp"

namespace ocellus {
namespace {

ClassNames alphabet_of(const DecoderSetup& setup) {
  setup.settings().require("decoder", {"labels"});
  const Yaml& labels = *setup.settings().find("labels");
  return {characters(labels), labels.where()};
}

/// Greedy decoding of connectionist temporal classification (CTC): takes the top class of each step, and
/// removes repeats and blanks.
class Ctc final : public Decoder {
 public:
  explicit Ctc(DecoderSetup& setup)
      : steps_(setup.output({-1, -1})),
        base_attribute_(setup.attribute(steps_, "text")),
        threshold_(setup.settings().fraction("threshold", 0)) {
    const ClassNames alphabet = alphabet_of(setup);
    characters_ = alphabet.labels();
    const bool blank_first = setup.settings().get("blank", "first").choice({"first", "last"}) == 0;
    // PaddleOCR's models have a space after the characters of their dictionaries.
    if (blank_first && steps_.size(1) == alphabet.count() + 2) characters_.emplace_back(" ");
    characters_.emplace(blank_first ? characters_.begin() : characters_.end());
    steps_.expect({-1, std::ssize(characters_)}, alphabet.reason() + " and the blank");
  }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    const Array steps = steps_.read(sample);
    Attribute text = base_attribute_;
    float sum = 0;
    float count = 0;
    std::optional<std::size_t> previous;
    for (std::size_t i = 0; i < steps.size(0); ++i) {
      const std::size_t best = argmax_of(steps[i]);
      if (best != previous && !characters_[best].empty()) {
        text.label += characters_[best];
        sum += is_distribution(steps[i]) ? steps[i][best] : softmax(steps[i])[best];
        ++count;
      }
      previous = best;
    }
    if (count == 0 || !(sum / count > thresholds.confidence.value_or(threshold_))) return {};
    text.confidence = sum / count;
    return {.description = {.attributes = {std::move(text)}}};
  }

 private:
  Output steps_;
  Attribute base_attribute_;
  float threshold_;
  /// The character of each class. The CTC blank is an empty string.
  Labels characters_;
};

/// Decodes a model that outputs the class numbers directly. The text ends at the first negative number.
class Indices final : public Decoder {
 public:
  explicit Indices(DecoderSetup& setup)
      : indices_(setup.output({-1})),
        base_attribute_(setup.attribute(indices_, "text")),
        alphabet_(alphabet_of(setup)) {
    setup.expect_class_count(indices_, alphabet_);
  }

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const Array indices = indices_.read(sample);
    Attribute text = base_attribute_;
    for (const float index : indices.values()) {
      if (index < 0) break;
      text.label += alphabet_[class_id(index)];
    }
    if (text.label.empty()) return {};
    return {.description = {.attributes = {std::move(text)}}};
  }

 private:
  Output indices_;
  Attribute base_attribute_;
  ClassNames alphabet_;
};

}  // namespace

DecoderPtr make_ctc_decoder(DecoderSetup& setup) { return std::make_unique<Ctc>(setup); }
DecoderPtr make_indices_decoder(DecoderSetup& setup) { return std::make_unique<Indices>(setup); }

}  // namespace ocellus
