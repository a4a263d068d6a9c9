// The reader of each format of truth, and what the readers share.
#pragma once

#include <functional>
#include <span>

#include "tools/evaluation/truth.hpp"

namespace ocellus::evaluation {

Truth read_yolo_truth(const TruthRequest& request);
Truth read_coco_truth(const TruthRequest& request);
Truth read_mot_truth(const TruthRequest& request);

inline constexpr std::size_t max_truth_bytes = std::size_t{2} << 30U;

/// Lists the files in a folder and its subfolders, sorted and relative to it. Hidden ones are left out.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

struct PictureFiles {
  std::filesystem::path folder;
  std::vector<std::filesystem::path> files;
};
/// `data` is a folder or one picture. Throws if there is no picture.
PictureFiles list_pictures(const std::filesystem::path& data);

/// Calls `use` with the numbers of each line that is not blank. They are divided by blanks or by any of
/// `separators`. An Error from `use` gets the file and the line in front.
void read_number_rows(const std::filesystem::path& file, std::string_view separators,
                      const std::function<void(std::span<const double>)>& use);
/// Throws unless the value is a whole number from `low` to `high`.
std::int64_t whole_number(double value, std::string_view what, std::int64_t low, std::int64_t high);
/// Throws if the width or the height is negative.
Box box_at(double left, double top, double width, double height);
/// Throws if the boxes look like fractions of the picture.
void expect_pixels(const Truth& truth, const std::filesystem::path& file);

/// Counts the things that a note is about, and names the first.
class Examples {
 public:
  void add(const std::string& name);
  bool empty() const { return count_ == 0; }
  /// Such as "a.jpg and 3 more".
  std::string text() const;
  /// Adds the note "`what`: a.jpg and 3 more", unless there is nothing to name.
  void note(std::string_view what, Truth& truth) const;

 private:
  std::string first_;
  std::size_t count_ = 0;
};

}  // namespace ocellus::evaluation
