// YOLO's labels: a text file for each picture, in Darknet's layout or in Ultralytics'.
#include <algorithm>
#include <array>
#include <set>

#include "models/cards/labels.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "tools/evaluation/truth_formats.hpp"

namespace ocellus::evaluation {
namespace {

namespace fs = std::filesystem;

bool is_yaml_name(const fs::path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

bool is_names_file(const fs::path& file) {
  if (!is_yaml_name(file)) return file.filename() == "classes.txt" || file.extension() == ".names";
  const std::string text = read_text(file);
  return text.starts_with("names:") || text.find("\nnames:") != std::string::npos;
}

/// Looks in the folder of labels, and above it as far as the root of its data set. Empty if there is none.
fs::path find_names_file(const fs::path& labels) {
  fs::path folder = canonical(labels);
  const bool is_in_data_set = folder.filename() == "labels" || folder.parent_path().filename() == "labels" ||
                              is_directory(folder / "labels") ||
                              folder.filename().string().starts_with("obj");
  for (int level = 0; level < (is_in_data_set ? 3 : 1); ++level, folder = folder.parent_path()) {
    std::set<fs::path> files;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      const bool is_hidden = entry.path().filename().native().starts_with('.');
      if (!is_hidden && entry.is_regular_file(ignored) && is_names_file(entry)) files.insert(entry);
    }
    if (files.empty()) continue;
    const fs::path& first =
        files.contains(folder / "data.yaml") ? *files.find(folder / "data.yaml") : *files.begin();
    for (const fs::path& other : files) {
      check(class_names(read_label_file(other)) == class_names(read_label_file(first)),
            "{} and {} name the classes differently: choose one with --names", first.string(),
            other.string());
    }
    return first;
  }
  return {};
}

/// The numbers that follow the box in each row of a data set of poses, or 0.
std::size_t keypoint_values(const fs::path& names_file) {
  if (!is_yaml_name(names_file)) return 0;
  const Yaml root = Yaml::load(names_file);
  const Yaml* const shape = root.is_map() ? root.find("kpt_shape") : nullptr;
  if (shape == nullptr) return 0;
  if (shape->list().size() != 2) shape->fail_expecting("[keypoints, values]");
  return static_cast<std::size_t>(shape->items[0].integer()) *
         static_cast<std::size_t>(shape->items[1].integer());
}

Box box_of_row(std::span<const double> values) {
  check(values.size() >= 4 && values.size() % 2 == 0,
        "expected a class with a box's centre and size, or with a polygon, found {} numbers{}",
        values.size() + 1, values.size() > 5 ? "; poses need `kpt_shape` in data.yaml" : "");
  for (const double value : values) {
    check(value >= -0.01 && value <= 1.01,
          "expected fractions of the picture's size, from 0 to 1, found {}{}", value,
          value > 2 ? ", which looks like pixels" : "");
  }
  if (values.size() == 4)
    return box_at(values[0] - values[2] / 2, values[1] - values[3] / 2, values[2], values[3]);
  std::array<double, 2> low{values[0], values[1]};
  std::array<double, 2> high = low;
  for (std::size_t i = 0; i < values.size(); ++i) {
    low[i % 2] = std::min(low[i % 2], values[i]);
    high[i % 2] = std::max(high[i % 2], values[i]);
  }
  return box_at(low[0], low[1], high[0] - low[0], high[1] - low[1]);
}

std::vector<Annotation> read_yolo_file(const fs::path& file, const Labels& names, std::size_t keypoints) {
  constexpr std::int64_t max_classes = 100'000;
  std::vector<Annotation> objects;
  std::set<std::vector<double>> rows;
  read_number_rows(file, "", [&](std::span<const double> row) {
    // Ultralytics drops a repeated row too.
    if (!rows.emplace(row.begin(), row.end()).second) return;
    const Box box = box_of_row(row.size() == 5 + keypoints ? row.subspan(1, 4) : row.subspan(1));
    const std::int64_t classes = names.empty() ? max_classes : std::ssize(names);
    objects.push_back({box, static_cast<std::size_t>(whole_number(row[0], "a class", 0, classes - 1))});
  });
  return objects;
}

/// Puts `labels` for the last folder called `images`.
fs::path in_labels_folder(const fs::path& picture) {
  std::string path = "/" + picture.string();
  if (const std::size_t at = path.rfind("/images/"); at != std::string::npos) path.replace(at, 8, "/labels/");
  return path.substr(1);
}

/// Returns the path, below `labels`, at which each picture's label file would be. Of the usual layouts, that
/// is the one in which the most of them exist.
std::vector<fs::path> label_files_of(const PictureFiles& pictures, const fs::path& labels,
                                     const std::set<fs::path>& present) {
  const fs::path from = weakly_canonical(absolute(pictures.folder / "."));
  const fs::path to = canonical(labels);
  const std::array<std::function<fs::path(const fs::path&)>, 4> layouts{
      [&](const fs::path& picture) { return in_labels_folder(from / picture).lexically_relative(to); },
      [](const fs::path& picture) { return picture; },
      [](const fs::path& picture) {
        const fs::path moved = in_labels_folder(picture);
        return moved != picture ? moved : "labels" / picture;
      },
      [](const fs::path& picture) { return picture.lexically_relative("images"); }};
  std::vector<fs::path> best;
  std::ptrdiff_t most = 0;
  for (const auto& layout : layouts) {
    std::vector<fs::path> files;
    for (const fs::path& picture : pictures.files) files.push_back(layout(picture).replace_extension(".txt"));
    const auto found =
        std::ranges::count_if(files, [&](const fs::path& file) { return present.contains(file); });
    if (found <= most) continue;
    most = found;
    best = std::move(files);
  }
  check(most > 0, "no label file in {} belongs to a picture: expected one such as {}, found {}",
        labels.string(), pictures.files.front().filename().replace_extension(".txt").string(),
        present.empty() ? "no .txt file" : present.begin()->string());
  return best;
}

}  // namespace

Truth read_yolo_truth(const TruthRequest& request) {
  const PictureFiles pictures = list_pictures(request.data);
  Truth truth{.format = Truth::Format::yolo, .data = pictures.folder};
  const fs::path names_file = request.names.empty() ? find_names_file(request.truth) : request.names;
  if (!names_file.empty()) truth.names = class_names(read_label_file(names_file));
  if (!names_file.empty() && request.names.empty())
    truth.notes.push_back(message("the truth's classes are named in {}", names_file.string()));
  const std::size_t keypoints = keypoint_values(names_file);

  std::set<fs::path> unused;
  for (const fs::path& file : files_below(request.truth)) {
    if (file.extension() == ".txt" && file.filename() != "classes.txt") unused.insert(file);
  }
  const std::set<fs::path> present = unused;
  const std::vector<fs::path> files = label_files_of(pictures, request.truth, present);
  std::set<fs::path> folders;
  for (const fs::path& file : files) {
    if (present.contains(file)) folders.insert(file.parent_path());
  }

  Examples backgrounds;
  Examples elsewhere;
  for (std::size_t i = 0; i < files.size(); ++i) {
    // A folder of pictures with no labels at all is another split of the data set, and not an empty scene.
    if (!folders.contains(files[i].parent_path())) {
      elsewhere.add(pictures.files[i]);
      continue;
    }
    AnnotatedPicture& picture = truth.pictures[i] = {pictures.files[i]};
    if (present.contains(files[i])) {
      picture.objects = read_yolo_file(request.truth / files[i], truth.names, keypoints);
    } else {
      backgrounds.add(picture.file);
    }
    unused.erase(files[i]);
  }
  Examples orphans;
  for (const fs::path& file : unused) {
    if (folders.contains(file.parent_path())) orphans.add(file);
  }
  backgrounds.note("scored as having no objects, for want of a label file", truth);
  elsewhere.note("left out, as their folder has no labels", truth);
  orphans.note("left out, as they have no picture", truth);
  if (folders.size() > 1)
    truth.notes.push_back(message("the labels of {} folders are scored together", folders.size()));
  return truth;
}

}  // namespace ocellus::evaluation
