// ocellusclassify: runs a classifier, or another model that adds attributes, keypoints or masks, on each
// detected object or on the whole frame.
#include "elements/inference/analyser.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Classify : public Analyser {
 public:
  static constexpr ElementInfo info{
      "classify", "Classifier", "Adds attributes, text, keypoints, masks or embeddings to objects or frames",
      Media::mapped_video};

  struct Settings : Analyser::Settings {
    Settings() { inference_region = InferenceRegion::roi_list; }
  };

  static void properties(PropertyTable<Settings>& table) {
    add_common_properties(table);
    add_attribute_name(table);
    table
        .add("reclassify-interval", &Settings::reclassify_interval,
             "Analyse a tracked object once in this many frames, and repeat its result in between; 0 "
             "analyses it only once")
        .while_playing();
  }

  static Setup prepare(const Settings& settings) {
    Sampling(settings).expect_objects_to_limit();
    return {settings, [](const LoadedModel& model) {
              model.image.get();  // Throws unless the model takes images.
              check(
                  !model.decoder.get().finds_objects(),
                  "{} finds objects; use ocellusdetect, with inference-region=roi-list to look inside others",
                  model.name);
            }};
  }

  using Analyser::Analyser;
};

}  // namespace

ElementClass classify_element() { return describe_element<Classify>(); }

}  // namespace ocellus
