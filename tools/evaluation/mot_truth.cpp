// MOTChallenge's gt.txt. A row is: frame, id, left, top, width, height and flag; then either a class and a
// visibility (Milan and others, "MOT16", 2016), or three world coordinates (MOT15).
#include <glib.h>

#include <cmath>
#include <set>

#include "models/cards/labels.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "tools/evaluation/truth_formats.hpp"

namespace ocellus::evaluation {
namespace {

/// What seqinfo.ini says. A number that is not stated is 0.
struct SequenceInfo {
  double frame_rate = 0;
  int width = 0;
  int height = 0;
  bool is_mot20 = false;
};

SequenceInfo read_sequence_info(const std::filesystem::path& gt) {
  std::filesystem::path folder = canonical(gt).parent_path();
  if (folder.filename() == "gt") folder = folder.parent_path();
  SequenceInfo info{.is_mot20 = folder.filename().string().starts_with("MOT20")};
  const std::filesystem::path file = folder / "seqinfo.ini";
  if (!exists(file)) return info;
  const std::string text = read_text(file);
  g_autoptr(GKeyFile) keys = g_key_file_new();
  g_autoptr(GError) error = nullptr;
  if (g_key_file_load_from_data(keys, text.data(), text.size(), G_KEY_FILE_NONE, &error) == FALSE)
    fail("{}: {}", file.string(), error->message);
  g_autofree char* name = g_key_file_get_string(keys, "Sequence", "name", nullptr);
  info.is_mot20 |= name != nullptr && std::string_view(name).starts_with("MOT20");
  info.frame_rate = g_key_file_get_double(keys, "Sequence", "frameRate", nullptr);
  info.height = std::max(g_key_file_get_integer(keys, "Sequence", "imHeight", nullptr), 0);
  if (info.height > 0) info.width = std::max(g_key_file_get_integer(keys, "Sequence", "imWidth", nullptr), 0);
  return info;
}

/// The role of an annotation of one of MOTChallenge's own classes, whose flag is not 0.
Annotation::Role role_of_class(double number, const SequenceInfo& info) {
  switch (whole_number(number, "one of MOTChallenge's classes (name others with --names),", 1, 13)) {
    case 1: return Annotation::Role::scored;
    case 2:   // A person on a vehicle.
    case 7:   // A static person.
    case 8:   // A distractor.
    case 12:  // A reflection.
      return Annotation::Role::distractor;
    case 6:  // A vehicle with no motor.
      return info.is_mot20 ? Annotation::Role::distractor : Annotation::Role::other;
    default: return Annotation::Role::other;
  }
}

/// `own_classes` is the number of classes that a file of names gives, or 0 for MOTChallenge's.
Annotation annotation_of_row(std::span<const double> row, std::int64_t own_classes,
                             const SequenceInfo& info) {
  constexpr std::int64_t max_id = 1'000'000'000;
  check(row[1] != -1, "the id is -1, so this is a file of detections and not gt.txt");
  Annotation annotation{.box = box_at(row[2], row[3], row[4], row[5]),
                        .track_id = whole_number(row[1], "an id", 0, max_id)};
  const bool has_class = (row.size() == 8 || row.size() == 9) && row[7] != -1;
  if (own_classes > 1 || (own_classes == 1 && has_class)) {
    check(row.size() >= 8, "expected a class in the eighth column");
    annotation.label = static_cast<std::size_t>(whole_number(row[7], "a class", 1, own_classes) - 1);
  } else if (has_class) {
    annotation.role = role_of_class(row[7], info);
  }
  const bool is_flagged_out = row.size() > 6 && whole_number(row[6], "a flag", -1, 1) == 0;
  if (is_flagged_out && annotation.role == Annotation::Role::scored)
    annotation.role = Annotation::Role::ignored;
  return annotation;
}

/// Some data sets have ten columns like MOT15, but with classes in place of its world coordinates.
bool look_like_classes(const std::set<double>& values) {
  return values.size() > 1 && std::ranges::all_of(values, [](double each) {
           return each >= 0 && each < 100 && each == std::floor(each);
         });
}

}  // namespace

Truth read_mot_truth(const TruthRequest& request) {
  const SequenceInfo info = read_sequence_info(request.truth);
  Truth truth{.format = Truth::Format::mot,
              .names = {"person"},
              .data = is_directory(request.data / "img1") ? request.data / "img1" : request.data,
              .frame_rate = info.frame_rate};
  // CVAT writes its classes beside gt.txt.
  const std::filesystem::path names =
      request.names.empty() ? request.truth.parent_path() / "labels.txt" : request.names;
  const bool has_names = !request.names.empty() || exists(names);
  if (has_names) truth.names = class_names(read_label_file(names));

  std::set<std::pair<std::int64_t, std::int64_t>> seen;
  std::set<double> eighth_of_ten;
  std::size_t columns = 0;
  std::size_t others = 0;
  read_number_rows(request.truth, ",", [&](std::span<const double> row) {
    check(
        row.size() >= 6 && row.size() <= 10,
        "expected MOTChallenge's frame, id, left, top, width, height and up to four more, found {} numbers{}",
        row.size(), row.size() == 5 ? "; for YOLO's labels, give their folder" : "");
    if (columns == 0) columns = row.size();
    check(row.size() == columns, "expected {} numbers, as in the first row, found {}", columns, row.size());
    const std::int64_t frame = whole_number(row[0], "a frame", 1, 1'000'000'000);
    const Annotation annotation = annotation_of_row(row, has_names ? std::ssize(truth.names) : 0, info);
    check(seen.emplace(frame, annotation.track_id).second, "frame {} has the id {} twice", frame,
          annotation.track_id);
    if (columns == 10 && !has_names) eighth_of_ten.insert(row[7]);
    const bool is_of_other_class =
        annotation.role == Annotation::Role::other || annotation.role == Annotation::Role::distractor;
    if (is_of_other_class && row[6] != 0) ++others;
    AnnotatedPicture& picture = truth.pictures[static_cast<std::size_t>(frame - 1)];
    picture.width = info.width;
    picture.height = info.height;
    picture.objects.push_back(annotation);
  });
  check(!look_like_classes(eighth_of_ten),
        "{}: the eighth column seems to hold classes; name them with --names", request.truth.string());
  if (others > 0) {
    check(
        !truth.count_objects().empty(),
        "{}: no box is of class 1, people; to score the classes of its eighth column, name them with --names",
        request.truth.string());
    truth.notes.push_back(
        message("left out {} boxes that are not of class 1, people; to score them, give --names", others));
  }
  expect_pixels(truth, request.truth);
  return truth;
}

}  // namespace ocellus::evaluation
