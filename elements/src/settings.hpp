#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "elements/base/reconnection.hpp"

namespace ocellus {

/// The properties of ocellussrc.
struct SourceSettings : Reconnection {
  enum class Content : std::uint8_t { video, audio };
  enum class Transport : std::uint8_t { tcp, udp };

  /// Exactly one of `uri` and `launch` is set.
  std::string uri;
  std::string launch;
  /// The stream that ocellusrecord and ocellusclip copy in place of this one.
  std::string record_uri;
  Content media = Content::video;
  /// 0 for no limit.
  double fps = 0;
  Transport transport = Transport::tcp;
  /// In milliseconds.
  int latency = 200;
  std::filesystem::path ca_file;
  /// The seconds between requests for a still picture over HTTP.
  std::optional<double> poll_interval;
  /// When a recording's first frame was captured, as text.
  std::string start_time;
  /// The frame rate at which the pictures of the folder at `uri` are played, or else 0.
  double sequence = 0;

  static void properties(PropertyTable<SourceSettings>& table);
  /// Throws an Error if the settings cannot work. Nothing is opened but `ca_file`.
  void validate() const;

  /// The settings that `record_uri` is read with.
  SourceSettings for_record_uri() const;

  bool is_audio() const { return media == Content::audio; }
  const char* media_name() const { return is_audio() ? "audio" : "video"; }
  /// In nanoseconds since the Unix epoch.
  std::optional<std::int64_t> start() const;
  bool is_file() const;
  /// The path of a file: URI, or else an empty path. With `sequence`, a picture stands for its folder.
  std::filesystem::path file() const;
  /// What messages call the source. It may hold a password.
  std::string address() const;
};

}  // namespace ocellus
