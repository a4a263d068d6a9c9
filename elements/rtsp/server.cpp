#include "elements/rtsp/server.hpp"

#include <gst/rtsp-server/rtsp-server.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "elements/support/launch/h264_encoder.hpp"
#include "elements/support/launch/launch.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

struct ObjectUnref {
  void operator()(gpointer object) const { g_object_unref(object); }
};
template <class T>
using OwnedObject = std::unique_ptr<T, ObjectUnref>;

/// The role of a viewer who has not logged in.
constexpr const char* anonymous_role = "anyone";

GstRTSPToken* token_for(const char* role) {
  return gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, role, nullptr);
}

void allow(GstRTSPMediaFactory* factory, const char* role, bool may_watch) {
  // Always grant ACCESS. Without it, the server reports that the stream does not exist instead of asking the
  // viewer to log in.
  gst_rtsp_media_factory_add_role(factory, role, GST_RTSP_PERM_MEDIA_FACTORY_ACCESS, G_TYPE_BOOLEAN, TRUE,
                                  GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, G_TYPE_BOOLEAN,
                                  static_cast<gboolean>(may_watch), nullptr);
}

/// Returns a factory whose viewers all share one encoder. The stock factory creates an encoder for each
/// variant of the URI, but we push frames to only one.
OwnedObject<GstRTSPMediaFactory> new_factory() {
  const auto initialize_class = [](gpointer object_class, gpointer /*data*/) {
    GST_RTSP_MEDIA_FACTORY_CLASS(object_class)->gen_key =
        [](GstRTSPMediaFactory* /*factory*/, const GstRTSPUrl* /*url*/) { return g_strdup("all viewers"); };
  };
  static const GType type = g_type_register_static_simple(
      GST_TYPE_RTSP_MEDIA_FACTORY, "OcellusMediaFactory", sizeof(GstRTSPMediaFactoryClass), initialize_class,
      sizeof(GstRTSPMediaFactory), nullptr, G_TYPE_FLAG_FINAL);
  return OwnedObject<GstRTSPMediaFactory>(GST_RTSP_MEDIA_FACTORY(g_object_new(type, nullptr)));
}

/// An RTSP server for one host and port, which runs in its own thread.
class Listener {
 public:
  Listener(const std::string& host, int port) {
    gst_rtsp_server_set_address(server_.get(), host.c_str());
    gst_rtsp_server_set_service(server_.get(), std::to_string(port).c_str());
    g_autoptr(GstRTSPToken) anonymous_token = token_for(anonymous_role);
    gst_rtsp_auth_set_default_token(auth_.get(), anonymous_token);
    gst_rtsp_server_set_auth(server_.get(), auth_.get());
    // A viewer of a camera that is down waits for a frame, and must not block the other viewers.
    const OwnedObject<GstRTSPThreadPool> threads(gst_rtsp_server_get_thread_pool(server_.get()));
    gst_rtsp_thread_pool_set_max_threads(threads.get(), 32);

    g_autoptr(GError) error = nullptr;
    g_autoptr(GSource) accept_source = gst_rtsp_server_create_source(server_.get(), nullptr, &error);
    if (accept_source == nullptr) {
      fail("cannot listen at {}:{}: {}", host, port, error != nullptr ? error->message : "no reason given");
    }
    g_source_attach(accept_source, context_.get());
    g_autoptr(GSource) cleanup_timer = g_timeout_source_new_seconds(5);
    g_source_set_callback(cleanup_timer, remove_expired_sessions, server_.get(), nullptr);
    g_source_attach(cleanup_timer, context_.get());
    thread_ = std::thread([this] {
      while (!closing_) g_main_context_iteration(context_.get(), TRUE);
    });
  }

  ~Listener() {
    closing_ = true;
    g_main_context_wakeup(context_.get());
    thread_.join();
    const auto close = [](GstRTSPServer* /*server*/, GstRTSPClient* /*client*/, gpointer /*unused*/) {
      return GST_RTSP_FILTER_REMOVE;
    };
    gst_rtsp_server_client_filter(server_.get(), close, nullptr);
  }

  void add(const RtspEndpoint& endpoint, OwnedObject<GstRTSPMediaFactory> factory) {
    const std::scoped_lock lock(mutex_);
    check(paths_.insert(endpoint.path).second, "another stream is already served at {}", endpoint.path);
    allow(factory.get(), anonymous_role, endpoint.user.empty());
    if (!endpoint.user.empty()) {
      // The role is derived from the credentials, so they give access only to streams configured with them.
      const Ref<gchar> basic(gst_rtsp_auth_make_basic(endpoint.user.c_str(), endpoint.password.c_str()));
      const Ref<gchar> digest(g_compute_checksum_for_string(G_CHECKSUM_SHA256, basic.get(), -1));
      const std::string role = message("viewer-{}", digest.get());
      g_autoptr(GstRTSPToken) token = token_for(role.c_str());
      gst_rtsp_auth_add_basic(auth_.get(), basic.get(), token);
      allow(factory.get(), role.c_str(), true);
    }
    gst_rtsp_mount_points_add_factory(mounts_.get(), endpoint.path.c_str(), factory.release());
  }

