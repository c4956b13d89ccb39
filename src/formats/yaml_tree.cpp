#include "formats/yaml_tree.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "formats/json_escapes.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "formats/yaml_syntax.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

using Kind = YamlNode::Kind;

/// yaml-cpp silently closes a quote that is open at the end of the file. This comment is appended: it closes
/// either kind of quote, and its control character, which no file may hold, shows in the scalar.
constexpr std::string_view kLastLine = "#\x01unclosed ' # \"";
constexpr std::string_view kUnclosed = kLastLine.substr(0, 10);

/// Without this before it, yaml-cpp holds every token of a JSON file in case the whole turns out to be a key.
constexpr std::string_view kJsonLead = "--- ";

constexpr std::string_view kUseAnItemFile = "put long lists in a file of their own, with each: {lines: FILE}";

/// The size of a node with its aliases written out.
struct Extent {
  std::size_t nodes = 0;
  std::size_t bytes = 0;
  int depth = 0;
};

class TreeBuilder final : public YAML::EventHandler {
 public:
  /// The parser's text has `lead` bytes before the source's.
  TreeBuilder(const Source& source, std::size_t lead) : source_(source), lead_(lead) {}

  YamlNodes take() { return std::move(nodes_); }
  bool too_deep() const { return too_deep_; }

