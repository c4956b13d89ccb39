#include "cli/console.hpp"

#include <unistd.h>

#include <utility>

#include "cli/streams.hpp"

namespace limber::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

Result<bool> print_output(const store::OutputFile& file, const Output& output) {
  bool is_mid_line = false;
  const auto copy = [&](Bytes offset, Bytes size, int descriptor) {
    return file.read(offset, size, [&](std::string_view piece) {
      // Limber's own lines go to standard error, so an open line there matters even off a terminal.
      if (descriptor == STDERR_FILENO || (!piece.ends_with('\n') && isatty(descriptor) != 0) || is_mid_line) {
        is_mid_line = !piece.ends_with('\n');
      }
      return write_all(descriptor, piece);
    });
  };
  LIMBER_TRY(copy(output.offset, output.stdout_size, STDOUT_FILENO));
  LIMBER_TRY(copy(output.offset + output.stdout_size, output.stderr_size, STDERR_FILENO));
  return is_mid_line;
}

Console::Console(const store::OutputFile& output) : output_(output), thread_([this] { serve(); }) {}

Console::~Console() {
  {
    const std::lock_guard lock(mutex_);
    bar_.clear();
    is_dirty_ = is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Console::say(std::string line) {
  push(std::move(line));
}

void Console::print(const Output& output) {
  push(output);
}

void Console::show_bar(std::string bar) {
  const std::lock_guard lock(mutex_);
  if (bar != bar_) {
    bar_ = std::move(bar);
    is_dirty_ = true;
    changed_.notify_all();
  }
}

void Console::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !is_dirty_ && !is_writing_; });
}

std::optional<Problem> Console::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void Console::push(Entry entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
  is_dirty_ = true;
  changed_.notify_all();
}

void Console::serve() {
  std::unique_lock lock(mutex_);
  while (is_dirty_ || !is_closing_) {
    changed_.wait(lock, [this] { return is_dirty_; });
    const std::deque<Entry> entries = std::exchange(entries_, {});
    const std::string bar = bar_;
    is_dirty_ = false;
    is_writing_ = true;
    lock.unlock();
    write(entries, bar);
    lock.lock();
    is_writing_ = false;
    changed_.notify_all();
  }
}

void Console::write(const std::deque<Entry>& entries, const std::string& bar) {
  if (std::exchange(bar_is_drawn_, false) && (!entries.empty() || bar.empty())) {
    tell(kClearLine);
  }
  for (const Entry& entry : entries) {
    if (const auto* line = std::get_if<std::string>(&entry)) {
      tell((std::exchange(is_mid_line_, false) ? "\n" : "") + *line + (line->empty() ? "" : "\n"));
    } else if (!problem()) {
      const auto printed = print_output(output_, std::get<Output>(entry));
      is_mid_line_ = printed.value_or(false);
      if (!printed) {
        const std::lock_guard lock(mutex_);
        problem_ = printed.error();
      }
    }
  }
  if (!bar.empty()) {
    tell((std::exchange(is_mid_line_, false) ? "\n\r" : "\r") + bar + "\x1b[K");
    bar_is_drawn_ = true;
  }
}

}  // namespace limber::cli
