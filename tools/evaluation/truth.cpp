#include "tools/evaluation/truth.hpp"

#include <cmath>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "tools/evaluation/corner_check.hpp"
#include "tools/evaluation/truth_formats.hpp"

namespace ocellus::evaluation {
namespace {

/// Whether one size could be the other resized, with each side rounded.
bool has_same_shape(double width, double height, double other_width, double other_height) {
  return std::abs(width * other_height - height * other_width) <=
         std::max(width, other_width) + std::max(height, other_height);
}

Truth read_by_format(TruthRequest request) {
  if (is_directory(request.truth)) {
    for (const char* name : {"gt/gt.txt", "gt.txt"}) {
      if (exists(request.truth / name))
        return read_mot_truth({request.data, request.truth / name, request.names});
    }
    return read_yolo_truth(request);
  }
  const std::string extension = lower_case(request.truth.extension().string());
  if (extension == ".yaml" || extension == ".yml") {
    if (request.names.empty()) request.names = request.truth;
    request.truth = request.truth.has_parent_path() ? request.truth.parent_path() : ".";
    return read_yolo_truth(request);
  }
  if (extension == ".json") return read_coco_truth(request);
  check(extension == ".txt" || extension == ".csv",
        "{}: expected a folder of YOLO text files, a COCO .json file or a MOTChallenge gt.txt",
        request.truth.string());
  return read_mot_truth(request);
}

}  // namespace

std::map<std::size_t, std::int64_t> Truth::count_objects() const {
  std::map<std::size_t, std::int64_t> counts;
  for (const auto& [index, picture] : pictures) {
    for (const Annotation& each : picture.objects) {
      if (each.role == Annotation::Role::scored) ++counts[each.label];
    }
  }
  return counts;
}

std::vector<Annotation> Truth::in_pixels(std::size_t picture, int width, int height) const {
  const auto found = pictures.find(picture);
  if (found == pictures.end()) return {};
  const AnnotatedPicture& drawn = found->second;
  double x_scale = width;
  double y_scale = height;
  if (format != Format::yolo && drawn.width == 0) return drawn.objects;
  if (format != Format::yolo) {
    check(has_same_shape(width, height, drawn.width, drawn.height), "it is {}x{}, but the truth says {}x{}{}",
          width, height, drawn.width, drawn.height,
          has_same_shape(width, height, drawn.height, drawn.width)
              ? "; pictures are turned upright by their EXIF orientation, and so must their boxes be"
              : "");
    x_scale /= drawn.width;
    y_scale /= drawn.height;
  }
  std::vector<Annotation> objects = drawn.objects;
  for (Annotation& each : objects) {
    each.box = {static_cast<float>(each.box.x0 * x_scale), static_cast<float>(each.box.y0 * y_scale),
                static_cast<float>(each.box.x1 * x_scale), static_cast<float>(each.box.y1 * y_scale)};
  }
  return objects;
}

Truth read_truth(const TruthRequest& request) {
  for (const std::filesystem::path& path : {request.data, request.truth}) {
    std::error_code error;
    check(exists(path, error), "{}: {}", path.string(), error ? error.message() : "no such file or folder");
  }
  Truth truth = read_by_format(request);
  check(!truth.count_objects().empty(), "{} has no object to score in {}", request.truth.string(),
        request.data.string());
  // Pictures whose size is not stated can be checked only once they are decoded.
  CornerCheck corners(truth.format);
  for (const auto& [index, picture] : truth.pictures) {
    if (truth.format == Truth::Format::yolo) corners.add(picture.objects, 1, 1);
    if (picture.width > 0) corners.add(picture.objects, picture.width, picture.height);
  }
  with_context([&] { return request.truth.string(); }, [&] { corners.expect_no_corners(); });
  return truth;
}

}  // namespace ocellus::evaluation
