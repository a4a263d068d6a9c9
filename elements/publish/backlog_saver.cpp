#include "elements/publish/backlog_saver.hpp"

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// How long an undelivered message stays only in memory. Together with the interval of StateStore::repeat(),
/// this bounds the span of messages that a killed process loses.
constexpr std::chrono::milliseconds time_in_memory{400};
/// On a full disk, a transaction has to fit in the reserved part of the database's log.
constexpr std::size_t max_transaction_bytes = 2 << 20;
constexpr std::size_t max_erased_at_once = 500;

}  // namespace

BacklogSaver::BacklogSaver(Backlog& backlog, const std::filesystem::path& folder, std::string destination)
    : backlog_(backlog), destination_(std::move(destination)), store_(StateStore::of(folder)) {
  store_->repeat(this, [this] {
    adopt_claims();
    attempt([&] { save(Clock::now() - time_in_memory); });
  });
}

BacklogSaver::~BacklogSaver() {
  store_->stop_repeating(this);
  save_all();
  store_->run([&] { saved_.reset(); });
}

void BacklogSaver::claim(const std::optional<std::string>& stream) {
  const std::scoped_lock lock(mutex_);
  claims_.insert(stream);
}

bool BacklogSaver::has_claims() const {
  const std::scoped_lock lock(mutex_);
  return !claims_.empty();
}

void BacklogSaver::adopt_claimed() {
  if (has_claims()) store_->run([&] { adopt_claims(); });
}

void BacklogSaver::adopt_abandoned() {
  store_->run([&] { adopt(std::nullopt); });
}

void BacklogSaver::save_promptly() {
  store_->post_and_wait_briefly(this, [this] { attempt([&] { save(Clock::now()); }); });
}

void BacklogSaver::save_all() {
  store_->run([&] { attempt([&] { save(Clock::now()); }); });
}

void BacklogSaver::load(std::span<Message> batch) {
  if (std::ranges::all_of(batch, [](const Message& entry) { return entry.row == 0; })) return;
  store_->run([&] {
    for (Message& entry : batch) {
      if (entry.row != 0) load_one(entry);
    }
  });
}

std::shared_ptr<const QueueFile> BacklogSaver::load_and_hold(std::span<Message> batch) {
  std::shared_ptr<const QueueFile> marks;
  store_->run([&] {
    for (Message& entry : batch) load_one(entry);
    is_held_ = std::ranges::count(batch, 0, &Message::row) > 0;
    if (saved_) marks = saved_->queue_file();
  });
  return marks;
}

std::string BacklogSaver::error() const {
  const std::scoped_lock lock(mutex_);
  return error_;
}

void BacklogSaver::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    const std::scoped_lock lock(mutex_);
    error_ = error.what();
  }
}

void BacklogSaver::open(bool create) {
  if (saved_ && saved_->database().has_moved()) leave_deleted_database();
  if (saved_) return;
  if (std::shared_ptr<Database> database = create ? store_->database() : store_->existing_database())
    saved_.emplace(std::move(database), store_->folder(), destination_);
}

/// A deleted file can be read for as long as it is open, so its messages can move to a new one.
void BacklogSaver::leave_deleted_database() {
  for (Message& entry : backlog_.saved()) {
    saved_->load(entry);
    backlog_.mark_unsaved(std::move(entry));
  }
  backlog_.take_obsolete_rows();
  obsolete_rows_.clear();
  saved_.reset();
  // The new database counts its rows from 1 again.
  adopted_offset_ += std::int64_t{1} << 44U;
}

void BacklogSaver::adopt(const std::optional<std::string>& stream) {
  attempt([&] {
    open(false);
    if (!saved_) return;
    saved_->adopt(stream, [&](Message& entry, std::size_t bytes) {
      if (entry.status == Message::Status::delivered) return obsolete_rows_.push_back(entry.row);
      entry.number = entry.row + adopted_offset_;
      backlog_.add_saved(entry, bytes);
    });
  });
  backlog_.finish_adding_saved();
}

void BacklogSaver::adopt_claims() {
  std::unique_lock lock(mutex_);
  while (!claims_.empty()) {
    const std::optional<std::string> stream = *claims_.begin();
    lock.unlock();
    adopt(stream);
    lock.lock();
    // Only now may the stream's new messages be delivered.
    claims_.erase(stream);
  }
}

void BacklogSaver::save(Clock::time_point up_to) {
  // The queues' file has to be created before the disk is full.
  open(false);
  // Erasing comes first, as it makes room on a full disk.
  erase_obsolete();
  if (is_held_) return;
  for (std::vector<Message> due; !(due = backlog_.unsaved(up_to, max_transaction_bytes)).empty();) {
    open(true);
    leave_room_for_events(due);
    saved_->insert(due);
    for (const Message& entry : due) backlog_.mark_saved(entry);
    const std::scoped_lock lock(mutex_);
    error_.clear();
  }
}

/// Lines with no event come with every frame, and would use up a full disk's reserve within minutes. The rows
/// must stay in order, so the batch ends before the first such line that has no room.
void BacklogSaver::leave_room_for_events(std::vector<Message>& batch) const {
  auto end = batch.begin();
  for (std::int64_t spare = store_->spare_bytes(); end != batch.end() && (spare > 0 || end->has_event); ++end)
    spare -= static_cast<std::int64_t>(end->bytes());
  if (end == batch.begin()) fail_as(ErrorKind::no_space, "{}: the disk is full", store_->folder().string());
  batch.erase(end, batch.end());
}

void BacklogSaver::erase_obsolete() {
  const std::vector<std::int64_t> rows = backlog_.take_obsolete_rows();
  obsolete_rows_.insert(obsolete_rows_.end(), rows.begin(), rows.end());
  if (obsolete_rows_.empty()) return;
  while (!obsolete_rows_.empty()) {
    const std::size_t count = std::min(obsolete_rows_.size(), max_erased_at_once);
    saved_->erase(std::span(obsolete_rows_).first(count));
    obsolete_rows_.erase(obsolete_rows_.begin(), obsolete_rows_.begin() + static_cast<std::ptrdiff_t>(count));
  }
  if (backlog_.count() == backlog_.unsaved_count()) saved_->tidy();
}

void BacklogSaver::load_one(Message& entry) {
  // The message may have moved since it was taken.
  backlog_.refresh(entry);
  try {
    if (entry.row != 0) saved_->load(entry);
  } catch (const Error& error) {
    entry.status = Message::Status::rejected;
    entry.rejection = error.what();
  }
}

}  // namespace ocellus
