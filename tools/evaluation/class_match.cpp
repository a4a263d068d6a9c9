#include "tools/evaluation/class_match.hpp"

#include <glib.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::evaluation {
namespace {

/// Fewer objects than this say nothing about whether two classes correspond.
constexpr std::int64_t min_evidence = 5;

/// Makes "Traffic_Light" equal "traffic light".
std::string plain_name(const std::string& name) {
  g_autofree char* folded = g_utf8_casefold(name.c_str(), -1);
  g_autofree char* normal = g_utf8_normalize(folded, -1, G_NORMALIZE_ALL);
  std::string plain = normal != nullptr ? normal : name;
  std::erase_if(plain, [](char each) { return each == ' ' || each == '_' || each == '-'; });
  return plain;
}

/// Puts COCO's name for one of Pascal VOC, Darknet or MOTChallenge.
std::string usual_name(const std::string& name) {
  static const std::map<std::string, std::string> synonyms{{"aeroplane", "airplane"},
                                                           {"motorbike", "motorcycle"},
                                                           {"pedestrian", "person"},
                                                           {"sofa", "couch"},
                                                           {"tvmonitor", "tv"}};
  const std::string plain = plain_name(name);
  return synonyms.contains(plain) ? synonyms.at(plain) : plain;
}

std::optional<std::size_t> class_number(const std::string& name) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc{} && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

/// The truth's classes by label. Where it has no names, they are those with objects, named by number.
std::map<std::size_t, std::string> classes_of_truth(const Truth& truth) {
  std::map<std::size_t, std::string> classes;
  for (std::size_t label = 0; label < truth.names.size(); ++label) classes[label] = truth.names[label];
  for (const auto& [label, count] : truth.count_objects()) classes.emplace(label, std::to_string(label));
  return classes;
}

template <class Item>
std::vector<Item> renumbered(std::vector<Item> items, const std::map<std::size_t, std::size_t>& numbers) {
  std::erase_if(items, [&](const Item& item) { return !numbers.contains(item.label); });
  for (Item& item : items) item.label = numbers.at(item.label);
  return items;
}

std::string first_few(Labels names) {
  constexpr std::size_t max_listed = 8;
  if (names.size() <= max_listed) return join(names);
  const std::size_t more = names.size() - max_listed;
  names.resize(max_listed);
  return message("{} and {} more", join(names), more);
}

}  // namespace

ClassMatch::ClassMatch(const Truth& truth, const Labels& model, const ClassChoices& choices) : model_(model) {
  // COCO's category ids need not count from 0, so only YOLO's numbers can be taken for the model's.
  is_by_number_ = truth.format == Truth::Format::yolo && (truth.names.empty() || model.empty());
  const std::map<std::size_t, std::int64_t> counts = truth.count_objects();
  Labels known;
  Labels lacking;
  for (const auto& [label, own_name] : classes_of_truth(truth)) {
    const std::string name =
        truth.names.empty() && !choices.matches.contains(own_name) ? model_name(label) : own_name;
    known.push_back(name);
    if (name != own_name) known.push_back(own_name);
    const auto is_it = [&, &own_name = own_name](const std::string& each) {
      return plain_name(each) == plain_name(name) || each == own_name;
    };
    if (!choices.only.empty() && std::ranges::none_of(choices.only, is_it)) continue;
    const std::vector<std::size_t> partners = partners_of(label, own_name, choices, is_by_number_);
    if (!partners.empty()) add_class(label, name, partners);
    if (partners.empty() && counts.contains(label)) lacking.push_back(own_name);
  }

  const auto expect_known = [&](const std::string& name, const char* option) {
    if (std::ranges::count(known, plain_name(name), plain_name) == 0)
      fail("{}: the truth has no class '{}'; {}", option, name, suggestion(name, known));
  };
  for (const std::string& name : choices.only) expect_known(name, "--classes");
  for (const auto& [name, partners] : choices.matches) expect_known(name, "--match");
  if (!lacking.empty()) {
    fail(
        "the truth has objects of classes that the model lacks: {}. The model has {}.\nPair them with "
        "--match "
        "{}=CLASS, or choose the classes to score with --classes",
        first_few(lacking),
        model.empty() ? "numbers and no names, which --labels-file gives"
                      : message("{}: {}", model.size(), first_few(model)),
        lacking.front());
  }
  check(std::ranges::any_of(counts, [&](const auto& count) { return of_truth_.contains(count.first); }),
        "--classes: the truth has no object of these classes");
}

std::string ClassMatch::model_name(std::size_t label) const {
  return label < model_.size() ? model_[label] : std::to_string(label);
}

