// Pairs a model's classes with those of the truth.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/evaluation/truth.hpp"

namespace ocellus::evaluation {

struct ClassChoices {
  /// The truth's classes to score. Empty means all.
  std::vector<std::string> only;
  /// For a class of the truth, the model's classes that stand for it.
  std::map<std::string, std::vector<std::string>> matches;
};

/// The classes that are scored, numbered from 0. Classes correspond by name, or by number where one side has
/// no names. Those of the truth that share a class of the model are scored as one.
class ClassMatch {
 public:
  /// `model` is empty for a model with no labels. Throws if it lacks a class that has objects.
  ClassMatch(const Truth& truth, const Labels& model, const ClassChoices& choices);

  const Labels& names() const { return names_; }
  bool is_by_number() const { return is_by_number_; }
  /// The model's names for the scored classes.
  Labels model_classes() const;

  /// These renumber the labels, and drop the objects whose class is not scored.
  std::vector<Annotation> scored(std::vector<Annotation> truth) const;
  std::vector<Detection> scored(std::vector<Detection> found) const;

  /// Counts which of the model's classes each object was found as. The labels are not yet renumbered.
  void count_confusions(std::span<const Annotation> truth, std::span<const Detection> found);
  /// Describes each class whose objects were nearly all found as one other class.
  std::vector<std::string> confusions() const;
  /// Whether more objects were found as another class than as their own.
  bool is_mostly_confused() const;

 private:
  std::string model_name(std::size_t label) const;
  std::vector<std::size_t> model_classes_called(const std::string& name) const;
  std::vector<std::size_t> partners_of(std::size_t label, const std::string& name,
                                       const ClassChoices& choices, bool may_use_number) const;
  void add_class(std::size_t label, const std::string& name, const std::vector<std::size_t>& partners);
  bool agrees(std::size_t scored_class, std::size_t model_label) const;

  Labels model_;
  Labels names_;
  bool is_by_number_ = false;
  /// The scored class of each label of the truth and of the model.
  std::map<std::size_t, std::size_t> of_truth_;
  std::map<std::size_t, std::size_t> of_model_;
  /// For each scored class, how many objects were found as each of the model's labels.
  std::map<std::size_t, std::map<std::size_t, std::int64_t>> found_as_;
};

}  // namespace ocellus::evaluation
