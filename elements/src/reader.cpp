#include "elements/src/reader.hpp"

#include <gio/gio.h>

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "elements/src/playlist_trust.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/errors.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool has_type(GstElement* element, const char* name) {
  return g_type_is_a(G_OBJECT_TYPE(element), g_type_from_name(name));
}

/// Returns a new reference.
GTlsDatabase* read_ca_file(const SourceSettings& settings) {
  g_autoptr(GError) error = nullptr;
  GTlsDatabase* const database = g_tls_file_database_new(absolute(settings.ca_file).c_str(), &error);
  if (database == nullptr) fail("ca-file: {}", error->message);
  return database;
}

void trust_ca_file(GstElement* reader, const SourceSettings& settings) {
  if (settings.ca_file.empty()) return;
  g_autoptr(GTlsDatabase) database = read_ca_file(settings);
  g_object_set(reader, "tls-database", database, nullptr);
}

bool is_in_file(GTlsCertificate* certificate, const std::filesystem::path& file) {
  g_autolist(GTlsCertificate) listed = g_tls_certificate_list_new_from_file(file.c_str(), nullptr);
  for (const GList* link = listed; link != nullptr; link = link->next) {
    if (g_tls_certificate_is_same(certificate, G_TLS_CERTIFICATE(link->data))) return true;
  }
  return false;
}

std::string describe_certificate(GTlsCertificateFlags flaws) {
  constexpr std::array<std::pair<GTlsCertificateFlags, const char*>, 4> reasons{{
      {G_TLS_CERTIFICATE_UNKNOWN_CA, "no trusted authority signed it (`ca-file` names those to trust)"},
      {G_TLS_CERTIFICATE_BAD_IDENTITY, "it is for another host name"},
      {G_TLS_CERTIFICATE_NOT_ACTIVATED, "it is not valid yet"},
      {G_TLS_CERTIFICATE_EXPIRED, "it has expired"},
  }};
  std::vector<std::string> found;
  for (const auto& [flaw, reason] : reasons) {
    if ((flaws & flaw) != 0) found.emplace_back(reason);
  }
  return "the server's certificate is refused: " +
         (found.empty() ? "it is revoked or insecure" : join(found, ", and "));
}

/// rtspsrc calls this for a certificate that failed its checks, and would itself only say that it cannot
/// connect.
gboolean on_bad_certificate(GstElement* reader, GTlsConnection* /*connection*/, GTlsCertificate* certificate,
                            GTlsCertificateFlags flaws, const SourceSettings* settings) {
  // A camera's own certificate rarely names its address. If ca-file lists that very certificate, that is
  // proof enough of the camera's identity.
  if (flaws == G_TLS_CERTIFICATE_BAD_IDENTITY && is_in_file(certificate, settings->ca_file)) return TRUE;
  post_error(reader, bus_code_for(ErrorKind::not_permitted), describe_certificate(flaws));
  return FALSE;
}

/// Spares the network the streams that would not be decoded.
gboolean on_rtsp_stream(GstElement* /*reader*/, guint /*number*/, GstCaps* caps,
                        const SourceSettings* settings) {
  return static_cast<gboolean>(!is_unwanted_rtp(caps, *settings));
}

void set_up_rtsp_reader(GstElement* reader, const SourceSettings& settings) {
  g_object_set(reader, "latency", static_cast<guint>(settings.latency), nullptr);
  gst_util_set_object_arg(G_OBJECT(reader), "protocols",
                          settings.transport == SourceSettings::Transport::tcp ? "tcp" : "udp+udp-mcast");
  trust_ca_file(reader, settings);
  auto* const data = const_cast<SourceSettings*>(&settings);  // NOLINT: GLib's user data is not const.
  g_signal_connect(reader, "accept-certificate", G_CALLBACK(on_bad_certificate), data);
  g_signal_connect(reader, "select-stream", G_CALLBACK(on_rtsp_stream), data);
}

}  // namespace

Ref<GstElement> make_reader(const SourceSettings& settings) {
  g_autoptr(GError) error = nullptr;
  GstElement* const created = gst_element_make_from_uri(GST_URI_SRC, settings.uri.c_str(), nullptr, &error);
  if (created == nullptr) fail("{}", error != nullptr ? error->message : "it cannot be opened");
  Ref<GstElement> reader(GST_ELEMENT(gst_object_ref_sink(created)));
  if (has_type(created, "GstRTSPSrc")) set_up_rtsp_reader(created, settings);
  set_up_http_reader(created, settings);
  return reader;
}

void set_up_http_reader(GstElement* element, const SourceSettings& settings) {
  if (!has_type(element, "GstSoupHTTPSrc")) return;
  // souphttpsrc's own retries would hide a lost connection.
  g_object_set(element, "retries", 0, "timeout", 0U, nullptr);
  trust_ca_file(element, settings);
}

void set_up_playlist_readers(GstElement* pipeline, const SourceSettings& settings) {
  if (settings.ca_file.empty()) return;
  g_autoptr(GTlsDatabase) database = read_ca_file(settings);
  trust_for_playlists(pipeline, database);
}

std::string describe_failed_request(GstMessage* error, const SourceSettings& settings) {
  if (has_type(GST_ELEMENT(error->src), "GstRTSPSrc") &&
      bus_error_text(error).find("Failed to connect") != std::string::npos) {
    return message("the connection failed: the server cannot be reached, or refuses {} on that port",
                   lower_case(settings.uri).starts_with("rtsps") ? "TLS connections" : "connections");
  }
  const BusCode code = bus_code_of(error);
  if (!has_type(GST_ELEMENT(error->src), "GstSoupHTTPSrc") || code.domain != GST_STREAM_ERROR) return "";
  if (!lower_case(settings.uri).starts_with("https:")) return "the server cannot be reached";
  return "the server cannot be reached, or its certificate is refused (`ca-file` names those to trust)";
}

void expect_certificates(const std::filesystem::path& file) {
  g_autoptr(GError) error = nullptr;
  g_autolist(GTlsCertificate) listed = g_tls_certificate_list_new_from_file(file.c_str(), &error);
  if (error != nullptr) fail("ca-file: {}", error->message);
  check(listed != nullptr, "ca-file: expected certificates in PEM format in {}, found none", file.string());
}

bool is_unwanted_rtp(const GstCaps* caps, const SourceSettings& settings) {
  if (caps == nullptr || gst_caps_get_size(caps) == 0) return false;
  const GstStructure* const fields = gst_caps_get_structure(caps, 0);
  const char* const media = gst_structure_get_string(fields, "media");
  // A transport stream is announced as video, and may carry sound too.
  if (g_strcmp0(gst_structure_get_string(fields, "encoding-name"), "MP2T") == 0) return false;
  return media != nullptr && std::string_view(media) != settings.media_name();
}

}  // namespace ocellus
