#include "pipeline/config/folder_checks.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "elements/support/placeholders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// A source that is not a folder, or one file of a folder, with a hash to sort it by.
struct Stream {
  std::size_t hash = 0;
  const Source* source = nullptr;
  std::size_t index = 0;

  std::string name() const { return source->files ? source->name_of_file(index) : source->name; }
  std::filesystem::path file() const {
    return source->files ? source->files->folder() / source->files->path(index) : source->file();
  }
};

std::vector<Stream> streams_sorted_by(const std::vector<Source>& sources,
                                      const std::function<std::string(const Stream&)>& key) {
  std::vector<Stream> streams;
  for (const Source& source : sources) {
    for (std::size_t index = 0; index < source.stream_count(); ++index) {
      Stream& stream = streams.emplace_back(Stream{.source = &source, .index = index});
      stream.hash = std::hash<std::string>()(key(stream));
    }
  }
  std::ranges::sort(
      streams, {}, [](const Stream& stream) { return std::tuple(stream.hash, stream.source, stream.index); });
  return streams;
}

void expect_distinct_names(const std::vector<Source>& sources) {
  const std::vector<Stream> streams = streams_sorted_by(sources, &Stream::name);
  const auto repeat = std::ranges::adjacent_find(
      streams, [](const Stream& a, const Stream& b) { return a.hash == b.hash && a.name() == b.name(); });
  if (repeat != streams.end())
    fail("{}: two sources would be called '{}'", std::next(repeat)->source->where, repeat->name());
}

/// Names a file's device and inode. It is empty if there is no such file.
std::string inode_of(const std::filesystem::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? message("{}:{}", status.st_dev, status.st_ino) : "";
}

void expect_no_overwrite(const Source& source, const Output& output, const std::vector<Stream>& inputs) {
  const bool differs_by_file = output.path.native().find("{stream}") != std::string::npos;
  for (std::size_t index = 0; index < (differs_by_file ? source.stream_count() : 1); ++index) {
    const std::string name = Stream{.source = &source, .index = index}.name();
    const std::string target = substitute(output.path, "{stream}", escape_file_name(name));
    const std::string inode = inode_of(target);
    if (inode.empty()) continue;
    const auto input = std::ranges::lower_bound(inputs, std::hash<std::string>()(inode), {}, &Stream::hash);
    if (input != inputs.end() && inode_of(input->file()) == inode)
      fail("{}: {} would overwrite the source '{}'", output.where, target, input->name());
  }
}

}  // namespace

std::vector<Source> with_sample_files(const std::vector<Source>& sources) {
  std::vector<Source> samples;
  for (const Source& source : sources) {
    for (std::size_t index = 0; index < std::min<std::size_t>(source.stream_count(), 2); ++index)
      samples.push_back(source.stream(index));
  }
  return samples;
}

void check_folder_files(const std::vector<Source>& sources, Reader& reader) {
  if (std::ranges::none_of(sources, [](const Source& source) { return source.files != nullptr; })) return;
  reader.attempt([&] { expect_distinct_names(sources); });
  const std::vector<Stream> inputs =
      streams_sorted_by(sources, [](const Stream& stream) { return inode_of(stream.file()); });
  for (const Source& source : sources) {
    for (const Output& output : source.outputs)
      reader.attempt([&] { expect_no_overwrite(source, output, inputs); });
  }
}

}  // namespace ocellus::pipeline
