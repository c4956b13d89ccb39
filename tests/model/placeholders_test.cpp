#include "model/placeholders.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>

namespace limber {
namespace {

struct Example {
  std::string text;
  std::string filled;
};

void expect_filled(const Item& item, const std::vector<std::string>& columns,
                   const std::vector<Example>& examples) {
  const ItemShape shape{.fields = item.size(), .columns = columns};
  for (const Example& example : examples) {
    EXPECT_EQ(fill(example.text, {shape, item, 6}), example.filled) << example.text;
  }
}

TEST(Placeholders, TakePathsApartAsGnuParallelDoes) {
  const std::vector<Example> paths{
      {"a.b", "a|a.b|.|a"},
      {"/a.b/c", "/a.b/c|c|/a.b|c"},
      {".bashrc", "|.bashrc|.|"},
      {"a/b.c.d", "a/b.c|b.c.d|a|b.c"},
      {"a/.b", "a/|.b|a|"},
      {"a/", "a/||.|"},
      {"/", "/||/|"},
      {"//", "//||/|"},
      {"//a", "//a|a|/|a"},
      {"a//b//", "a//b//||a|"},
      {"a.", "a|a.|.|a"},
      {"../..", "../.|..|..|."},
      {"a.b/", "a.b/||.|"},
      {"///a//b", "///a//b|b|///a|b"},
      {"./a", "./a|a|.|a"},
      {"", "||.|"},
  };
  for (const Example& path : paths) {
    expect_filled({path.text}, {}, {{"{.}|{/}|{//}|{/.}", path.filled}});
  }
}

TEST(Placeholders, LeaveOtherBracesAlone) {
  expect_filled({"x"}, {},
                {{"{}{#}", "x7"},
                 {"${} ${#} ${1}", "${} ${#} ${1}"},
                 {"awk '{print $1}' {", "awk '{print $1}' {"},
                 {"{1} {item.a} { } {a,b}", "{1} {item.a} { } {a,b}"},
                 {"{\"a\":{}}", "{\"a\":x}"},
                 {"{{},b}", "{x,b}"},
                 {"{{.Name}} {{item.a}} {{1}}", "{{.Name}} {{item.a}} {{1}}"}});
}

TEST(Placeholders, StayLiteralWhenDoubled) {
  expect_filled({"x"}, {}, {{"{{}} {{#}} {{/.}} {{{}}} {{}}{}", "{} {#} {/.} {{}} {}x"}});
  expect_filled({}, {}, {{"{} {#} {{}} {{#}}", "{} {#} {} {#}"}});
}

TEST(Placeholders, NumberSeveralSources) {
  expect_filled({"a/b.c", "d/e.f"}, {},
                {{"{} {/.}", "a/b.c d/e.f b e"},
                 {"{2} {1//} {2/.}", "d/e.f a e"},
                 {"{0} {3} {1#} {-1} {99999999999999999999}", "{0} {3} {1#} {-1} {99999999999999999999}"},
                 {"{{2}} {{3}}", "{2} {{3}}"}});
}

TEST(Placeholders, NameCsvColumns) {
  expect_filled({"7", "Ada"}, {"id", "first name"},
                {{"{item.first name}={item.id} {}", "Ada=7 7 Ada"},
                 {"{1} {item.age}", "{1} {item.age}"},
                 {"{{item.id}} {{item.age}}", "{item.id} {item.age}"}});
  EXPECT_EQ(columns_named("{item.a b} {{item.c}} ${item.d} {} {item.e}"),
            (std::vector<std::string>{"a b", "e"}));
}

TEST(Placeholders, AreNotLookedForInItems) {
  expect_filled({"{#}{{}}"}, {}, {{"{} {#}", "{#}{{}} 7"}});
}

TEST(Placeholders, AreFoundOnlyWhereTheyApply) {
  EXPECT_TRUE(has_placeholder("out/{/.}.txt", {.fields = 1}));
  EXPECT_TRUE(has_placeholder("{2}", {.fields = 2}));
  EXPECT_FALSE(has_placeholder("{2} {{}} ${}", {.fields = 1}));
  EXPECT_FALSE(has_placeholder("{}", {.fields = 0}));
}

TEST(Placeholders, MatchOnlyThemselvesInAPattern) {
  const ItemShape shape{.fields = 1};
  const Item item{"[a]*?\\"};
  const std::string pattern = fill_pattern("{}.*", {shape, item});
  EXPECT_EQ(fnmatch(pattern.c_str(), "[a]*?\\.txt", 0), 0);
  EXPECT_EQ(fnmatch(pattern.c_str(), "[a]xy\\.txt", 0), FNM_NOMATCH);
}

}  // namespace
}  // namespace limber
