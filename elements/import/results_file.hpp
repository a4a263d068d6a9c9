// Random access, by stream and frame number, to the results in a JSON Lines file.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// The lines may be in any order and from any number of streams. Only their offsets are kept in memory.
class ResultsFile {
 public:
  /// Reads every line once, so that an invalid one is reported before any frame is played.
  explicit ResultsFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// The number of frames that have a line, over all streams.
  std::size_t frame_count() const;
  /// Returns the name of the stream to replay: `wanted` if the file has it or is empty, or else, unless
  /// `exactly` is set, the file's only stream. Throws if neither applies.
  std::string stream_for(const std::string& wanted, bool exactly) const;
  /// Opens the file for use with results(). Each reader needs its own handle.
  std::ifstream open() const;
  /// Returns a frame's results, scaled to `width` by `height`, or nullopt if the file has no line for it.
  std::optional<FrameResults> results(std::ifstream& file, const std::string& stream, std::int64_t frame,
                                      int width, int height) const;

 private:
  std::filesystem::path path_;
  /// The byte offset of each line, by stream name and frame number.
  std::map<std::string, std::map<std::int64_t, std::streamoff>> offsets_;
};

}  // namespace ocellus