  /// Removes a stream and disconnects its viewers, so that they reconnect to any stream that replaces it.
  void remove(std::string path) {
    const auto close_if_watching = [](GstRTSPServer* /*server*/, GstRTSPClient* client, gpointer watched) {
      return watches(client, *static_cast<std::string*>(watched)) ? GST_RTSP_FILTER_REMOVE
                                                                  : GST_RTSP_FILTER_KEEP;
    };
    const std::scoped_lock lock(mutex_);
    gst_rtsp_mount_points_remove_factory(mounts_.get(), path.c_str());
    gst_rtsp_server_client_filter(server_.get(), close_if_watching, &path);
    paths_.erase(path);
  }

 private:
  static bool watches(GstRTSPClient* client, const std::string& path) {
    GList* const sessions = gst_rtsp_client_session_filter(client, nullptr, nullptr);
    bool found = false;
    for (const GList* link = sessions; link != nullptr && !found; link = link->next) {
      gint matched = 0;
      found = gst_rtsp_session_get_media(GST_RTSP_SESSION(link->data), path.c_str(), &matched) != nullptr &&
              matched == std::ssize(path);
    }
    g_list_free_full(sessions, g_object_unref);
    return found;
  }

  static gboolean remove_expired_sessions(gpointer server) {
    const OwnedObject<GstRTSPSessionPool> sessions(gst_rtsp_server_get_session_pool(GST_RTSP_SERVER(server)));
    gst_rtsp_session_pool_cleanup(sessions.get());
    return G_SOURCE_CONTINUE;
  }

  OwnedObject<GstRTSPServer> server_{gst_rtsp_server_new()};
  OwnedObject<GstRTSPMountPoints> mounts_{gst_rtsp_server_get_mount_points(server_.get())};
  OwnedObject<GstRTSPAuth> auth_{gst_rtsp_auth_new()};
  /// Destroying the context closes the listening socket.
  std::unique_ptr<GMainContext, decltype(&g_main_context_unref)> context_{g_main_context_new(),
                                                                          g_main_context_unref};
  std::mutex mutex_;
  std::set<std::string> paths_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

/// A weak reference to the appsrc that feeds a stream's shared encoder. The server's threads set it when the
/// first viewer connects, and it is null while there are no viewers.
struct PushSource {
  PushSource() { g_weak_ref_init(&source, nullptr); }
  ~PushSource() { g_weak_ref_clear(&source); }
  GWeakRef source{};
};

class ServedStream final : public RtspStream {
 public:
  explicit ServedStream(const RtspEndpoint& endpoint)
      : path_(endpoint.path),
        listener_(find_or_make<Listener>(message("{} {}", endpoint.host, endpoint.port), [&] {
          return std::make_shared<Listener>(endpoint.host, endpoint.port);
        })) {
    OwnedObject<GstRTSPMediaFactory> factory = new_factory();
    const std::string line = message(
        "( appsrc name=inlet is-live=true format=time do-timestamp=true min-latency=0 max-bytes=0 "
        "max-buffers=2 leaky-type=downstream ! {} ! rtph264pay name=pay0 config-interval=-1 )",
        launch_text(h264_encoder_chain(true)));
    gst_rtsp_media_factory_set_launch(factory.get(), line.c_str());
    gst_rtsp_media_factory_set_shared(factory.get(), TRUE);
    g_signal_connect_data(
        factory.get(), "media-configure", G_CALLBACK(on_first_viewer), new std::shared_ptr(appsrc_),
        [](gpointer appsrc, GClosure* /*closure*/) {
          delete static_cast<std::shared_ptr<PushSource>*>(appsrc);
        },
        GConnectFlags{});
    listener_->add(endpoint, std::move(factory));
  }

  ~ServedStream() override { listener_->remove(path_); }

  bool push(GstBuffer* frame, GstCaps* caps) override {
    const Ref<GstElement> source(static_cast<GstElement*>(g_weak_ref_get(&appsrc_->source)));
    if (!source) return false;
    // The encoder's pipeline has its own clock, so clear the timestamps and let appsrc set new ones.
    const Ref<GstBuffer> copy(gst_buffer_copy(frame));
    copy->pts = copy->dts = GST_CLOCK_TIME_NONE;
    const Ref<GstSample> sample(gst_sample_new(copy.get(), caps, nullptr, nullptr));
    // A flow error affects only the viewers, and must not stop the analysis.
    GstFlowReturn ignored = GST_FLOW_OK;
    g_signal_emit_by_name(source.get(), "push-sample", sample.get(), &ignored);
    return true;
  }

 private:
  static void on_first_viewer(GstRTSPMediaFactory* /*factory*/, GstRTSPMedia* media,
                              const std::shared_ptr<PushSource>* appsrc) {
    const Ref<GstElement> bin(gst_rtsp_media_get_element(media));
    g_weak_ref_set(&(*appsrc)->source, element_named(bin.get(), "inlet").get());
  }

  std::string path_;
  std::shared_ptr<Listener> listener_;
  std::shared_ptr<PushSource> appsrc_ = std::make_shared<PushSource>();
};

}  // namespace

void check_rtsp_support() { expect_h264_encoder(); }

std::unique_ptr<RtspStream> serve_rtsp(const RtspEndpoint& endpoint) {
  return std::make_unique<ServedStream>(endpoint);
}

}  // namespace ocellus
