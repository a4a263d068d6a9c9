// COCO's annotation files: https://cocodataset.org/#format-data
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "tools/evaluation/truth_formats.hpp"

namespace ocellus::evaluation {
namespace {

using Json = nlohmann::json;

/// Calls `use` for each item of a top-level list, and names the item in any error.
void for_each_item(const Json& root, const char* list, const std::function<void(const Json&)>& use) {
  check(
      root.contains(list) && root[list].is_array(),
      "expected COCO's annotations, with the lists `images`, `annotations` and `categories`; `{}` is missing",
      list);
  std::size_t index = 0;
  for (const Json& item : root[list]) {
    with_context(
        [&] { return message("{}[{}]", list, index); },
        [&] {
          try {
            use(item);
          } catch (const Json::exception& error) {
            fail("{}", std::string_view(error.what()).substr(std::string_view(error.what()).find(' ') + 1));
          }
        });
    ++index;
  }
}

/// Reads an item's key, and names it if its value is of another type.
template <class T>
T member_of(const Json& item, const char* key, std::string_view expected) {
  const Json& value = item.at(key);
  try {
    return value.get<T>();
  } catch (const Json::type_error&) {
    fail("expected `{}` to be {}, found {:.80}", key, expected, value.dump(-1, ' ', true));
  }
}

/// Finds a picture by the end of its path, as tools write it with folders of their own in front, or without
/// the subfolder that it is in.
class PictureFinder {
 public:
  explicit PictureFinder(const std::vector<std::filesystem::path>& files) {
    for (const std::filesystem::path& file : files) by_name_.emplace(file.filename(), file);
  }

  /// Empty if there is no such picture.
  std::filesystem::path find(std::string name) const {
    std::ranges::replace(name, '\\', '/');
    const std::filesystem::path wanted = std::filesystem::path(name).lexically_normal();
    const std::string tail = "/" + wanted.string();
    std::vector<std::filesystem::path> found;
    for (auto [entry, end] = by_name_.equal_range(wanted.filename()); entry != end; ++entry) {
      const std::string own = "/" + entry->second.string();
      if (own == tail) return entry->second;
      if (own.ends_with(tail) || tail.ends_with(own)) found.push_back(entry->second);
    }
    if (found.size() > 1) fail("'{}' could be {} or {}", name, found[0].string(), found[1].string());
    return found.empty() ? std::filesystem::path() : found.front();
  }

 private:
  std::multimap<std::string, std::filesystem::path> by_name_;
};

bool is_crowd(const Json& annotation) {
  const Json flag = annotation.value("iscrowd", Json());
  if (flag.is_boolean()) return flag.get<bool>();
  return !flag.is_null() && member_of<double>(annotation, "iscrowd", "0 or 1") != 0;
}

int side_of(const Json& image, const char* key) {
  if (image.value(key, Json()).is_null()) return 0;
  return static_cast<int>(whole_number(member_of<double>(image, key, "a number"), "a size", 0, 1'000'000));
}

/// Returns each picture's number by its id, with none for a picture that is not there. Numbers follow the
/// order of the ids, by which pycocotools breaks ties.
std::map<Json, std::optional<std::size_t>> read_images(const Json& root, const PictureFiles& pictures,
                                                       Truth& truth) {
  const PictureFinder finder(pictures.files);
  std::map<Json, AnnotatedPicture> images;
  std::map<std::filesystem::path, std::string> used;
  Examples missing;
  for_each_item(root, "images", [&](const Json& image) {
    const auto name = member_of<std::string>(image, "file_name", "text");
    AnnotatedPicture picture{finder.find(name), side_of(image, "width"), side_of(image, "height")};
    if (picture.height == 0) picture.width = 0;
    if (picture.file.empty()) {
      missing.add(name);
    } else if (const auto [other, is_new] = used.emplace(picture.file, name); !is_new) {
      fail("'{}' and '{}' are both the picture {}", other->second, name, picture.file.string());
    }
    check(images.emplace(image.at("id"), picture).second, "the id {} is used twice", image.at("id").dump());
  });
  check(!used.empty(), "none of its pictures is in {}: expected {}, found {}", pictures.folder.string(),
        missing.empty() ? "none" : missing.text(), pictures.files.front().string());
  Examples unlisted;
  for (const std::filesystem::path& file : pictures.files) {
    if (!used.contains(file)) unlisted.add(file);
  }
  missing.note("left out, as the truth's pictures are not there", truth);
  unlisted.note("left out, as the truth does not list them", truth);

  std::map<Json, std::optional<std::size_t>> numbers;
  for (auto& [id, picture] : images) {
    numbers[id] = picture.file.empty() ? std::nullopt : std::optional(truth.pictures.size());
    if (numbers[id]) truth.pictures[*numbers[id]] = std::move(picture);
  }
  return numbers;
}

void read_annotations(const Json& root, const PictureFiles& pictures, Truth& truth) {
  const auto numbers = read_images(root, pictures, truth);
  std::map<Json, std::size_t> classes;
  for_each_item(root, "categories", [&](const Json& category) {
    check(classes.emplace(category.at("id"), truth.names.size()).second, "the id {} is used twice",
          category.at("id").dump());
    truth.names.push_back(member_of<std::string>(category, "name", "text"));
  });
  for_each_item(root, "annotations", [&](const Json& annotation) {
    const auto picture = numbers.find(annotation.at("image_id"));
    const auto label = classes.find(annotation.at("category_id"));
    check(picture != numbers.end(), "no image has the id {}", annotation.at("image_id").dump());
    check(label != classes.end(), "no category has the id {}", annotation.at("category_id").dump());
    const auto box = member_of<std::vector<double>>(annotation, "bbox", "a list of numbers");
    check(box.size() == 4, "expected a bbox of [x, y, width, height], found {} numbers", box.size());
    if (!picture->second) return;
    truth.pictures[*picture->second].objects.push_back(
        {box_at(box[0], box[1], box[2], box[3]), label->second,
         is_crowd(annotation) ? Annotation::Role::crowd : Annotation::Role::scored});
  });
}

}  // namespace

Truth read_coco_truth(const TruthRequest& request) {
  check(request.names.empty(), "--names has no effect, as a COCO file names its own classes");
  const PictureFiles pictures = list_pictures(request.data);
  Truth truth{.format = Truth::Format::coco, .data = pictures.folder};
  Json root;
  try {
    root = Json::parse(read_text(request.truth, max_truth_bytes));
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    fail("{}: is not JSON: {}", request.truth.string(), text.substr(text.find(' ') + 1));
  }
  with_context([&] { return request.truth.string(); }, [&] { read_annotations(root, pictures, truth); });
  expect_pixels(truth, request.truth);
  return truth;
}

}  // namespace ocellus::evaluation
