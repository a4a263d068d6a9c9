#include "tools/evaluation/truth_formats.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "elements/support/picture_folder.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/file_list.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::evaluation {
namespace {

double number_in(std::string_view word) {
  double number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  check(error == std::errc{} && end == word.data() + word.size() && std::abs(number) < 1e15,
        "expected a number, found '{:.40}'", word);
  return number;
}

}  // namespace

std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(ignored)) {
      constexpr int max_depth = 16;
      check(entry.depth() < max_depth, "{}: links make a loop of folders", entry->path().string());
    } else if (!entry->is_other(ignored)) {
      files.push_back(entry->path().lexically_relative(folder));
    }
  }
  check(!error, "cannot list the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

PictureFiles list_pictures(const std::filesystem::path& data) {
  if (!is_directory(data)) {
    check(has_picture_extension(data),
          "{}: expected a folder of pictures; the truth of a video is a MOTChallenge gt.txt", data.string());
    return {data.parent_path(), {data.filename()}};
  }
  PictureFiles pictures{data, files_below(data)};
  std::erase_if(pictures.files, [](const auto& file) { return !has_picture_extension(file); });
  check(!pictures.files.empty(), "there is no picture in {}", data.string());
  return pictures;
}

void read_number_rows(const std::filesystem::path& file, std::string_view separators,
                      const std::function<void(std::span<const double>)>& use) {
  const std::string text = read_text(file, max_truth_bytes);
  const std::string dividers = message(" \t{}", separators);
  std::vector<double> numbers;
  std::size_t line_number = 0;
  const auto read_line = [&](std::string_view line) {
    numbers.clear();
    for (std::size_t end = 0, at = 0;
         (at = line.find_first_not_of(dividers, end)) != std::string_view::npos;) {
      // Skipping an empty column would shift the later ones.
      const auto is_separator = [&](char each) { return separators.find(each) != std::string_view::npos; };
      check(std::ranges::count_if(line.substr(end, at - end), is_separator) <= (numbers.empty() ? 0 : 1),
            "column {} is empty", numbers.size() + 1);
      const std::string_view word = line.substr(at, line.find_first_of(dividers, at) - at);
      numbers.push_back(number_in(word));
      end = at + word.size();
    }
    if (!numbers.empty()) use(numbers);
  };
  with_context([&] { return message("{}:{}", file.string(), line_number); },
               [&] {
                 for (const std::string& line : split(text, '\n')) {
                   ++line_number;
                   read_line(line);
                 }
               });
}

std::int64_t whole_number(double value, std::string_view what, std::int64_t low, std::int64_t high) {
  const auto whole = static_cast<std::int64_t>(value);
  check(static_cast<double>(whole) == value && whole >= low && whole <= high,
        "expected {} from {} to {}, found {}", what, low, high, value);
  return whole;
}

Box box_at(double left, double top, double width, double height) {
  check(width >= 0 && height >= 0, "expected a box's width and height, found {} and {}", width, height);
  return {static_cast<float>(left), static_cast<float>(top), static_cast<float>(left + width),
          static_cast<float>(top + height)};
}

void expect_pixels(const Truth& truth, const std::filesystem::path& file) {
  std::optional<float> longest;
  for (const auto& [index, picture] : truth.pictures) {
    for (const Annotation& each : picture.objects)
      longest = std::max({longest.value_or(0), each.box.width(), each.box.height()});
  }
  check(!longest || *longest > 1.01F, "{}: expected boxes in pixels, but none is larger than 1",
        file.string());
}

void Examples::add(const std::string& name) {
  if (count_++ == 0) first_ = name;
}

std::string Examples::text() const {
  return count_ > 1 ? message("{} and {} more", first_, count_ - 1) : first_;
}

void Examples::note(std::string_view what, Truth& truth) const {
  if (!empty()) truth.notes.push_back(message("{}: {}", what, text()));
}

}  // namespace ocellus::evaluation