  SyntaxError error(const YAML::Exception& exception) const {
    return {.message = exception.msg,
            .offset = offset_of(exception.mark),
            .open = open_.empty() ? nullptr : open_.back().node,
            .last_text = last_text_};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    const std::size_t offset = offset_of(mark);
    if (nodes_.empty()) {
      return;
    }
    if (source_.text().substr(offset).starts_with("---")) {
      refuse_at(offset, "a second YAML document begins here", "keep one document in a file");
    }
    refuse(explain({.message = "end of document not found", .offset = offset}, source_));
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string_view word = null_word_at(offset_of(mark));
    YamlNode& node = begin(word.empty() ? Kind::kEmpty : Kind::kText, mark, "", anchor);
    node.text = word;
    node.null_word = !word.empty();
    end();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = begin(Kind::kText, mark, tag, anchor);
    if (value.find(kUnclosed) != std::string::npos) {
      refuse(unclosed_quote(source_, node.offset));
    }
    if (value.find('\0') != std::string::npos) {
      refuse_at(node.offset, "this text holds a NUL character, which no program can be given",
                "for a backslash and a zero, use single quotes");
    }
    node.text = value;
    last_text_ = &node;
    grow({.bytes = value.size()}, node.offset);
    end();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::size_t offset = offset_of(mark);
    if (++aliases_ > limits::kYamlAliases) {
      refuse_at(offset, fmt::format("the file has more than {} aliases", count_text(limits::kYamlAliases)));
    }
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      refuse_at(offset, "this alias stands inside the value that it names");
    }
    grow(found->second.extent, offset);
    attach(*found->second.node, found->second.extent.depth);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    begin(Kind::kList, mark, tag, anchor).flow = style == YAML::EmitterStyle::Flow;
  }
  void OnSequenceEnd() override { end(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    begin(Kind::kMap, mark, tag, anchor).flow = style == YAML::EmitterStyle::Flow;
  }
  void OnMapEnd() override {
    resolve_keys(*open_.back().node);
    end();
  }

 private:
  struct Open {
    YamlNode* node;
    YAML::anchor_t anchor;
    Extent total_before;
    /// Of its deepest child.
    int depth = 0;
  };
  struct Anchored {
    const YamlNode* node;
    Extent extent;
  };
  using Keys = std::map<std::string_view, const YamlNode*>;

  std::size_t offset_of(const YAML::Mark& mark) const {
    const std::size_t position = mark.is_null() ? std::string::npos : std::max<std::size_t>(mark.pos, lead_);
    return std::min(position - lead_, source_.text().size());
  }

  [[noreturn]] void refuse_at(std::size_t offset, std::string cause, std::string fix = {}) const {
    refuse(source_.place(offset), std::move(cause), std::move(fix));
  }

  /// yaml-cpp reports `null`, `~` and a missing value alike, the last at whatever follows it.
  std::string_view null_word_at(std::size_t offset) const {
    std::string_view rest = source_.text().substr(offset);
    const auto skip_to = [&](std::size_t next) { rest.remove_prefix(std::min(next, rest.size())); };
    while (rest.starts_with('&') || rest.starts_with('!')) {
      skip_to(rest.find_first_of(" \n"));
      skip_to(rest.find_first_not_of(' '));
    }
    const std::string_view word = rest.substr(0, std::min<std::size_t>(rest.find_first_of(" \t\n,]}:"), 5));
    if (word != "~" && word != "null" && word != "Null" && word != "NULL") {
      return {};
    }
    skip_to(rest.find_first_not_of(' ', word.size()));
    const bool is_key = !open_.empty() && open_.back().node->kind == Kind::kMap &&
                        open_.back().node->children.size() % 2 == 0;
    return is_key || !rest.starts_with(':') ? word : std::string_view();
  }

  YamlNode& begin(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    const std::size_t offset = offset_of(mark);
    if (source_.text().substr(offset).starts_with('!') && tag.starts_with('!')) {
      refuse_at(offset, "YAML reads a leading ! as a tag, not as text", "put the whole value in quotes");
    }
    const Extent before = total_;
    grow({.nodes = 1, .depth = kind == Kind::kList || kind == Kind::kMap ? 1 : 0}, offset);
    nodes_.push_back({.kind = kind, .offset = offset});
    open_.push_back({.node = &nodes_.back(), .anchor = anchor, .total_before = before});
    return nodes_.back();
  }

  void end() {
    const Open done = open_.back();
    open_.pop_back();
    const int depth = done.node->kind == Kind::kList || done.node->kind == Kind::kMap ? done.depth + 1 : 0;
    if (done.anchor != YAML::NullAnchor) {
      anchors_[done.anchor] = {
          done.node, {total_.nodes - done.total_before.nodes, total_.bytes - done.total_before.bytes, depth}};
    }
    attach(*done.node, depth);
  }

  void attach(const YamlNode& node, int depth) {
    if (!open_.empty()) {
      open_.back().node->children.push_back(&node);
      open_.back().depth = std::max(open_.back().depth, depth);
    }
  }

  void grow(Extent more, std::size_t offset) {
    total_.nodes += more.nodes;
    total_.bytes += more.bytes;
    too_deep_ = more.depth > 0 && std::ssize(open_) + more.depth > limits::kYamlNesting;
    if (too_deep_) {
      refuse_at(offset, fmt::format("this is nested more than {} levels deep", limits::kYamlNesting));
    }
    if (total_.nodes > limits::kYamlNodes || std::cmp_greater(total_.bytes, limits::kYamlFile)) {
      refuse_at(offset,
                fmt::format("with its aliases written out, the file has more than {} or {} of text",
                            count_text(limits::kYamlNodes, "value"), size_text(limits::kYamlFile)),
                std::string(kUseAnItemFile));
    }
  }

  /// Refuses keys that are repeated or are not text, and replaces `<<` by the keys that the map lacks.
  void resolve_keys(YamlNode& map) const {
    Keys keys;
    std::vector<const YamlNode*> own;
    std::vector<const YamlNode*> merged;
    for (std::size_t index = 0; index < map.children.size(); index += 2) {
      const YamlNode* key = map.children[index];
      const YamlNode* value = map.children[index + 1];
      add_key(keys, *key, map);
      if (key->text != "<<") {
        own.insert(own.end(), {key, value});
      } else {
        merged = value->kind == Kind::kList ? value->children : std::vector{value};
      }
    }
    for (const YamlNode* other : merged) {
      if (other->kind != Kind::kMap) {
        refuse_at(keys.at("<<")->offset, "\"<<\" can only merge mappings", "write it like <<: *defaults");
      }
      for (std::size_t index = 0; index < other->children.size(); index += 2) {
        if (keys.emplace(other->children[index]->text, other->children[index]).second) {
          own.insert(own.end(), {other->children[index], other->children[index + 1]});
        }
      }
    }
    map.children = std::move(own);
  }

  void add_key(Keys& keys, const YamlNode& key, const YamlNode& map) const {
    if (key.kind == Kind::kMap && key.flow) {
      refuse(unquoted_braces(source_, map.flow ? map.offset : key.offset));
    }
    if (key.kind != Kind::kText) {
      refuse_at(key.offset, "expected a key here", "write it as KEY: VALUE");
    }
    if (const auto [first, is_new] = keys.emplace(key.text, &key); !is_new) {
      refuse_at(key.offset, fmt::format("{} is given twice", in_quotes(key.text)),
                fmt::format("the first is on line {}; remove or rename one",
                            source_.place(first->second->offset).line));
    }
  }

  const Source& source_;
  std::size_t lead_;
  YamlNodes nodes_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  const YamlNode* last_text_ = nullptr;
  Extent total_;
  int aliases_ = 0;
  bool too_deep_ = false;
};

