// ocellusdetect: runs an object detector, and adds the objects to the frame's results.
#include "elements/inference/analyser.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Detect : public Analyser {
 public:
  static constexpr ElementInfo info{"detect", "Object detector",
                                    "Detects objects in frames, in tiles of frames, or inside other objects",
                                    Media::mapped_video};

  static void properties(PropertyTable<Settings>& table) {
    add_common_properties(table);
    add_iou_threshold(table);
    add_tiles(table);
    table.include<FilterSettings>();
  }

  static Setup prepare(const Settings& settings) {
    return {settings, [](const LoadedModel& model) {
              model.image.get();  // Throws unless the model takes images.
              check(model.decoder.get().finds_objects(),
                    "{} describes an image rather than finding objects in it; use ocellusclassify",
                    model.name);
            }};
  }

  using Analyser::Analyser;
};

}  // namespace

ElementClass detect_element() { return describe_element<Detect>(); }

}  // namespace ocellus
