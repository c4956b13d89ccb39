#include "worker/shell_syntax.hpp"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

namespace limber::worker {
namespace {

using Quoting = Surroundings::Quoting;
using Reference = std::function<std::string(Surroundings)>;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kWordEnds = " \t\n;&|()<>";
/// Past this depth text is taken as it comes, so that no command can exhaust the stack.
constexpr int kDeepestNesting = 200;
constexpr std::string_view kOwnDelimiter = "_limber_end";

// Lists of words, with a space on both sides of each.
constexpr std::string_view kBeforeCommand = " ! { do elif else if then until while ";
/// The builtins and keywords of dash and bash.
constexpr std::string_view kShellWords =
    " . : alias bg bind break builtin caller case cd chdir command compgen complete compopt continue coproc"
    " declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for "
    "function"
    " getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray"
    " readonly return select set shift shopt source suspend test then time times trap true type typeset "
    "ulimit"
    " umask unalias unset until wait while ";

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != kNone;
}

bool is_listed(std::string_view word, std::string_view list) {
  return list.find(' ' + std::string(word) + ' ') != kNone;
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool is_assignment(std::string_view word) {
  const auto* end = std::ranges::find_if_not(word, is_name_character);
  return end != word.begin() && end != word.end() && *end == '=';
}

/// Copies a command, following the shell's grammar just far enough to know how each hole is quoted.
class Copier {
 public:
  Copier(std::string_view text, const Reference& reference, int depth)
      : rest_(text), reference_(reference), depth_(depth) {}

  std::string as_commands() && {
    commands(false);
    return std::move(copy_);
  }

  std::string as_document() && {
    while (!rest_.empty()) {
      element(Quoting::kDouble);
    }
    return std::move(copy_);
  }

 private:
  /// A here-document whose body begins on the next line.
  struct Document {
    std::string delimiter;
    bool quoted = false;
    bool strips_tabs = false;
    /// Where the delimiter stands in the copy.
    std::size_t begin = 0;
    std::size_t size = 0;
  };

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void copy(std::size_t count = 1) { copy_ += take(count); }

  bool copy_if(std::string_view next) {
    const bool found = rest_.starts_with(next);
    copy(found ? next.size() : 0);
    return found;
  }

  void copy_filled(std::string_view text, Quoting quoting) {
    for (const char c : text) {
      copy_ += c == kHole ? reference_({quoting}) : std::string(1, c);
    }
  }

  /// Up to the end of the text, or through the parenthesis that ends a substitution.
  void commands(bool in_substitution) {
    int parentheses = 0;
    int cases = 0;
    bool starts_command = true;
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == '#') {
        copy_filled(take(rest_.find('\n')), Quoting::kDouble);
      } else if (c == '<' || c == '>') {
        redirection();
      } else if (copy_if("\\\n") || copy_if(" ") || copy_if("\t")) {
        continue;
      } else if (is_one_of(c, kWordEnds)) {
        copy();
        starts_command = true;
        if (c == '\n') {
          documents();
        } else if (c == ')' && in_substitution && parentheses == 0 && cases == 0) {
          return;
        }
        // The patterns of a `case` close parentheses that were never opened.
        parentheses = std::max(0, parentheses + int{c == '('} - int{c == ')'});
      } else {
        const std::string_view text = word(is_assignment(rest_) ? Quoting::kOneWord : Quoting::kWords);
        if (starts_command) {
          cases = std::max(0, cases + int{text == "case"} - int{text == "esac"});
          starts_command = is_listed(text, kBeforeCommand);
        }
      }
    }
  }

  std::string_view word(Quoting quoting) {
    const std::string_view from = rest_;
    while (!rest_.empty() && !is_one_of(rest_.front(), kWordEnds)) {
      word_element(quoting);
    }
    return from.substr(0, from.size() - rest_.size());
  }

  void word_element(Quoting quoting) {
    if (copy_if("'")) {
      copy_filled(take(rest_.find('\'')), Quoting::kSingle);
      copy();
    } else if (copy_if("\"")) {
      while (!rest_.empty() && !copy_if("\"")) {
        element(Quoting::kDouble);
      }
    } else {
      element(quoting);
    }
  }

  /// One character, hole, escape or expansion.
  void element(Quoting quoting) {
    if (rest_.front() == kHole) {
      copy_filled(take(1), quoting);
    } else if (copy_if("\\")) {
      escaped(quoting);
    } else if (depth_ < kDeepestNesting && is_one_of(rest_.front(), "$`")) {
      ++depth_;
      expansion(quoting);
      --depth_;
    } else {
      copy();
    }
  }

  void escaped(Quoting quoting) {
    if (!rest_.starts_with(kHole)) {
      copy();
      return;
    }
    // The backslash would escape the reference. With a line end after it, the shell drops both.
    take(1);
    copy_ += '\n' + reference_({.quoting = quoting, .after_backslash = quoting == Quoting::kDouble});
  }