std::vector<std::size_t> ClassMatch::model_classes_called(const std::string& name) const {
  std::vector<std::size_t> labels;
  for (const auto spelling : {+[](const std::string& text) { return text; }, plain_name, usual_name}) {
    const std::string wanted = spelling(name);
    for (std::size_t label = 0; label < model_.size(); ++label) {
      if (spelling(model_[label]) == wanted) labels.push_back(label);
    }
    if (!labels.empty()) break;
  }
  return labels;
}

std::vector<std::size_t> ClassMatch::partners_of(std::size_t label, const std::string& name,
                                                 const ClassChoices& choices, bool may_use_number) const {
  const auto chosen = std::ranges::find_if(
      choices.matches, [&](const auto& match) { return plain_name(match.first) == plain_name(name); });
  if (chosen == choices.matches.end()) {
    if (!may_use_number) return model_classes_called(name);
    return model_.empty() || label < model_.size() ? std::vector{label} : std::vector<std::size_t>();
  }
  std::vector<std::size_t> partners;
  for (const std::string& each : chosen->second) {
    std::vector<std::size_t> labels = model_classes_called(each);
    const std::optional<std::size_t> number = class_number(each);
    if (labels.empty() && number && (model_.empty() || *number < model_.size())) labels = {*number};
    check(!labels.empty(), "--match: the model has no class '{}'; {}", each,
          model_.empty() ? "it has only numbers" : suggestion(each, model_));
    partners.insert(partners.end(), labels.begin(), labels.end());
  }
  return partners;
}

void ClassMatch::add_class(std::size_t label, const std::string& name,
                           const std::vector<std::size_t>& partners) {
  const auto shared =
      std::ranges::find_if(partners, [&](std::size_t each) { return of_model_.contains(each); });
  const std::size_t number = shared != partners.end() ? of_model_[*shared] : names_.size();
  if (number == names_.size()) {
    names_.push_back(std::ranges::count(names_, name) == 0 ? name : message("{} ({})", name, label));
  } else if (names_[number] != name) {
    names_[number] += "+" + name;
  }
  of_truth_[label] = number;
  for (const std::size_t each : partners) {
    const std::size_t owner = of_model_.emplace(each, number).first->second;
    check(owner == number, "--match: the model's '{}' cannot stand for both '{}' and '{}'", model_name(each),
          names_[owner], names_[number]);
  }
}

Labels ClassMatch::model_classes() const {
  Labels labels;
  for (const auto& [label, number] : of_model_) labels.push_back(model_name(label));
  return labels;
}

std::vector<Annotation> ClassMatch::scored(std::vector<Annotation> truth) const {
  return renumbered(std::move(truth), of_truth_);
}

std::vector<Detection> ClassMatch::scored(std::vector<Detection> found) const {
  return renumbered(std::move(found), of_model_);
}

bool ClassMatch::agrees(std::size_t scored_class, std::size_t model_label) const {
  const auto entry = of_model_.find(model_label);
  return entry != of_model_.end() && entry->second == scored_class;
}

void ClassMatch::count_confusions(std::span<const Annotation> truth, std::span<const Detection> found) {
  constexpr float min_confidence = 0.25F;
  for (const Annotation& object : truth) {
    if (object.role != Annotation::Role::scored || !of_truth_.contains(object.label)) continue;
    const std::size_t number = of_truth_[object.label];
    const auto rank = [&](const Detection& each) {
      return std::pair(agrees(number, each.label), each.confidence);
    };
    const Detection* best = nullptr;
    for (const Detection& each : found) {
      if (each.confidence < min_confidence || iou_of(each.box, object.box) < 0.5) continue;
      if (best == nullptr || rank(each) > rank(*best)) best = &each;
    }
    if (best != nullptr) ++found_as_[number][best->label];
  }
}

std::vector<std::string> ClassMatch::confusions() const {
  std::vector<std::string> lines;
  for (const auto& [number, counts] : found_as_) {
    std::int64_t total = 0;
    for (const auto& [label, count] : counts) total += count;
    for (const auto& [label, count] : counts) {
      if (agrees(number, label) || count < min_evidence || 5 * count < 4 * total) continue;
      lines.push_back(message("of the {} objects of the truth's '{}' that the model found, it called {} '{}'",
                              total, names_[number], count, model_name(label)));
    }
  }
  return lines;
}

bool ClassMatch::is_mostly_confused() const {
  std::int64_t own = 0;
  std::int64_t other = 0;
  for (const auto& [number, counts] : found_as_) {
    for (const auto& [label, count] : counts) (agrees(number, label) ? own : other) += count;
  }
  return other >= min_evidence && other > own;
}

}  // namespace ocellus::evaluation
