#include "formats/json_stream.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include "formats/json_values.hpp"
#include "formats/refusal.hpp"

namespace limber::formats {
namespace {

/// The bytes of a file, block by block. The parser tells no places, so they are counted here.
class JsonBytes {
 public:
  explicit JsonBytes(Input& input) : input_(input) { refill(); }

  bool is_done() const { return at_ == block_.size(); }
  char current() const { return block_[at_]; }

  void advance() {
    const char byte = current();
    column_ += (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U ? 1 : 0;
    if (awaits_token_ && byte > ' ' && byte != ':' && byte != ',') {
      awaits_token_ = false;
      token_ = latest();
    }
    if (byte == '\n') {
      ++line_;
      column_ = 0;
    }
    if (++at_ == block_.size() && has_more_) {
      refill();
    }
  }

  Spot latest() const {
    constexpr std::int64_t kMost = std::numeric_limits<int>::max();
    return {static_cast<int>(std::min(line_, kMost)), static_cast<int>(std::min(column_, kMost))};
  }

  /// Where the token that was just parsed began.
  Spot take_token() {
    awaits_token_ = true;
    return token_;
  }

 private:
  void refill() {
    block_.clear();
    at_ = 0;
    has_more_ = input_.append_block(block_);
  }

  Input& input_;
  std::string block_;
  std::size_t at_ = 0;
  bool has_more_ = true;
  std::int64_t line_ = 1;
  std::int64_t column_ = 0;
  bool awaits_token_ = true;
  Spot token_;
};

/// Only ever compared with the end.
struct JsonByteIterator : std::iterator_traits<std::istream_iterator<char>> {
  JsonBytes* bytes = nullptr;

  char operator*() const { return bytes->current(); }
  JsonByteIterator& operator++() {
    bytes->advance();
    return *this;
  }
  bool operator==(const JsonByteIterator& /*end*/) const { return bytes->is_done(); }
};

class JsonEvents final : public nlohmann::json_sax<Json> {
 public:
  JsonEvents(const std::string& file, JsonBytes& bytes, JsonVisitor& visitor)
      : file_(file), bytes_(bytes), visitor_(visitor) {}

  bool null() override { return on_scalar({.kind = Kind::kNull}); }
  bool boolean(bool /*value*/) override { return on_scalar({.kind = Kind::kBoolean}); }
  bool number_integer(number_integer_t value) override { return on_number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return on_number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return on_number(value); }
  bool string(string_t& text) override { return on_scalar({.kind = Kind::kText, .text = text}); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return on_open(Kind::kObject); }
  bool start_array(std::size_t /*size*/) override { return on_open(Kind::kList); }
  bool end_object() override { return on_close(); }
  bool end_array() override { return on_close(); }

  bool key(string_t& text) override {
    bytes_.take_token();
    key_ = text;
    return true;
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const Spot spot = bytes_.latest();
    refuse({.file = file_, .line = spot.line, .column = spot.column}, json_error_text(error));
  }

 private:
  using Kind = JsonToken::Kind;

  bool offer(JsonToken token) {
    token.key = key_;
    token.spot = bytes_.take_token();
    const bool enters = skipped_depth_ == 0 && visitor_.visit(token);
    key_.clear();
    return enters;
  }

  bool on_scalar(const JsonToken& token) {
    offer(token);
    return true;
  }

  bool on_number(double value) { return on_scalar({.kind = Kind::kNumber, .number = value}); }

  bool on_open(Kind kind) {
    skipped_depth_ += offer({.kind = kind}) ? 0 : 1;
    return true;
  }

  bool on_close() {
    bytes_.take_token();
    if (skipped_depth_ > 0) {
      --skipped_depth_;
    } else {
      visitor_.leave();
    }
    return true;
  }

  const std::string& file_;
  JsonBytes& bytes_;
  JsonVisitor& visitor_;
  std::string key_;
  std::int64_t skipped_depth_ = 0;
};

}  // namespace

void visit_json(Input& input, JsonVisitor& visitor) {
  JsonBytes bytes(input);
  if (bytes.is_done()) {
    refuse({.file = input.name()}, "the file is empty");
  }
  if (bytes.current() == '\xFF' || bytes.current() == '\xFE' || bytes.current() == '\x1F') {
    refuse({.file = input.name()}, "this is not UTF-8 text", "unpack it, or save it as UTF-8");
  }
  JsonEvents events(input.name(), bytes, visitor);
  Json::sax_parse(JsonByteIterator{.bytes = &bytes}, JsonByteIterator{.bytes = &bytes}, &events);
}

}  // namespace limber::formats