  void expansion(Quoting quoting) {
    if (copy_if("$((")) {
      arithmetic();
    } else if (copy_if("$(")) {
      commands(true);
    } else if (copy_if("${")) {
      parameter(quoting);
    } else if (copy_if("`")) {
      backticks(quoting);
    } else {
      copy();
    }
  }

  void arithmetic() {
    for (int open = 2; open > 0 && !rest_.empty();) {
      open += int{rest_.front() == '('} - int{rest_.front() == ')'};
      element(Quoting::kArithmetic);
    }
  }

  void parameter(Quoting outside) {
    while (!rest_.empty() && !copy_if("}")) {
      if (outside == Quoting::kDouble && rest_.front() == '\'') {
        copy();
      } else {
        word_element(outside == Quoting::kArithmetic ? outside : Quoting::kOneWord);
      }
    }
  }

  /// The shell takes one level of backslashes off before it reads the commands.
  void backticks(Quoting outside) {
    const std::string_view from = rest_;
    const std::string_view escapable = outside == Quoting::kDouble ? "$`\\\"" : "$`\\";
    std::string inside;
    while (!rest_.empty() && rest_.front() != '`') {
      take(rest_.size() > 1 && rest_[0] == '\\' && is_one_of(rest_[1], escapable) ? 1 : 0);
      inside += take(1);
    }
    if (is_one_of(kHole, inside)) {
      copy_ += escape(Copier(inside, reference_, depth_).as_commands(), escapable);
    } else {
      copy_ += from.substr(0, from.size() - rest_.size());
    }
    copy();
  }

  static std::string escape(std::string_view text, std::string_view special) {
    std::string result;
    for (const char c : text) {
      result.append(is_one_of(c, special) ? 1 : 0, '\\') += c;
    }
    return result;
  }

  void redirection() {
    const std::string_view sign = rest_.substr(0, rest_.find_first_not_of("<>"));
    copy(sign.size());
    Document document{.strips_tabs = sign == "<<" && copy_if("-")};
    copy(rest_.find_first_not_of(" \t"));
    document.begin = copy_.size();
    const std::string_view target = word(Quoting::kOneWord);
    if (sign == "<<") {
      document.size = copy_.size() - document.begin;
      document.delimiter = target;
      document.quoted = std::erase_if(document.delimiter, [](char c) { return is_one_of(c, "'\"\\"); }) > 0;
      documents_.push_back(std::move(document));
    }
  }

  void documents() {
    std::vector<Document> unquoted;
    for (const Document& document : std::exchange(documents_, {})) {
      const std::string_view body = take_body(document);
      const std::string_view last_line = take(rest_.find('\n'));
      if (document.quoted && is_one_of(kHole, body)) {
        copy_filled(escape(body, "$`\\"), Quoting::kDouble);
        copy_ += kOwnDelimiter;
        unquoted.push_back(document);
      } else {
        copy_ += document.quoted ? std::string(body) : Copier(body, reference_, depth_).as_document();
        copy_filled(last_line, Quoting::kDouble);
      }
      copy();
    }
    // The last first, so that the others stay where they are.
    for (; !unquoted.empty(); unquoted.pop_back()) {
      copy_.replace(unquoted.back().begin, unquoted.back().size, kOwnDelimiter);
    }
  }

  std::string_view take_body(const Document& document) {
    std::size_t begin = 0;
    while (begin < rest_.size()) {
      const std::size_t end = std::min(rest_.find('\n', begin), rest_.size());
      const std::size_t text =
          document.strips_tabs ? std::min(rest_.find_first_not_of('\t', begin), end) : begin;
      if (rest_.substr(text, end - text) == document.delimiter) {
        break;
      }
      begin = end + 1;
    }
    return take(begin);
  }

  std::string_view rest_;
  const Reference& reference_;
  int depth_;
  std::string copy_;
  std::vector<Document> documents_;
};

}  // namespace

std::string fill_holes(std::string_view command, const Reference& reference) {
  return Copier(command, reference, 0).as_commands();
}

bool is_plain_command(std::string_view command) {
  command = command.substr(0, command.find_last_not_of('\n') + 1);
  command.remove_prefix(std::min(command.find_first_not_of(" \t"), command.size()));
  const std::string_view program = command.substr(0, command.find_first_of(" \t"));
  const auto is_plain = [](char c) {
    return is_name_character(c) || c == kHole || is_one_of(c, " \t-./:,+@%=");
  };
  return !program.empty() && std::ranges::all_of(command, is_plain) && !is_one_of(kHole, program) &&
         !is_one_of('=', program) && !is_one_of('%', program) && !is_listed(program, kShellWords);
}

}  // namespace limber::worker
