// Debug categories, and the codes of bus errors. The codes are those of gst/gsterror.h.
#include <gmock/gmock.h>

#include "elements/base/element.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

struct PostedError {
  Ref<GError> error;
  std::string debug;

  bool is(GQuark domain, int code) const { return g_error_matches(error.get(), domain, code); }
};

PostedError first_error(const std::string& elements) {
  const Ref<GstElement> pipeline(GST_ELEMENT(gst_object_ref_sink(
      gst_parse_launch(("videotestsrc num-buffers=3 ! " + elements + " ! fakesink").c_str(), nullptr))));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const Ref<GstMessage> message(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 60 * GST_SECOND, GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (!message) throw std::runtime_error("no error from " + elements);
  GError* error = nullptr;
  g_autofree char* debug = nullptr;
  gst_message_parse_error(message.get(), &error, &debug);
  return {Ref<GError>(error), debug};
}

TEST(BusErrors, AFullDiskHasItsOwnCodeAndNamesTheWriter) {
  const PostedError posted = first_error("ocelluspublish add-empty-results=true file-path=/dev/full");
  EXPECT_TRUE(posted.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT));
  EXPECT_THAT(posted.debug, testing::HasSubstr("elements/publish/"));
}

TEST(BusErrors, ADamagedModelDiffersFromAMissingOne) {
  const TemporaryFolder folder;
  const PostedError damaged = first_error("ocellusdetect model=" + folder.write("a.onnx", "text").string());
  EXPECT_TRUE(damaged.is(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT));
  EXPECT_THAT(damaged.debug, testing::HasSubstr("runtime/formats/"));
  for (const char* missing : {"b.onnx", "b.xml", "b.yaml"}) {
    EXPECT_TRUE(first_error("ocellusdetect model=" + (folder / missing).string())
                    .is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND))
        << missing;
  }
}

TEST(BusErrors, AModelOfTheWrongKindCannotBeInitialised) {
  Toys toys;
  EXPECT_TRUE(
      first_error("ocellusdetect model=" + toys.loudness()).is(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT));
}

TEST(BusErrors, WrongPropertiesAreSettings) {
  for (const char* element : {"ocellusdetect", "ocellussnapshot path=a.gif", "ocelluszones areas=3"})
    EXPECT_TRUE(first_error(element).is(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS)) << element;
}

TEST(BusErrors, UnsuitableCapsAreAFormatError) {
  EXPECT_TRUE(first_error("jpegenc ! ocellusimport").is(GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT));
}

TEST(DebugCategories, EveryElementHasOne) {
  std::vector<std::string> wanted{"ocellus-pipeline", "ocellus-serving"};
  for (const ElementClass* element : element_classes())
    wanted.push_back(std::string("ocellus") + element->info.name);
  ASSERT_THAT(wanted, testing::Contains("ocellusdetect"));

  std::vector<std::string> names;
  g_autoptr(GSList) categories = gst_debug_get_all_categories();
  for (const GSList* link = categories; link != nullptr; link = link->next)
    names.emplace_back(gst_debug_category_get_name(static_cast<GstDebugCategory*>(link->data)));
  EXPECT_THAT(names, testing::IsSupersetOf(wanted));
}

}  // namespace
}  // namespace ocellus::test
