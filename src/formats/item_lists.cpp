#include "formats/item_lists.hpp"

#include <glob.h>

#include <algorithm>
#include <memory>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

class ListReader {
 public:
  ListReader(Input& input, ItemFile::Kind kind) : input_(input), kind_(kind) {}

  Table read() {
    table_.text.reserve(input_.size());
    std::string block;
    bool more = input_.append_block(block);
    if (has_lines() && block.starts_with(kByteOrderMark)) {
      block.erase(0, kByteOrderMark.size());
    }
    const char separator = has_lines() ? line_end_of(block) : '\0';
    for (;; more = input_.append_block(block)) {
      block_has_nul_ = has_lines() && block.find('\0') != std::string::npos;
      block.erase(0, add_whole_entries(block, separator));
      // A block that is still too long is refused by `add`, without reading on.
      if (!more || std::ssize(block) > limits::kItem + 1) {
        add(block);
        block.clear();
      }
      if (!more) {
        break;
      }
    }
    // Shrinking copies, which is not worth it for the line ends alone.
    if (table_.text.capacity() - table_.text.size() > 2 * table_.rows()) {
      table_.text.shrink_to_fit();
    }
    table_.ends.shrink_to_fit();
    return std::move(table_);
  }

 private:
  bool has_lines() const { return kind_ != ItemFile::Kind::kNulSeparated; }

  /// Returns how many bytes that took.
  std::size_t add_whole_entries(std::string_view block, char separator) {
    std::size_t start = 0;
    for (std::size_t end = 0; (end = block.find(separator, start)) != std::string_view::npos;
         start = end + 1) {
      add(block.substr(start, end - start));
    }
    return start;
  }

  void add(std::string_view entry) {
    ++line_;
    while (has_lines() && entry.ends_with('\r')) {
      entry.remove_suffix(1);
    }
    if (block_has_nul_ && entry.find('\0') != std::string_view::npos) {
      refuse_here("this line holds a NUL byte",
                  "if the file is UTF-16, save it as UTF-8; if NULs separate its items, use -0");
    }
    if (std::ssize(entry) > limits::kItem) {
      refuse_here("an item is longer than the limit of " + size_text(limits::kItem),
                  has_lines() ? "" : "-0 expects a NUL after each item");
    }
    if (is_skipped(entry)) {
      return;
    }
    if (table_.ends.size() == limits::kItemsInStep) {
      refuse_here("the list has more than " + count_text(limits::kItemsInStep, "item"), "split it");
    }
    table_.add_cell(entry);
  }

  bool is_skipped(std::string_view entry) const {
    return has_lines()
               ? is_blank(entry) || (kind_ == ItemFile::Kind::kCommands && trimmed(entry).starts_with('#'))
               : entry.empty();
  }

  [[noreturn]] void refuse_here(std::string cause, std::string fix) const {
    refuse({.file = input_.name(), .line = has_lines() ? line_ : 0}, std::move(cause), std::move(fix));
  }

  Input& input_;
  ItemFile::Kind kind_;
  Table table_;
  int line_ = 0;
  bool block_has_nul_ = false;
};

}  // namespace

Table read_list(Input& input, ItemFile::Kind kind) {
  return ListReader(input, kind).read();
}

Table read_glob(const std::string& pattern, const std::string& folder) {
  const std::string prefix = pattern.starts_with('/') ? "" : (std::filesystem::path(folder) / "").string();
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, ::globfree);
  const int status = ::glob((escape_glob(prefix) + pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  if (status != 0 && status != GLOB_NOMATCH) {
    refuse(Problem{.cause = "cannot list the files that match " + in_quotes(pattern)});
  }
  std::vector<std::string_view> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths);
  Table table;
  for (const std::string_view path : paths) {
    // As in shells, `.*` matches neither the folder itself nor its parent.
    if (pattern.ends_with('.') || !(path.ends_with("/.") || path.ends_with("/.."))) {
      table.add_cell(path.substr(prefix.size()));
    }
    if (std::ssize(table.text) > limits::kItemFile) {
      refuse(Problem{.cause = "the paths that match are longer in all than the limit of " +
                              size_text(limits::kItemFile)});
    }
  }
  return table;
}

}  // namespace limber::formats
