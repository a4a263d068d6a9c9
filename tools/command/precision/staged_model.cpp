#include "tools/command/precision/staged_model.hpp"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "ocellus/runtime/ir.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {

namespace fs = std::filesystem;

StagedModel::StagedModel(fs::path xml, const fs::path& original)
    : xml_(std::move(xml)), bin_(fs::path(xml_).replace_extension(".bin")) {
  check(xml_.extension() == ".xml", "expected an output file that ends in .xml, found '{}'", xml_.string());
  std::error_code error;
  check(!equivalent(xml_, original, error), "{} is the float model, which would be lost; choose another name",
        xml_.string());
  for (const fs::path& file : {xml_, bin_}) {
    check(!exists(file, error) || is_regular_file(file, error), "cannot write {}: it is not an ordinary file",
          file.string());
  }
  check(!exists(bin_, error) || exists(xml_, error),
        "the weights would replace {}, which is not part of an earlier {}; choose another name",
        bin_.string(), xml_.filename().string());
  const fs::path parent = absolute(xml_).parent_path();
  create_directories(parent, error);
  std::string folder = parent / ".ocellus-XXXXXX";
  if (!error && mkdtemp(folder.data()) == nullptr) error.assign(errno, std::generic_category());
  check(!error, "cannot write to {}: {}", parent.string(), error.message());
  folder_ = folder;
}

StagedModel::~StagedModel() {
  std::error_code ignored;
  remove_all(folder_, ignored);
}

fs::path StagedModel::write(const Model& model) const {
  fs::path xml = folder_ / xml_.filename();
  write_ir(model, xml);
  return xml;
}

std::uintmax_t StagedModel::commit() const {
  const fs::path xml = folder_ / xml_.filename();
  const fs::path bin = folder_ / bin_.filename();
  const fs::path earlier = folder_ / "earlier";
  const std::uintmax_t size = file_size(xml) + file_size(bin);
  std::error_code error;
  if (exists(bin_)) rename(bin_, earlier, error);
  if (!error) rename(bin, bin_, error);
  if (!error) rename(xml, xml_, error);
  std::error_code ignored;
  if (error) rename(earlier, bin_, ignored);
  check(!error, "cannot write {}: {}", xml_.string(), error.message());
  return size;
}

}  // namespace ocellus::command
