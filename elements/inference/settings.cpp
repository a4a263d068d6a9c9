#include "elements/inference/settings.hpp"

namespace ocellus {

using Kind = Property::Kind;

void ModelSettings::properties(PropertyTable<ModelSettings>& table) {
  table
      .add("model", &ModelSettings::model,
           "A zoo name, a model card, an .onnx or .xml file, or an export's folder")
      .as(Kind::model)
      .require();
  table.add("model-proc", &ModelSettings::model_proc,
            "A DL Streamer model-proc file that describes the model");
}

void InputSettings::properties(PropertyTable<InputSettings>& table) {
  using Self = InputSettings;
  table.add("color", &Self::color, "The input's colour format: RGB, BGR or gray; by default the model's");
  table.add("resize", &Self::resize,
            "How a region is fitted to the input: stretch, letterbox or crop; by default the model's method");
  table.add("align", &Self::align, "The position of a letterboxed image: center or top-left");
  table
      .add("pad", &Self::pad,
           "The padding value around a letterboxed image, from 0 to 255; one number, or one per channel")
      .as(Kind::list);
  table.add("mean", &Self::mean, "Subtracted from pixel values of 0 to 255; one number, or one per channel")
      .as(Kind::list);
  table
      .add("scale", &Self::scale,
           "Divides pixel values after the mean is subtracted; one number, or one per channel")
      .as(Kind::list);
  table.add("layout", &Self::layout,
            "The input's axes, such as NCHW or NHWC; by default read from its shape");
  table
      .add("width", &Self::width,
           "The input's width, if that dimension is dynamic; 0 derives it from the region")
      .range(0, 16384);
  table
      .add("height", &Self::height,
           "The input's height, if that dimension is dynamic; 0 derives it from the region")
      .range(0, 16384);
  table
      .add("margin", &Self::margin,
           "The fraction of an object's size to add on each side of its crop; -1 uses the model's default")
      .range(0, 1);
}

void ServingSettings::properties(PropertyTable<ServingSettings>& table) {
  using Self = ServingSettings;
  table.add("device", &Self::device, "Where the model runs; 'ocellus devices' lists the choices");
  table
      .add("precision", &Self::precision,
           "With f16, a device that is faster in half precision computes in it; 'ocellus verify' shows what "
           "that changes")
      .one_of({"f32", "f16"});
  table.add("device-options", &Self::device_options, "The settings of a vendor's device, as {name: value}");
  table
      .add("batch-size", &Self::batch_size,
           "The maximum number of samples in a batch, across all streams; 0 batches only small models, and "
           "only while every core is busy")
      .range(0, 256);
  table
      .add("batch-timeout", &Self::batch_timeout,
           "How many milliseconds a sample may wait for its batch to fill; 0 runs whatever is waiting")
      .range(0, 3'600'000);
}

void DecoderSettings::properties(PropertyTable<DecoderSettings>& table) {
  using Self = DecoderSettings;
  table.add("decoder", &Self::decoder,
            "How to decode the outputs, if the model does not specify it: a type such as yolox, or a card's "
            "decoder section such as {type: yolox, labels: coco}");
  table.add("labels-file", &Self::labels_file,
            "A text file with the name of a class on each line, which may start with the class's number");
  table.add("threshold", &Self::threshold, "The minimum confidence of a result; -1 uses the model's default")
      .range(0, 1)
      .while_playing();
  table.add("classes", &Self::classes, "Report only these classes, separated by commas; by default all")
      .while_playing();
}

void FilterSettings::properties(PropertyTable<FilterSettings>& table) {
  using Self = FilterSettings;
  table
      .add("ignore", &Self::ignore,
           "Polygons by name, as {poster: [[x, y], ...]} with x and y from 0 to 1. An object is dropped if "
           "more "
           "than half of its box lies in them")
      .while_playing();
  table
      .add("min-size", &Self::min_size,
           "Drop an object whose width and height are both below this fraction of the source picture's")
      .range(0, 1)
      .while_playing();
  table
      .add("max-size", &Self::max_size,
           "Drop an object whose width or height is above this fraction of the source picture's")
      .range(0, 1)
      .while_playing();
}

void RegionSettings::properties(PropertyTable<RegionSettings>& table) {
  using Self = RegionSettings;
  table.add("object-class", &Self::object_class,
            "With roi-list or gated, use only upstream objects of these classes, separated by commas");
  table.add(
      "max-objects", &Self::max_objects,
      "The most objects per frame; 0 means no limit. A full-frame detector reports the most confident. With "
      "roi-list it limits the objects that are analysed: those that have waited longest, then the most "
      "confident");
  table.add("inference-interval", &Self::inference_interval, "Analyse one frame in this many")
      .range(1, 1'000'000)
      .while_playing();
  table.add("gated", &Self::gated,
            "Analyse only frames in which an upstream element, such as a motion detector, found an object");
  table
      .add(
          "gate-timeout", &Self::gate_timeout,
          "With gated, analyse a whole frame anyway after this many seconds without one, to see objects that "
          "stand still; 0 never does")
      .range(0, 86400)
      .in(Unit::seconds);
}

}  // namespace ocellus
