#include "models/cards/labels.hpp"

#include "models/cards/model_files.hpp"
#include "models/cards/numbered_labels.hpp"
#include "models/cards/settings.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view coco_classes =
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,"
    "tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,"
    "tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,"
    "hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,"
    "keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,"
    "hair drier,toothbrush";

Yaml list_by_class_id(const Yaml& map) {
  Yaml list = map;
  list.kind = Yaml::Kind::list;
  list.keys.clear();
  std::vector<bool> seen(map.keys.size());
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    const auto id = static_cast<std::size_t>(map.keys[i].integer());
    if (id >= seen.size() || seen[id]) {
      map.keys[i].fail_expecting(message("each class number from 0 to {} once", seen.size() - 1));
    }
    seen[id] = true;
    list.items[id] = map.items[i];
  }
  return list;
}

Labels trimmed_labels(const Yaml& list, bool keep_space) {
  Labels labels;
  for (const Yaml& item : list.list()) {
    if (item.is_null()) item.fail_expecting("a label (put null and ~ in quotes)");
    const std::string_view label = trimmed(item.text());
    labels.emplace_back(keep_space && label.empty() && !item.scalar.empty() ? " " : label);
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) list.fail("there are no labels");
  // Skipping an empty line, or keeping it, could shift every later label to the wrong class.
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].empty())
      list.items[i].fail(message("label {} is empty; name the class or remove the line", i));
  }
  return labels;
}

}  // namespace

Yaml label_list(const Yaml& value, const std::filesystem::path& folder) {
  if (value.is_list()) return value;
  if (value.is_map()) return list_by_class_id(value);
  if (!value.is_scalar()) value.fail_expecting("a list of labels, a file or 'coco'");
  if (lower_case(value.scalar) == "coco") return yaml_list(split(coco_classes, ','), value.where());
  return with_context([&] { return value.where(); },
                      [&] {
                        const std::filesystem::path file = file_named_by_card(folder, value.scalar);
                        // Reading a pipe or a terminal would block.
                        std::error_code unreadable;
                        check(!is_other(file, unreadable), "{}: is not an ordinary file", file.string());
                        return read_label_file(file);
                      });
}

Yaml read_label_file(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".yaml" || extension == ".yml" || extension == ".json") {
    const Yaml file = Yaml::load(path);
    const Yaml& names = file.is_map() && file.find("names") != nullptr ? file.at("names") : file;
    if (!names.is_map() && !names.is_list()) names.fail_expecting("a list of labels");
    return names.is_map() ? list_by_class_id(names) : names;
  }
  Yaml list = yaml_list(split(read_text(path), '\n'), path.string());
  int line = 0;
  for (Yaml& item : list.items) {
    item.line = ++line;
    item.column = 1;
  }
  if (list.items.back().scalar.empty()) list.items.pop_back();
  return labels_of_numbered_lines(list).value_or(std::move(list));
}

Labels class_names(const Yaml& list) { return trimmed_labels(list, false); }

Labels optional_names(const Yaml& list) {
  Labels labels;
  for (const Yaml& item : list.list()) labels.emplace_back(trimmed(item.text()));
  return labels;
}

Labels characters(const Yaml& list) { return trimmed_labels(list, true); }

}  // namespace ocellus
