// Decoders that spell a text from a sequence of classes.
#include "models/cards/labels.hpp"
#include "models/decoders/decoders.hpp"

namespace ocellus {
namespace {

ClassNames alphabet_of(const DecoderSetup& setup) {
  setup.settings().require("decoder", {"labels"});
  const Yaml& labels = *setup.settings().find("labels");
  return {characters(labels), labels.where()};
}

/// Connectionist temporal classification, greedily: the best class of each step, less repeats and blanks.
class Ctc final : public Decoder {
 public:
  explicit Ctc(DecoderSetup& setup)
      : steps_(setup.output({-1, -1})),
        blank_(setup.attribute(steps_, "text")),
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
    Attribute text = blank_;
    float sum = 0;
    float count = 0;
    std::optional<std::size_t> previous;
    for (std::size_t i = 0; i < steps.size(0); ++i) {
      const std::size_t best = best_of(steps[i]);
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
  Attribute blank_;
  float threshold_;
  /// By class; the blank is empty.
  Labels characters_;
};

/// For a model that has done the decoding itself: class numbers, up to the first negative one.
class Indices final : public Decoder {
 public:
  explicit Indices(DecoderSetup& setup)
      : indices_(setup.output({-1})),
        blank_(setup.attribute(indices_, "text")),
        alphabet_(alphabet_of(setup)) {}

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const Array indices = indices_.read(sample);
    Attribute text = blank_;
    for (const float index : indices.values()) {
      if (index < 0) break;
      text.label += alphabet_[class_id(index)];
    }
    if (text.label.empty()) return {};
    return {.description = {.attributes = {std::move(text)}}};
  }

 private:
  Output indices_;
  Attribute blank_;
  ClassNames alphabet_;
};

}  // namespace

DecoderPtr make_ctc_decoder(DecoderSetup& setup) { return std::make_unique<Ctc>(setup); }
DecoderPtr make_indices_decoder(DecoderSetup& setup) { return std::make_unique<Indices>(setup); }

}  // namespace ocellus
