// Groups of properties that the inference elements share. An element's Settings inherits the groups it needs.
#pragma once

#include "elements/base/property.hpp"
#include "ocellus/runtime/compiled_model.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct ModelSettings {
  std::string model;
  std::filesystem::path model_proc;

  static void properties(PropertyTable<ModelSettings>& table);
};

/// Preprocessing overrides, in the syntax of a model card (the YAML file that describes a model). An empty or
/// 0 value comes from the card or model.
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

/// Where the model runs, and how its inputs are batched.
struct ServingSettings {
  std::string device = "CPU";
  ComputePrecision precision = ComputePrecision::f32;
  Yaml device_options;
  int batch_size = 0;
  int batch_timeout = 0;
  /// Only some elements have this property, so properties() does not add it.
  bool incremental = false;

  static void properties(PropertyTable<ServingSettings>& table);
};

struct DecoderSettings {
  Yaml decoder;
  std::filesystem::path labels_file;
  std::optional<double> threshold;
  std::vector<std::string> classes;
  /// Only some elements have these two properties: see add_iou_threshold() and add_attribute_name().
  std::optional<double> iou_threshold;
  std::string attribute_name;

  static void properties(PropertyTable<DecoderSettings>& table);
};

/// Which objects a detector drops for their place or their size.
struct FilterSettings {
  Yaml ignore;
  double min_size = 0;
  double max_size = 1;

  static void properties(PropertyTable<FilterSettings>& table);
};

enum class InferenceRegion : std::uint8_t { full_frame, roi_list };

/// Which frames, objects and tiles the model runs on.
struct RegionSettings {
  InferenceRegion inference_region = InferenceRegion::full_frame;
  std::vector<std::string> object_class;
  int max_objects = 0;
  int inference_interval = 1;
  bool gated = false;
  /// Below the tracker's default max-age, so that the tracks of still objects last.
  double gate_timeout = 2;
  /// Only some elements have these three properties, so properties() does not add them.
  std::string tiles = "1x1";
  double tile_overlap = 0.2;
  int reclassify_interval = 1;

  static void properties(PropertyTable<RegionSettings>& table);
};

/// This property is added separately because its default differs between elements.
template <class Settings>
void add_inference_region(PropertyTable<Settings>& table) {
  table
      .add("inference-region", &Settings::inference_region,
           "What the model runs on: the whole frame, or each object that an upstream element found")
      .one_of({"full-frame", "roi-list"});
}

template <class Settings>
void add_tiles(PropertyTable<Settings>& table) {
  table.add("tiles", &Settings::tiles,
            "Columns and rows of overlapping tiles, such as 3x2. Each is analysed separately, to find small "
            "objects");
  table.add("tile-overlap", &Settings::tile_overlap, "The fraction of a tile that overlaps its neighbour")
      .range(0.05, 0.5);
}

template <class Settings>
void add_iou_threshold(PropertyTable<Settings>& table) {
  table
      .add("iou-threshold", &Settings::iou_threshold,
           "Non-maximum suppression drops the weaker of two boxes of one class whose IoU exceeds this; -1 "
           "uses the model's default")
      .range(0, 1);
}

template <class Settings>
void add_attribute_name(PropertyTable<Settings>& table) {
  table.add("attribute-name", &Settings::attribute_name,
            "The key of the result in JSON, such as color; by default the model's name for it");
}

}  // namespace ocellus
