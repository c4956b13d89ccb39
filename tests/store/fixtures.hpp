#pragma once

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "store/journal.hpp"
#include "support/scratch.hpp"

namespace limber::store {

inline constexpr JobId kJob{7};
inline constexpr Time kStart{1000s};

template <typename T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error(to_text(result.error()));
  }
  if constexpr (!std::is_void_v<T>) {
    return *std::move(result);
  }
}

template <typename T>
std::string problem_of(const Result<T>& result) {
  return result ? "no problem" : to_text(result.error());
}

inline SharedItems items_of(const std::vector<std::string>& cells) {
  Table table;
  for (const std::string& cell : cells) {
    table.add_cell(cell);
  }
  return std::make_shared<const Items>(Items{.sources = {table}});
}

inline Job two_steps() {
  return {.name = "screening",
          .steps = {{.name = "dock", .recipe = {.run = {"dock {}"}}},
                    {.name = "score", .recipe = {.run = {"score {}"}}, .after = {0}}}};
}

inline AttemptRecord attempt(StepKey step, Serial serial, Verdict verdict = Verdict::kDone, int number = 1) {
  return {.task = {step, serial}, .number = number, .verdict = verdict};
}

inline void commit(Journal& journal, const std::vector<Record>& records) {
  must(journal.commit(records, {}));
}

/// Every page.
inline std::vector<TaskReport> all_tasks(Journal& journal, TaskQuery query = {.job = kJob}) {
  std::vector<TaskReport> all;
  for (auto page = must(journal.tasks(query)); !page.empty(); page = must(journal.tasks(query))) {
    all.insert(all.end(), page.begin(), page.end());
    query.from_step = page.back().step_index;
    query.from_position = page.back().position + 1;
  }
  return all;
}

/// Runs SQL on a closed journal, as another program would, and gives the last value that it produced.
inline std::string run_sql(const std::filesystem::path& file, const std::string& sql) {
  sqlite3* connection = nullptr;
  sqlite3_open(file.c_str(), &connection);
  std::string last;
  const auto keep = [](void* target, int, char** values, char**) {
    *static_cast<std::string*>(target) = values[0];
    return 0;
  };
  EXPECT_EQ(sqlite3_exec(connection, sql.c_str(), keep, &last, nullptr), SQLITE_OK) << sql;
  sqlite3_close(connection);
  return last;
}

}  // namespace limber::store
