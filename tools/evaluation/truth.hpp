// Annotated pictures, or an annotated video, from the files that annotation tools write.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tools/evaluation/objects.hpp"

namespace ocellus::evaluation {

struct AnnotatedPicture {
  /// Its path below Truth::data.
  std::filesystem::path file;
  /// The size of the picture that the boxes were drawn on, or 0 if it is not stated.
  int width = 0;
  int height = 0;
  std::vector<Annotation> objects;
};

struct Truth {
  enum class Format : std::uint8_t { yolo, coco, mot };

  /// Boxes are fractions of the picture in the YOLO format, and otherwise in pixels.
  Format format = Format::yolo;
  /// Empty if the classes have only numbers.
  Labels names;
  /// The folder of the pictures; or the video, which may be a folder of its frames.
  std::filesystem::path data;
  /// For a video, only the frames that have annotations, by their number from 0.
  std::map<std::size_t, AnnotatedPicture> pictures;
  /// A video's frames a second, or 0 if the truth does not say.
  double frame_rate = 0;
  /// What was assumed or left out, a line each.
  std::vector<std::string> notes;

  bool is_video() const { return format == Format::mot; }
  /// The number of scored annotations of each class that has any.
  std::map<std::size_t, std::int64_t> count_objects() const;
  /// Returns a picture's annotations in the pixels of the decoded picture, which is upright. Throws if they
  /// were not drawn on a picture of its shape.
  std::vector<Annotation> in_pixels(std::size_t picture, int width, int height) const;
};

struct TruthRequest {
  /// A folder of pictures, a picture or a video.
  std::filesystem::path data;
  /// A folder of YOLO text files or its data.yaml, a COCO JSON file, or a MOTChallenge gt.txt.
  std::filesystem::path truth;
  /// The names of the classes of a YOLO or MOTChallenge file. If it is empty, they are looked for.
  std::filesystem::path names;
};

/// Throws unless at least one picture has an annotation to score.
Truth read_truth(const TruthRequest& request);

}  // namespace ocellus::evaluation
