// Embeddings: one vector, or the tokens or feature maps that are pooled into one.
#include <cmath>
#include <numeric>

#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Embedding final : public Decoder {
 public:
  explicit Embedding(DecoderSetup& setup) {
    const ModelOutputs& outputs = setup.outputs();
    const Yaml* name = setup.settings().peek("output");
    const PartialShape shape =
        sample_shape(outputs, name == nullptr ? 0 : port_index(outputs.ports, *name, "output"));
    const Yaml* pool = setup.settings().find("pool");
    if (pool != nullptr) {
      constexpr std::array pools{Pool::none, Pool::first_token, Pool::mean_of_tokens};
      pool_ = pools.at(pool->choice({"none", "cls", "mean"}));
    }
    if (pool_ != Pool::none && shape.has_rank() && shape.rank() == 4) {
      if (pool_ == Pool::first_token) pool->fail(message("feature maps {} have no class token", shape));
      pool_ = Pool::mean_of_maps;
    }
    const std::size_t rank = pool_ == Pool::none ? 1 : pool_ == Pool::mean_of_maps ? 3 : 2;
    try {
      output_ = setup.output(PartialShape::dynamic(rank));
    } catch (const Error& error) {
      if (pool != nullptr || !shape.has_rank() || shape.rank() < 3) throw;
      fail("{}; to pool tokens or feature maps, set decoder.pool to cls or mean", error.what());
    }
    output_.expect_at_least(0, 1);
    attribute_ = setup.attribute(output_, "embedding");
  }

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const std::vector<double> values = pooled(output_.read(sample));
    const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    // Zeros have no direction, and infinite or NaN values give no attribute either.
    if (length == 0 || !std::isfinite(length)) return {};
    Attribute attribute = attribute_;
    for (const double value : values) attribute.embedding.push_back(static_cast<float>(value / length));
    return {.description = {.attributes = {std::move(attribute)}}};
  }

 private:
  enum class Pool : std::uint8_t { none, first_token, mean_of_tokens, mean_of_maps };

  /// A sum stands for a mean, since the result is normalised.
  std::vector<double> pooled(const Array& array) const {
    if (pool_ == Pool::none) return {array.values().begin(), array.values().end()};
    if (pool_ == Pool::first_token) return {array[0].begin(), array[0].end()};
    std::vector<double> sums(array.size(pool_ == Pool::mean_of_maps ? 0 : 1));
    for (std::size_t row = 0; row < array.size(0); ++row) {
      const std::span<const float> values = array[row];
      for (std::size_t i = 0; i < values.size(); ++i)
        sums[pool_ == Pool::mean_of_maps ? row : i] += values[i];
    }
    return sums;
  }

  Pool pool_ = Pool::none;
  Output output_;
  Attribute attribute_;
};

}  // namespace

DecoderPtr make_embedding_decoder(DecoderSetup& setup) { return std::make_unique<Embedding>(setup); }

}  // namespace ocellus
