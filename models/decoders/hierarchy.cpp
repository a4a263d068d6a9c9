// Hierarchical classification: one vector of logits for several groups of labels, which form a tree.
#include <algorithm>
#include <cmath>
#include <map>

#include "models/cards/labels.hpp"
#include "models/decoders/decoders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// A group of several labels takes a softmax, and gives its best one. A group of one takes a sigmoid and the
/// threshold. A label is reported only if all its ancestors are.
class Hierarchical final : public Decoder {
 public:
  explicit Hierarchical(DecoderSetup& setup)
      : logits_(setup.output({-1})),
        base_attribute_(setup.attribute(logits_)),
        labels_(setup.class_names().labels()),
        threshold_(setup.settings().fraction("threshold", 0.5F)) {
    setup.settings().require("decoder", {"groups"});
    const Yaml& groups = *setup.settings().find("groups");
    for (const Yaml& group : labels_.empty() ? groups.list() : std::vector<Yaml>())
      std::ranges::copy(class_names(group), std::back_inserter(labels_));
    std::map<std::string, std::size_t> ids;
    for (std::size_t id = 0; id < labels_.size(); ++id) ids.emplace(labels_[id], id);
    const auto id_of = [&](const Yaml& label) {
      const auto found = ids.find(std::string(trimmed(label.text())));
      if (found == ids.end()) label.fail_expecting("one of the labels");
      return found->second;
    };

    std::int64_t count = 0;
    for (const Yaml& group : groups.list()) {
      if (group.list().empty()) group.fail_expecting("a list of labels");
      std::ranges::transform(group.items, std::back_inserter(groups_.emplace_back()), id_of);
      count += std::ssize(group.items);
    }
    logits_.expect({count}, message("for the groups of {}", groups.where()));
    for (const Yaml& pair : setup.settings().get("parents", "[]").list()) {
      if (pair.list().size() != 2) pair.fail_expecting("[child, parent]");
      parents_[id_of(pair.items[0])] = id_of(pair.items[1]);
    }
  }

  Labels labels() const override { return labels_; }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    const Array logits = logits_.read(sample);
    if (!std::ranges::all_of(logits.values(), [](float value) { return std::isfinite(value); })) return {};
    std::vector<std::pair<std::size_t, float>> chosen;
    std::size_t first = 0;
    for (const std::vector<std::size_t>& group : groups_) {
      const auto values = logits.values().subspan(first, group.size());
      first += group.size();
      const std::size_t best = argmax_of(values);
      const float score = group.size() > 1 ? softmax(values)[best] : sigmoid(values[0]);
      if (group.size() > 1 || score > thresholds.confidence.value_or(threshold_))
        chosen.emplace_back(group[best], score);
    }
    Decoded decoded;
    for (const auto& [id, score] : chosen) {
      if (!has_its_ancestors(id, chosen)) continue;
      Attribute& attribute = decoded.description.attributes.emplace_back(base_attribute_);
      attribute.label = labels_[id];
      attribute.label_id = static_cast<int>(id);
      attribute.confidence = score;
    }
    return decoded;
  }

 private:
  bool has_its_ancestors(std::size_t id, const std::vector<std::pair<std::size_t, float>>& chosen) const {
    // The bound ends the walk if the parents form a cycle.
    for (std::size_t depth = 0; depth <= parents_.size(); ++depth) {
      const auto parent = parents_.find(id);
      if (parent == parents_.end()) return true;
      id = parent->second;
      if (std::ranges::count(chosen, id, &std::pair<std::size_t, float>::first) == 0) return false;
    }
    return false;
  }

  Output logits_;
  Attribute base_attribute_;
  Labels labels_;
  float threshold_;
  /// The label of each logit, as an index into `labels_`.
  std::vector<std::vector<std::size_t>> groups_;
  std::map<std::size_t, std::size_t> parents_;
};

}  // namespace

DecoderPtr make_hierarchical_decoder(DecoderSetup& setup) { return std::make_unique<Hierarchical>(setup); }

}  // namespace ocellus
