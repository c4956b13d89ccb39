#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/failure.hpp"
#include "store/values.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace limber::store {

/// One SQLite connection in exclusive mode, to tables whose last column is the checksum of the others.
/// Throws Damage or Failure.
class Database {
 public:
  /// A statement that is running. No two may have the same text.
  class Cursor {
   public:
    Cursor(Database& database, const std::string& sql, std::span<const Value> parameters);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    bool next();
    /// Valid until next().
    Value column(int index) const;

    template <typename T>
    T get(int index) const {
      T field{};
      from_value(column(index), field);
      return field;
    }

    /// Reads the columns of `SELECT *`. False if they do not match their checksum.
    template <typename Row>
    bool read(Row& row) const {
      int index = 0;
      std::apply([&](auto&... fields) { (from_value(column(index++), fields), ...); }, Row::columns(row));
      return get<std::optional<std::int64_t>>(index) == checksum(Row::kTable, values_of(row));
    }

   private:
    Database& database_;
    sqlite3_stmt* statement_;
  };

  /// The file must exist. Reads nothing yet.
  explicit Database(std::filesystem::path file);

  /// Whether closing folds the write-ahead log into the file and removes it. At first it does not.
  void checkpoint_on_close(bool wanted);

  /// Statements that are used once.
  void execute(const std::string& script);
  void run(const std::string& sql, std::initializer_list<Value> parameters = {});
  /// Undoes the transaction, if SQLite has not done so already.
  void roll_back();

  /// The first column of the first row.
  template <typename T = std::int64_t>
  T scalar(const std::string& sql, std::initializer_list<Value> parameters = {}) {
    Cursor cursor(*this, sql, parameters);
    return cursor.next() ? cursor.get<T>(0) : T{};
  }

  /// Replaces a row with the same key.
  template <typename Row>
  void put(const Row& row) {
    insert("REPLACE", Row::kTable, values_of(row));
  }

  /// False, with nothing changed, if there is a row with the same key.
  template <typename Row>
  bool add(const Row& row) {
    return insert("IGNORE", Row::kTable, values_of(row));
  }

  /// `clauses` follow `SELECT * FROM table`.
  template <typename Row, typename Visit>
  void for_each(const std::string& clauses, std::initializer_list<Value> parameters, const Visit& visit) {
    Cursor cursor(*this, "SELECT * FROM " + std::string(Row::kTable) + " " + clauses, parameters);
    for (Row row; cursor.next();) {
      if (!cursor.read(row)) {
        throw Damage("a row in its table of " + std::string(Row::kTable) + " is not as it was written");
      }
      visit(row);
    }
  }

  template <typename Row>
  std::vector<Row> all(const std::string& clauses = {}, std::initializer_list<Value> parameters = {}) {
    std::vector<Row> rows;
    for_each<Row>(clauses, parameters, [&](const Row& row) { rows.push_back(row); });
    return rows;
  }

  /// By its integer primary key.
  template <typename Row>
  std::optional<Row> find(Whole auto key) {
    std::optional<Row> found;
    for_each<Row>("WHERE rowid = ?", {to_value(key)}, [&](const Row& row) { found = row; });
    return found;
  }

 private:
  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const std::string& sql);
  bool insert(std::string_view on_conflict, std::string_view table, std::span<const Value> values);
  /// Throws unless `code`, which SQLite has just returned, is a success.
  int check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

}  // namespace limber::store
