#include "store/chunks.hpp"

#include <algorithm>
#include <memory>
#include <utility>

// A listing's chunks, joined, are:
//
//     listing = count text*  count source*  words      the CSV columns, the sources, the serials
//     source  = 0 first stride count digits            a Range
//             | 1 width text words                     a Table: its text and the ends of its cells
//     text    = count byte*
//     words   = count word*
//
// A word has four bytes and every other number eight, least significant first.
namespace limber::store {
namespace {

constexpr std::size_t kChunk = 256 * kKiB;
constexpr std::size_t kNumber = 8;
constexpr std::size_t kWord = 4;

enum class SourceKind { kRange = 0, kTable = 1 };

class ChunkWriter {
 public:
  ChunkWriter(Database& database, std::int64_t first) : database_(database), chunk_{.id = first} {}

  void number(Whole auto value, std::size_t width = kNumber) {
    append_number(chunk_.content.bytes, static_cast<std::uint64_t>(value), width);
    flush_if_full();
  }

  void text(std::string_view rest) {
    number(rest.size());
    while (!rest.empty()) {
      const std::string_view piece = rest.substr(0, kChunk - chunk_.content.bytes.size());
      chunk_.content.bytes += piece;
      rest.remove_prefix(piece.size());
      flush_if_full();
    }
  }

  void words(const std::vector<std::uint32_t>& values) {
    number(values.size());
    for (const std::uint32_t value : values) {
      number(value, kWord);
    }
  }

  /// Gives the id after the last chunk.
  std::int64_t flush() {
    if (!chunk_.content.bytes.empty()) {
      database_.put(chunk_);
      chunk_.content.bytes.clear();
      ++chunk_.id;
    }
    return chunk_.id;
  }

 private:
  void flush_if_full() {
    if (chunk_.content.bytes.size() >= kChunk) {
      flush();
    }
  }

  Database& database_;
  ChunkRow chunk_;
};

class ChunkReader {
 public:
  ChunkReader(Database& database, const ListingRow& row)
      : database_(database), next_(row.first_chunk), end_(row.first_chunk + row.chunk_count) {}

  template <Whole T = std::size_t>
  T number(std::size_t width = kNumber) {
    return static_cast<T>(number_in(bytes(width)));
  }

  std::string text() { return bytes(number()); }

  std::vector<std::uint32_t> words() {
    std::vector<std::uint32_t> values(number());
    for (std::uint32_t& value : values) {
      value = number<std::uint32_t>(kWord);
    }
    return values;
  }

 private:
  std::string bytes(std::size_t count) {
    std::string taken;
    taken.reserve(count);
    while (taken.size() < count) {
      if (rest_.empty()) {
        load_chunk();
      }
      const std::string_view piece = rest_.substr(0, count - taken.size());
      taken += piece;
      rest_.remove_prefix(piece.size());
    }
    return taken;
  }

  void load_chunk() {
    std::optional<ChunkRow> row = next_ < end_ ? database_.find<ChunkRow>(next_++) : std::nullopt;
    if (!row) {
      throw Damage("part of a step's items is missing");
    }
    chunk_ = std::move(row->content.bytes);
    rest_ = chunk_;
  }

  Database& database_;
  std::int64_t next_;
  std::int64_t end_;
  std::string chunk_;
  std::string_view rest_;
};

void write_source(ChunkWriter& writer, const Items::Source& source) {
  if (const auto* table = std::get_if<Table>(&source)) {
    writer.number(SourceKind::kTable);
    writer.number(table->width);
    writer.text(table->text);
    writer.words(table->ends);
    return;
  }
  const auto& range = std::get<Range>(source);
  writer.number(SourceKind::kRange);
  writer.number(range.first);
  writer.number(range.stride);
  writer.number(range.count);
  writer.number(range.digits);
}

Items::Source read_source(ChunkReader& reader) {
  if (reader.number<SourceKind>() == SourceKind::kTable) {
    return Table{.width = reader.number(), .text = reader.text(), .ends = reader.words()};
  }
  return Range{.first = reader.number<std::int64_t>(),
               .stride = reader.number<std::int64_t>(),
               .count = reader.number<std::uint32_t>(),
               .digits = reader.number<int>()};
}

}  // namespace

void store_listing(Database& database, const Listing& listing, ListingRow row) {
  row.first_chunk = database.scalar("SELECT max(id) FROM chunks") + 1;
  ChunkWriter writer(database, row.first_chunk);
  writer.number(listing.items->columns.size());
  for (const std::string& column : listing.items->columns) {
    writer.text(column);
  }
  writer.number(listing.items->sources.size());
  for (const Items::Source& source : listing.items->sources) {
    write_source(writer, source);
  }
  writer.words(listing.serials);
  row.chunk_count = writer.flush() - row.first_chunk;
  database.put(row);
}

Listing load_listing(Database& database, const ListingRow& row) {
  ChunkReader reader(database, row);
  auto items = std::make_shared<Items>();
  items->columns.resize(reader.number());
  std::generate(items->columns.begin(), items->columns.end(), [&] { return reader.text(); });
  items->sources.resize(reader.number());
  std::generate(items->sources.begin(), items->sources.end(), [&] { return read_source(reader); });
  return {.items = std::move(items), .serials = reader.words()};
}

}  // namespace limber::store