void check_characters(const Source& source) {
  const std::string_view text = source.text();
  if (std::ssize(text) > limits::kYamlFile) {
    refuse({.file = source.file()}, "the file is larger than the limit of " + size_text(limits::kYamlFile));
  }
  if (text.find('\0') != std::string_view::npos) {
    refuse({.file = source.file()}, "the file holds NUL bytes, so it is UTF-16 or is not text",
           "save it as UTF-8");
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) < ' ' && text[at] != '\n' && text[at] != '\t') {
      refuse(source.place(at), "YAML does not allow the control character " + printable(text.substr(at, 1)),
             "remove it, or write it as an escape in double quotes");
    }
  }
}

void build(const std::string& text, TreeBuilder& builder, const Source& source) {
  std::istringstream stream(text);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& exception) {
    refuse(explain(builder.error(exception), source));
  }
}

/// yaml-cpp reads nested brackets to their end, at some 300 bytes each, before it reports the first. So the
/// text up to where very many seem to be open is tried alone first.
void check_brackets(const Source& source) {
  constexpr int kSuspicious = 10'000;
  const std::string_view text = source.text();
  int open = 0;
  std::size_t end = 0;
  for (; end < text.size() && open < kSuspicious; ++end) {
    open += text[end] == '[' || text[end] == '{' ? 1 : 0;
    open -= text[end] == ']' || text[end] == '}' ? 1 : 0;
  }
  if (open == kSuspicious) {
    TreeBuilder builder(source, 0);
    const auto built = attempt([&] {
      build(std::string(text.substr(0, end)), builder, source);
      return true;
    });
    if (builder.too_deep()) {
      refuse(built.error());
    }
  }
}

/// Parsing that many values takes seconds, and counting what separates them does not.
void check_separators(const Source& source) {
  const std::string_view text = source.text();
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] == ',' || text[at] == '\n') && ++count > limits::kYamlNodes) {
      refuse(source.place(at),
             fmt::format("the file has more than {} lines and commas", count_text(limits::kYamlNodes)),
             std::string(kUseAnItemFile));
    }
  }
}

bool is_json(std::string_view text) {
  return text.starts_with('{') && trimmed(text.substr(1)).starts_with('"');
}

}  // namespace

YamlNodes parse_yaml(const Source& source) {
  check_characters(source);
  check_separators(source);
  check_brackets(source);
  const std::string_view body = trimmed(source.text());
  std::string text(body.starts_with('{') || body.starts_with('[') ? kJsonLead : "");
  TreeBuilder builder(source, text.size());
  text += source.text();
  if (is_json(body)) {
    join_surrogate_pairs(text);
  }
  text += text.ends_with('\n') ? "" : "\n";
  text += kLastLine;
  build(text, builder, source);
  return builder.take();
}

}  // namespace limber::formats
