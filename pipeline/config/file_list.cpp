#include "pipeline/config/file_list.hpp"

#include <glib.h>

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

std::string FileList::name(std::size_t index) const {
  const Naming naming = files_[index].naming;
  std::filesystem::path file = path(index);
  if (naming == Naming::stem) file.replace_extension();
  std::string text = printable_file_name(file.native());
  if (naming != Naming::with_slashes) std::ranges::replace(text, '/', '-');
  return text;
}

std::optional<std::size_t> FileList::find(std::string_view path) const {
  const auto found =
      std::ranges::lower_bound(files_, path, {}, [&](const File& file) { return path_of(file); });
  if (found == files_.end() || path_of(*found) != path) return std::nullopt;
  return found - files_.begin();
}

FileList FileList::filtered(const std::function<bool(std::size_t index)>& is_kept) const {
  FileList kept = *this;
  kept.files_.clear();
  for (std::size_t index = 0; index < size(); ++index) {
    if (is_kept(index)) kept.files_.push_back(files_[index]);
  }
  return kept;
}

void FileList::lengthen_equal_names() {
  // Compare hashes, so as not to hold every name. A longer name may equal another file's, hence the loop.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    std::vector<std::pair<std::size_t, std::size_t>> hashes(size());
    for (std::size_t index = 0; index < size(); ++index)
      hashes[index] = {std::hash<std::string>()(name(index)), index};
    std::ranges::sort(hashes);
    for (std::size_t at = 0; at < size(); ++at) {
      const auto [hash, index] = hashes[at];
      const bool is_repeated =
          (at > 0 && hashes[at - 1].first == hash) || (at + 1 < size() && hashes[at + 1].first == hash);
      Naming& naming = files_[index].naming;
      if (!is_repeated || naming == Naming::with_slashes) continue;
      naming = naming == Naming::stem ? Naming::with_extension : Naming::with_slashes;
      has_changed = true;
    }
  }
}

void FileList::Builder::add(std::string_view path) {
  list_.files_.push_back({list_.paths_.size()});
  list_.paths_.append(path).push_back('\0');
}

FileList FileList::Builder::build(const std::filesystem::path& folder, std::string passed_over) && {
  list_.folder_ = folder.empty() ? std::filesystem::current_path() : absolute(folder);
  list_.passed_over_ = std::move(passed_over);
  std::ranges::sort(list_.files_, {}, [&](const File& file) { return list_.path_of(file); });
  list_.lengthen_equal_names();
  return std::move(list_);
}

std::string printable_file_name(std::string_view name) {
  std::string text;
  for (const char* invalid = nullptr; g_utf8_validate_len(name.data(), name.size(), &invalid) == FALSE;) {
    const auto length = static_cast<std::size_t>(invalid - name.data());
    text += message("{}%{:02X}", name.substr(0, length), static_cast<unsigned char>(*invalid));
    name.remove_prefix(length + 1);
  }
  return text.append(name);
}

}  // namespace ocellus::pipeline
