#include "worker/command.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "bench.hpp"

namespace limber::worker {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Commands = Bench;

/// Each prints `<`, the item and `>`, and then at most a line end.
const std::vector<std::string> kContexts{
    R"(printf '<%s>' {})",
    R"(printf '<%s>' "{}")",
    R"(printf '<%s>' '{}')",
    R"(printf %s "<{}>")",
    R"(printf %s '<{}>')",
    R"(printf %s \<\{}\>)",
    R"(env printf %s%s%s "<" {} '>')",
    R"(x={}; y="it's"; printf '<%s>' "$x")",
    R"x(printf %s "$(printf '<%s>' {})")x",
    R"x(printf %s "$(printf %s "$( (printf %s '<'); printf %s "{}>")")")x",
    R"x(printf %s "$(case a in a) printf '<%s>' {};; (b) ;; esac)")x",
    R"x(printf %s "$(if :; then case a in a) printf '<';; esac; fi){}>")x",
    R"(printf %s "`printf '<%s>' {}`")",
    R"(printf %s "`printf %s \"<{}>\"`")",
    R"(x=`y=\`printf %s '<{}>'\`; printf %s "$y"`; printf %s "$x")",
    R"(printf '<%s>' ${unset:-{}})",
    R"(printf %s "${unset:-<{}>}")",
    R"(x="{}<{}>"; printf %s "${x#{}}")",
    R"(: $((1 << 2)) a#\' "${#x}" $#; printf '<%s>' {})",
    "# it's {} \"\nprintf '<%s>' {} # {}",
    "cat <<EOF\n<{}>\nEOF",
    "cat <<-EOF\n\t<{}>\n\tEOF\n",
    "cat <<EOF\n$(printf '<%s>' {})\nEOF",
    "cat <<'EOF'\n<{}>\nEOF",
    ": <<\\A; cat <<\"B C\"; : <<D\nit's $( {}\nA\n<{}>\nB C\n\"\nD\n",
    ": <<EOF\nit's\nEOF\nprintf '<%s>' {}",
    "x=`cat <<'EOF'\n<{}>\nEOF\n`; printf %s \"$x\"",
    "printf %s \"$(cat <<'EOF'\n<{}>\nEOF\n)\"",
};

std::vector<std::string> awkward_and_random_items() {
  std::vector<std::string> items{"",
                                 "two  words",
                                 "it's",
                                 "say \"hi\"",
                                 "$(touch made)",
                                 "`touch made`",
                                 "';touch made;'",
                                 "*",
                                 "-n",
                                 "back\\slash\\",
                                 "{}",
                                 "$HOME",
                                 "caf\u00e9 \u65e5",
                                 "\nEOF\ntouch made\n",
                                 "\n_limber_end\n\ttouch made"};
  const std::string alphabet = "'\"\\`$(){}[]<>|&;#*?~!= \t\n\raE\x01\x7f\x81\x82\x88\xff";
  std::mt19937 random(1);
  while (items.size() < 30) {
    std::string& item = items.emplace_back(1 + random() % 16, ' ');
    std::ranges::generate(item, [&] { return alphabet[random() % alphabet.size()]; });
  }
  return items;
}

TEST_F(Commands, GiveTheItemUnchangedInEveryContext) {
  scratch_.write("for a glob to match", "");
  for (const std::string& context : kContexts) {
    for (const std::string& item : awkward_and_random_items()) {
      const Ran ran = run(shell(context), {item});
      ASSERT_THAT(ran.out + ran.err, ::testing::AnyOf("<" + item + ">", "<" + item + ">\n")) << context;
    }
  }
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "made"));
}

TEST_F(Commands, NeverRunAnItemWhateverStandsAroundIt) {
  const std::vector<std::string> parts{"{}",   "{}",   "{}",    "'",     "\"",      "\\", "`",
                                       "$(: ", ")",    "${x:-", "}",     "$((",     "))", " ",
                                       "#",    "\n: ", "<<E",   "<<'E'", "\nE\n: ", "$'"};
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    std::string command = ": ";
    for (auto count = 1 + random() % 8; count > 0; --count) {
      command += parts[random() % parts.size()];
    }
    run(shell(command), {"$(:>made)`:>made`;:>made;';:>made;'\";:>made;\"\nE\n:>made\n"});
    ASSERT_FALSE(std::filesystem::exists(scratch_ / "made")) << command;
  }
}

