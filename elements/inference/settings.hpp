// The groups of properties that the inference elements share. An element's settings derive from those it has.
#pragma once

#include "elements/base/property.hpp"

namespace ocellus {

struct ModelSettings {
  std::string model;
  std::filesystem::path model_proc;

  static void properties(PropertyTable<ModelSettings>& table);
};

/// Each is as a card spells it; what is empty or 0 comes from the card or the model.
struct InputSettings {
  std::string color;
  std::string resize;
  std::string align;
  std::string pad;
  std::string mean;
  std::string scale;
  std::string layout;
  int width = 0;
  int height = 0;
  std::optional<double> margin;

  static void properties(PropertyTable<InputSettings>& table);
};

struct ServingSettings {
  std::string device = "CPU";
  int batch_size = 0;
  int batch_timeout = 0;

  static void properties(PropertyTable<ServingSettings>& table);
};

struct DecoderSettings {
  Yaml decoder;
  std::filesystem::path labels_file;
  std::optional<double> threshold;
  std::vector<std::string> classes;
  /// These two have rows of their own, as not every element has a use for them.
  std::optional<double> iou_threshold;
  std::string attribute_name;

  static void properties(PropertyTable<DecoderSettings>& table);
};

enum class InferenceRegion : std::uint8_t { full_frame, roi_list };

struct RegionSettings {
  InferenceRegion inference_region = InferenceRegion::full_frame;
  std::vector<std::string> object_class;
  int max_objects = 0;
  int inference_interval = 1;
  bool gated = false;
  /// These three have rows of their own.
  std::string tiles = "1x1";
  double tile_overlap = 0.2;
  int reclassify_interval = 1;

  static void properties(PropertyTable<RegionSettings>& table);
};

/// The default is that of the element's own settings.
template <class Settings>
void add_inference_region(PropertyTable<Settings>& table) {
  table
      .add("inference-region", &Settings::inference_region,
           "What the model looks at: the whole frame, or each object that an earlier step found")
      .one_of({"full-frame", "roi-list"});
}

template <class Settings>
void add_tiles(PropertyTable<Settings>& table) {
  table.add(
      "tiles", &Settings::tiles,
      "Columns and rows, as 3x2, of overlapping tiles that are analysed separately, to find small objects");
  table.add("tile-overlap", &Settings::tile_overlap, "The share of a tile that its neighbour also covers")
      .range(0.05, 0.5);
}

template <class Settings>
void add_iou_threshold(PropertyTable<Settings>& table) {
  table
      .add("iou-threshold", &Settings::iou_threshold,
           "Of two boxes of a class that overlap by more than this, the weaker is dropped; -1 is the model's "
           "own")
      .range(0, 1);
}

template <class Settings>
void add_attribute_name(PropertyTable<Settings>& table) {
  table.add("attribute-name", &Settings::attribute_name,
            "The key of the result in JSON, such as color; by default the model's own");
}

}  // namespace ocellus
