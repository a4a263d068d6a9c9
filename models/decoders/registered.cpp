#include "models/decoders/registered.hpp"

#include "models/results/validation.hpp"
#include "models/support/application_error.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Gives an application's factory read access to the model's outputs and the card's decoder settings.
class CardContext final : public DecoderContext {
 public:
  explicit CardContext(DecoderSetup& setup) : setup_(setup) {}

  std::vector<ModelOutput> outputs() const override {
    const ModelOutputs& all = setup_.outputs();
    std::vector<ModelOutput> outputs;
    for (std::size_t i = 0; i < all.ports.size(); ++i)
      outputs.push_back({all.ports[i].any_name(), all.ports[i].type(), sample_shape(all, i)});
    return outputs;
  }

  Labels labels() const override { return setup_.class_names().labels(); }

  std::optional<std::string> text(std::string_view key) const override {
    const Yaml* value = setup_.settings().find(key);
    return value != nullptr ? std::optional(value->text()) : std::nullopt;
  }

  std::optional<double> number(std::string_view key) const override {
    const Yaml* value = setup_.settings().find(key);
    return value != nullptr ? std::optional(value->number()) : std::nullopt;
  }

  std::vector<float> numbers(std::string_view key) const override {
    const Yaml* value = setup_.settings().find(key);
    return value != nullptr ? numbers_of(*value) : std::vector<float>();
  }

 private:
  DecoderSetup& setup_;
};

/// Runs an application's code, and converts any exception to an Error that names the decoder.
template <class Work>
auto with_decoder_errors(const std::string& type, const Work& work) {
  try {
    return work();
  } catch (const ApplicationError& error) {
    throw ApplicationError(message("the {} decoder: {}", type, error.what()), error.cause);
  } catch (const std::exception& error) {
    fail("the {} decoder: {}", type, error.what());
  } catch (...) {
    fail("the {} decoder threw something that is not a std::exception", type);
  }
}

class GuardedDecoder final : public Decoder {
 public:
  GuardedDecoder(std::string type, DecoderPtr inner)
      : type_(std::move(type)),
        inner_(std::move(inner)),
        labels_(inner_->labels()),
        finds_objects_(inner_->finds_objects()) {}

  bool finds_objects() const override { return finds_objects_; }
  Labels labels() const override { return labels_; }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    return with_decoder_errors(type_, [&] {
      Decoded decoded = inner_->decode(sample, thresholds);
      check(finds_objects_ || decoded.objects.empty(), "it gave objects, but its finds_objects() is false");
      std::erase_if(decoded.objects,
                    [](const Object& object) { return object.box.empty() || !is_finite(object); });
      expect_consistent(decoded.description);
      for (const Object& object : decoded.objects) expect_consistent(object.description);
      return decoded;
    });
  }

 private:
  std::string type_;
  DecoderPtr inner_;
  Labels labels_;
  bool finds_objects_;
};

}  // namespace

DecoderPtr make_registered_decoder(const DecoderFactory& factory, DecoderSetup& setup) {
  return with_decoder_errors(setup.type(), [&] {
    DecoderPtr decoder = factory(CardContext(setup));
    check(decoder != nullptr, "its factory returned null");
    return std::make_unique<GuardedDecoder>(setup.type(), std::move(decoder));
  });
}

}  // namespace ocellus
