#include "store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "model/overloaded.hpp"
#include "store/files.hpp"

namespace limber::store {
namespace {

int bind_value(sqlite3_stmt* statement, int index, const Value& value) {
  return std::visit(
      Overloaded{[&](std::monostate) { return sqlite3_bind_null(statement, index); },
                 [&](std::int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                 [&](std::string_view text) {
                   return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                                              SQLITE_UTF8);
                 },
                 [&](BlobView blob) {
                   return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(),
                                              SQLITE_STATIC);
                 }},
      value);
}

std::string_view bytes_of(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

}  // namespace

Database::Cursor::Cursor(Database& database, const std::string& sql, std::span<const Value> parameters)
    : database_(database), statement_(database.prepared(sql)) {
  int index = 0;
  for (const Value& parameter : parameters) {
    database.check(bind_value(statement_, ++index, parameter));
  }
}

Database::Cursor::~Cursor() {
  sqlite3_reset(statement_);
}

bool Database::Cursor::next() {
  errno = 0;
  return database_.check(sqlite3_step(statement_)) == SQLITE_ROW;
}

Value Database::Cursor::column(int index) const {
  sqlite3_value* value = sqlite3_column_value(statement_, index);
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
      return static_cast<std::int64_t>(sqlite3_value_int64(value));
    case SQLITE_TEXT:
      return bytes_of(value);
    case SQLITE_BLOB:
      return BlobView{bytes_of(value)};
    default:
      return {};
  }
}

void Database::Release::operator()(sqlite3* connection) const {
  sqlite3_close(connection);
}

void Database::Release::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Database::Database(std::filesystem::path file) : file_(std::move(file)) {
  // SQLite itself would fall back to reading only, and fail later without the cause.
  if (access(file_.c_str(), R_OK | W_OK) != 0) {
    throw Failure(system_problem("open", file_));
  }
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(file_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  checkpoint_on_close(false);
  // Exclusive before the first read, or the write-ahead log would get a shared-memory file.
  execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON");
}

void Database::checkpoint_on_close(bool wanted) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr);
}

void Database::execute(const std::string& script) {
  errno = 0;
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(const std::string& sql, std::initializer_list<Value> parameters) {
  Cursor(*this, sql, parameters).next();
}

void Database::roll_back() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

sqlite3_stmt* Database::prepared(const std::string& sql) {
  auto& known = statements_[sql];
  if (!known) {
    sqlite3_stmt* statement = nullptr;
    errno = 0;
    check(sqlite3_prepare_v3(connection_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement,
                             nullptr));
    known.reset(statement);
  }
  return known.get();
}

bool Database::insert(std::string_view on_conflict, std::string_view table, std::span<const Value> values) {
  std::string sql = fmt::format("INSERT OR {} INTO {} VALUES (?", on_conflict, table);
  for (std::size_t column = 0; column < values.size(); ++column) {
    sql += ",?";
  }
  sql += ')';
  Cursor cursor(*this, sql, values);
  check(bind_value(prepared(sql), static_cast<int>(values.size()) + 1, checksum(table, values)));
  cursor.next();
  return sqlite3_changes(connection_.get()) > 0;
}

int Database::check(int code) const {
  // sqlite3_system_errno() is not set when a commit fails.
  const int error = errno;
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return code;
    case SQLITE_NOTADB:
      throw Damage("it does not begin as a journal does");
    case SQLITE_CORRUPT:
      throw Damage("part of it cannot be read");
    case SQLITE_ERROR:
      // The statements are fixed, so it is the tables that are not as they were made.
      throw Damage(printable(sqlite3_errmsg(connection_.get())));
    case SQLITE_BUSY:
      throw Failure({.cause = fmt::format("{} is open in another program", file_.string()),
                     .fix = "close it there, and try again"});
    case SQLITE_FULL:
      throw Failure(system_problem("write", file_, ENOSPC));
    default:
      break;
  }
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error != 0) {
    const bool writing = sqlite3_extended_errcode(connection_.get()) == SQLITE_IOERR_WRITE;
    throw Failure(system_problem(writing ? "write" : "use", file_, error));
  }
  throw Failure({.cause = fmt::format("cannot use {}: {}", file_.string(), sqlite3_errstr(code))});
}

}  // namespace limber::store
