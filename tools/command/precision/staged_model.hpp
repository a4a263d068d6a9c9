// A model's files in a temporary folder beside their destination, until they are known to be good.
#pragma once

#include <filesystem>

#include "ocellus/runtime/model.hpp"

namespace ocellus::command {

class StagedModel {
 public:
  /// Throws unless `xml` and its .bin can be written without destroying `original` or an unrelated file.
  StagedModel(std::filesystem::path xml, const std::filesystem::path& original);
  ~StagedModel();
  StagedModel(const StagedModel&) = delete;
  StagedModel& operator=(const StagedModel&) = delete;

  /// Returns the path of the temporary .xml file.
  std::filesystem::path write(const Model& model) const;
  /// Moves both files to their destination, or neither. Returns their size in bytes.
  std::uintmax_t commit() const;

 private:
  std::filesystem::path xml_;
  std::filesystem::path bin_;
  std::filesystem::path folder_;
};

}  // namespace ocellus::command
