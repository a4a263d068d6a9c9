// Random access, by stream, run and frame number, to the results in a JSON Lines file.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// The lines may be in any order and from any number of streams. Only their offsets are kept in memory.
class ResultsFile {
 public:
  /// The lines of one stream that have the same `run`, an id that changes whenever a live source's frame
  /// numbers start again. The results of a video file have one run, with an empty id.
  struct Run {
    std::string stream;
    std::string id;
    /// The byte offset of each line, by frame number.
    std::map<std::int64_t, std::streamoff> offsets;
  };

  /// Reads every line once, so that an invalid one is reported before any frame is played.
  explicit ResultsFile(std::filesystem::path path);
  /// Callers share one index for as long as one of them holds it and the file is unchanged.
  static std::shared_ptr<const ResultsFile> shared(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  /// The number of frames that have a line, over all streams and runs.
  std::size_t frame_count() const;
  /// The number of the first line that a killed process or a full disk cut short, or 0. Only a live source's
  /// results may have any.
  std::int64_t first_cut_line() const { return first_cut_line_; }
  /// Returns the name of the stream to replay: `wanted` if the file has it or is empty, or else, unless
  /// `exactly` is set, the file's only stream. Throws if neither applies.
  std::string stream_for(const std::string& wanted, bool exactly) const;
  std::size_t run_count(const std::string& stream) const;
  /// `wanted` is a run's id, or its place from 1, or empty for the last run. Returns null if the file is
  /// empty, and throws if the stream has no such run.
  const Run* find_run(const std::string& stream, const std::string& wanted) const;
  /// Throws unless the stream has this run. With an empty `stream`, any stream will do.
  void expect_run(const std::string& stream, const std::string& wanted) const;

  /// Opens the file for use with results(). Each reader needs its own handle.
  std::ifstream open() const;
  /// Returns a frame's results, or nullopt if the run has no line for it. `width` and `height` are the size
  /// of a line that has no resolution.
  std::optional<FrameResults> results(std::ifstream& file, const Run& run, std::int64_t frame, int width,
                                      int height) const;

 private:
  /// Returns true if the line names a run.
  bool add_line(std::string_view line, std::streamoff offset);

  std::filesystem::path path_;
  /// Each stream's runs, in the order of their first lines.
  std::map<std::string, std::vector<Run>> runs_;
  std::int64_t first_cut_line_ = 0;
};

}  // namespace ocellus
