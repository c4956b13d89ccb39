#include "model/resume.hpp"

#include <gmock/gmock.h>

#include <random>
#include <utility>

namespace limber {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Items table_of(const std::vector<std::string>& cells, const std::vector<std::string>& columns = {}) {
  Table table{.width = std::max<std::size_t>(columns.size(), 1)};
  for (const std::string& cell : cells) {
    table.add_cell(cell);
  }
  return {.sources = {table}, .columns = columns};
}

std::vector<Serial> serials_after(const Items& before, const Items& now) {
  ItemMatcher matcher(now);
  matcher.match(before, {});
  return std::move(matcher).finish(static_cast<Serial>(before.size()));
}

// Journals hold this text: if it changes, an upgrade reruns finished work.
TEST(DefinitionText, NeverChanges) {
  EXPECT_EQ(definition_text({.form = Recipe::Form::kItemIsCommand}), "form: commands\n");
  EXPECT_EQ(definition_text({.run = {"echo {}"}}), "form: shell\nrun: \"echo {}\"\n");
  EXPECT_EQ(definition_text({.form = Recipe::Form::kDirect,
                             .run = {"echo", "a\" \"b\\"},
                             .wrapper = {"nice"},
                             .env = {{"B", ""}, {"A", "1"}},
                             .folder = "/anywhere",
                             .workdir = "w",
                             .stdout_path = "o",
                             .stderr_path = "e",
                             .inputs = {"y", "x"},
                             .outputs = {"z"},
                             .timeout = 1h,
                             .max_output = 1}),
            R"(form: direct
run: "echo" "a\" \"b\\"
wrapper: "nice"
env: "A" "1"
env: "B" ""
workdir: "w"
stdout: "o"
stderr: "e"
inputs: "x" "y"
outputs: "z"
)");
}

TEST(KeptKeys, RestartsWhatChangedAndAllThatDependsOnIt) {
  const Job saved{
      .steps = {
          {.name = "a"}, {.name = "b", .after = {0}}, {.name = "c", .each = SameItemsAs{1}}, {.name = "d"}}};
  const std::string definition = definition_text({});
  const std::map<std::string, KnownStep> known{{"a", {StepKey{1}, definition, {}}},
                                               {"b", {StepKey{2}, definition, {StepKey{1}}}},
                                               {"c", {StepKey{3}, definition, {StepKey{2}}}},
                                               {"d", {StepKey{4}, definition, {}}}};
  const auto kept_after = [&](void (*edit)(Job&), std::optional<StepIndex> from = {}) {
    Job job = saved;
    edit(job);
    std::string keys;
    for (const auto& key : kept_keys(job, known, from)) {
      keys += key ? std::to_string(number(*key)) : "-";
    }
    return keys;
  };
  EXPECT_EQ(kept_after([](Job&) {}), "1234");
  EXPECT_EQ(kept_after([](Job&) {}, 1), "1--4");
  EXPECT_EQ(kept_after([](Job& job) { job.steps[0].recipe.run = {"other"}; }), "---4");
  EXPECT_EQ(kept_after([](Job& job) { job.steps[0].recipe.timeout = 1h; }), "1234");
  EXPECT_EQ(kept_after([](Job& job) { job.steps[1].name = "renamed"; }), "1--4");
  EXPECT_EQ(kept_after([](Job& job) { job.steps[3].after = {0}; }), "123-");
  EXPECT_EQ(kept_after([](Job& job) { job.steps[1].after = {}; }), "1234");
}

TEST(ItemMatcher, MatchesByItemAndRepeat) {
  EXPECT_THAT(serials_after(table_of({"a", "b", "a"}), table_of({"b", "a", "new", "a", "a"})),
              ElementsAre(1, 0, 3, 2, 4));
  EXPECT_THAT(serials_after(table_of({"a", "b"}), table_of({"a", "b", "c"})), IsEmpty());
  EXPECT_THAT(serials_after(table_of({"a"}), table_of({})), IsEmpty());
  EXPECT_THAT(serials_after({}, {}), IsEmpty());
  EXPECT_THAT(serials_after({}, table_of({""})), ElementsAre(1));
}

TEST(ItemMatcher, ComparesTextWhateverItsSource) {
  const Items range{.sources = {Range{.first = 1, .count = 3}}};
  EXPECT_THAT(serials_after(range, table_of({"3", "01", "1"})), ElementsAre(2, 3, 0));
  const Items pair{.sources = {Range{.first = 1, .count = 1}, Range{.first = 2, .count = 1}}};
  EXPECT_THAT(serials_after(pair, table_of({"1 2", "12"})), ElementsAre(1, 2));
}

TEST(ItemMatcher, MatchesCsvFieldsByTheirColumns) {
  const Items before = table_of({"1", "2", "3", "4", "5", "6"}, {"x", "y", "z"});
  EXPECT_THAT(serials_after(before, table_of({"5", "6", "4", "1", "2", "3"}, {"y", "z", "x"})),
              ElementsAre(1, 2));
  EXPECT_THAT(serials_after(before, table_of({"1", "2", "3"}, {"x", "y", "other"})), ElementsAre(2));
}

TEST(ItemMatcher, MindsLetterCaseOnlyWhereItTellsColumnsApart) {
  EXPECT_THAT(
      serials_after(table_of({"1", "2", "3", "4"}, {"id", "dose"}), table_of({"4", "3"}, {"Dose", "ID"})),
      ElementsAre(1));
  EXPECT_THAT(serials_after(table_of({"1", "2", "2", "1"}, {"t", "T"}), table_of({"1", "2"}, {"T", "t"})),
              ElementsAre(1));
}

TEST(ItemMatcher, GivesEachTaskOneSerialOverManyEdits) {
  std::mt19937 random(1);
  std::vector<std::pair<Items, std::vector<Serial>>> listings;
  std::map<std::pair<std::string, int>, Serial> tasks;
  for (int edit = 0; edit < 40; ++edit) {
    std::vector<std::string> cells(random() % 30);
    for (std::string& cell : cells) {
      cell = std::to_string(random() % 25);
    }
    const Items items = table_of(cells);
    ItemMatcher matcher(items);
    for (const auto& [earlier, serials] : listings) {
      matcher.match(earlier, serials);
    }
    const std::vector<Serial> serials = std::move(matcher).finish(static_cast<Serial>(tasks.size()));
    std::map<std::string, int> repeats;
    for (Position position = 0; position < cells.size(); ++position) {
      const std::pair task(cells[position], repeats[cells[position]]++);
      ASSERT_EQ(serials.empty() ? position : serials[position],
                tasks.emplace(task, tasks.size()).first->second);
    }
    listings.emplace_back(items, serials);
  }
}

}  // namespace
}  // namespace limber
