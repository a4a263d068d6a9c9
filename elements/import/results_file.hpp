#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// A file of JSON lines, in any order and of any number of streams. Only their places are kept in memory.
class ResultsFile {
 public:
  /// Reads every line once, so that a mistake is found before any frame is played.
  explicit ResultsFile(std::filesystem::path path);

  /// The recorded stream that stands for `wanted`: the one of that name, or else the only one.
  std::string stream_for(const std::string& wanted, bool exactly) const;
  /// A file to read with results(). Each reader has its own.
  std::ifstream open() const;
  /// In a frame of that size. Nothing if there is no such line.
  std::optional<FrameResults> results(std::ifstream& file, const std::string& stream, std::int64_t frame,
                                      int width, int height) const;

 private:
  std::filesystem::path path_;
  /// By stream and frame.
  std::map<std::string, std::map<std::int64_t, std::streamoff>> offsets_;
};

}  // namespace ocellus