TEST_F(Commands, KeepTheMeaningOfTheTextAroundAPlaceholder) {
  EXPECT_EQ(run(shell("cat <<'EOF'\n$HOME `x` \\{} \\\nEOF\necho $#"), {"a"}).out, "$HOME `x` \\a \\\n0\n");
  EXPECT_EQ(run(shell(R"(printf %s "\{}" '\{}' "\\{}" "'{}'" '"{}"')"), {"a"}).out, R"(\a\a\a'a'"a")");
  EXPECT_EQ(run(shell("echo {} | awk '{print $1 \"{}\"}'; env | grep -c _limber"), {"a"}).out, "aa\n0\n");
}

TEST_F(Commands, TakeOnlyIntegersInArithmetic) {
  EXPECT_EQ(run(shell("echo $(( (1-{}) * {#} )) {}"), {"-3"}).out, "20 -3\n");
  EXPECT_EQ(run(shell("echo \"$(({} + 1))\" {}"), {"010"}).out, "11 010\n");
  EXPECT_EQ(run(shell("echo $(( $(printf %s {} | wc -c) ))"), {"a b"}).out, "3\n");
  const Outcome refused = run(shell("echo $(({}))"), {"x=1"}).outcome;
  EXPECT_EQ(refused.ending, Ending::kCouldNotStart);
  EXPECT_THAT(refused.detail, HasSubstr("\"x=1\" is not an integer"));
}

TEST_F(Commands, MakeSeveralFieldsSeparateWordsOnlyWhereTheyStandAlone) {
  const Item item{"a b.x", "c.y"};
  EXPECT_EQ(run(direct({"printf", "[%s]", "{.}", "-{}", "{2}"}), item).out, "[a b][c][-a b.x c.y][c.y]");
  EXPECT_EQ(run(shell("printf '[%s]' {.} \"{}\" '{}'"), item).out, "[a b][c][a b.x c.y][a b.x c.y]");
  EXPECT_EQ(run(shell("x={}; echo $x > {.}; cat '{.}'"), item).out, "a b.x c.y\n");
  EXPECT_EQ(run(shell("expr {item.the name}"), item, {"the name", "id"}).out, "a b.x\n");
}

std::vector<std::string> words_of(const Recipe& recipe, const Item& item) {
  const ItemShape shape{.fields = item.size()};
  return Command(recipe, shape).words({shape, item}).value();
}

TEST(Command, SkipsTheShellForPlainWords) {
  EXPECT_THAT(words_of(shell(" ./dock  --in={} out/{/.}.txt\n"), {"x/a b.c"}),
              ElementsAre("./dock", "--in=x/a b.c", "out/a b.txt"));
  for (const char* command :
       {"cd {}", "A=1 dock", "{} a", "dock *", "dock ~", "dock\ndock", "if", "dock #", ""}) {
    EXPECT_EQ(words_of(shell(command), {"a"}).front(), "/bin/sh") << command;
  }
}

TEST(Command, PutsTheWrapperFirstAndLeavesACommandItemAlone) {
  const Recipe recipe{.form = Recipe::Form::kItemIsCommand, .wrapper = {"nice", "-{#}"}};
  EXPECT_THAT(words_of(recipe, {"echo {#}"}), ElementsAre("nice", "-1", "/bin/sh", "-c", "echo {#}"));
  EXPECT_THAT(words_of(recipe, {"sleep 1"}), ElementsAre("nice", "-1", "sleep", "1"));
}

TEST(Command, ReadsEndlessNestingWithoutExhaustingTheStack) {
  std::string command;
  while (std::ssize(command) < kMiB) {
    command += "\"$(${";
  }
  EXPECT_THAT(words_of(shell(command + " {}"), {"a"}).back(), ::testing::StartsWith("_limber1='a'; "));
}

}  // namespace
}  // namespace limber::worker
