#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "model/outcome.hpp"
#include "store/output_file.hpp"

namespace limber::cli {

/// Copies what an attempt printed to standard output and standard error. Returns whether the terminal, if
/// there is one, is left in the middle of a line.
Result<bool> print_output(const store::OutputFile& file, const Output& output);

/// Writes messages, tasks' output and the progress bar, in order and on a thread of its own, so that a slow
/// reader never holds up the job.
class Console {
 public:
  explicit Console(const store::OutputFile& output);
  /// Writes all that is left, and removes the bar.
  ~Console();

  /// A line on standard error.
  void say(std::string line);
  void print(const Output& output);
  /// Ends a line that a task left open where messages go.
  void end_line() { say({}); }
  /// Stays below all else, until it is replaced. Empty for none.
  void show_bar(std::string bar);
  void flush();

  /// Why tasks' output can no longer be written.
  std::optional<Problem> problem() const;

 private:
  using Entry = std::variant<std::string, Output>;

  void push(Entry entry);
  void serve();
  void write(const std::deque<Entry>& entries, const std::string& bar);

  const store::OutputFile& output_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;
  std::string bar_;
  std::optional<Problem> problem_;
  bool is_dirty_ = false;
  bool is_writing_ = false;
  bool is_closing_ = false;

  // Touched only by the thread.
  bool bar_is_drawn_ = false;
  bool is_mid_line_ = false;

  std::thread thread_;
};

}  // namespace limber::cli
