#include "formats/item_files.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

#include "formats/job_file.hpp"
#include "model/limits.hpp"
#include "support/scratch.hpp"

namespace limber::formats {
namespace {

using Kind = ItemFile::Kind;
using Cases = std::vector<std::pair<std::string, std::string>>;
using namespace std::string_literals;

/// `<column>` for each column and `[field|field]` for each item, or else the message.
std::string shown(const Result<SharedItems>& items) {
  if (!items) {
    return to_text(items.error());
  }
  std::string text;
  for (const std::string& column : (*items)->columns) {
    text.append("<").append(column).append(">");
  }
  for (Position position = 0; position < (*items)->size(); ++position) {
    text += '[';
    for (const std::string& field : (*items)->at(position)) {
      text.append(field).append("|");
    }
    text.back() = ']';
  }
  return text;
}

class ItemFiles : public ::testing::Test {
 protected:
  Step step(Kind kind, const std::string& path, const std::string& run = "x {}") const {
    return {.name = "a", .recipe = {.run = {run}, .folder = scratch_.path()}, .each = ItemFile{kind, path}};
  }

  std::string read(Kind kind, std::string_view content, const std::string& run = "x {}") const {
    scratch_.write("items", content);
    return shown(read_items(step(kind, "items", run)));
  }

  testing::Scratch scratch_;
};

TEST_F(ItemFiles, ListsKeepEachLineExactly) {
  for (const char* content :
       {"007\n a b \n#c\xFF\n", "007\n a b \n#c\xFF", "\uFEFF007\r\n a b \r\n#c\xFF\r\n",
        "007\r a b \r#c\xFF\r", "\n007\n \t\n a b \r\n\r\n#c\xFF\n\n"}) {
    EXPECT_EQ(read(Kind::kLines, content), "[007][ a b ][#c\xFF]") << content;
  }
  EXPECT_EQ(read(Kind::kLines, "a\rb\n"), "[a\rb]");
  EXPECT_EQ(read(Kind::kLines, ""), "");
  EXPECT_EQ(read(Kind::kCommands, "#!/bin/sh\n  # note\necho a # b\n"), "[echo a # b]");
  EXPECT_EQ(read(Kind::kNulSeparated, "\xEF\xBB\xBF\0a\r\n\0\0 \0b"s), "[\xEF\xBB\xBF][a\r\n][ ][b]");
}

TEST_F(ItemFiles, LongListsLoseNothingBetweenBlocks) {
  std::string content;
  Table expected;
  for (int number = 0; number < 100'000; ++number) {
    const std::string item = number % 9'000 == 0 ? std::string(limits::kItem, 'x') : std::to_string(number);
    content.append(item).append("\r\n");
    expected.add_cell(item);
  }
  scratch_.write("items", content);
  EXPECT_TRUE(std::get<Table>(read_items(step(Kind::kLines, "items")).value()->sources.at(0)) == expected);
}

TEST_F(ItemFiles, ListsComeFromAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  ASSERT_EQ(::write(ends[1], "a\nb\n", 4), 4);
  ::close(ends[1]);
  EXPECT_EQ(shown(read_items(ends[0], "standard input", Kind::kLines)), "[a][b]");
  EXPECT_EQ(::close(ends[0]), 0);
}

TEST_F(ItemFiles, BadListsAreRefused) {
  const std::string nul =
      ": this line holds a NUL byte; if the file is UTF-16, save it as UTF-8; if NULs separate its items, "
      "use -0";
  EXPECT_EQ(read(Kind::kLines, "a\n\nb\0c\n"s), "items:3" + nul);
  EXPECT_EQ(shown(read_items(step(Kind::kLines, "/dev/zero"))), "/dev/zero:1" + nul);
  EXPECT_EQ(read(Kind::kLines, "a\n" + std::string(limits::kItem + 1, 'x')),
            "items:2: an item is longer than the limit of 64K");
  std::filesystem::resize_file(scratch_ / "items", limits::kItemFile + 1);
  EXPECT_EQ(shown(read_items(step(Kind::kLines, "items"))), "\"items\" is larger than the limit of 512M");
}

TEST_F(ItemFiles, GlobsAreSortedAndSpeltAsWritten) {
  for (const char* name :
       {"a*[1]/in/b.txt", "a*[1]/in/B.txt", "a*[1]/in/a 10.txt", "a*[1]/in/.hidden.txt", "ab1/in/no.txt"}) {
    scratch_.write(name, "");
  }
  const auto matches = [&](const std::string& pattern) {
    Step globbing = step(Kind::kGlob, pattern);
    globbing.recipe.folder = scratch_ / "a*[1]";
    return shown(read_items(globbing));
  };
  EXPECT_EQ(matches("in/*.txt"), "[in/B.txt][in/a 10.txt][in/b.txt]");
  EXPECT_EQ(matches("./*/b.*"), "[./in/b.txt]");
  EXPECT_EQ(matches("in/.*"), "[in/.hidden.txt]");
  EXPECT_EQ(matches("/dev/nul[l]"), "[/dev/null]");
}

TEST_F(ItemFiles, AbsentItemsAreBlamedOnTheStep) {
  const Job job =
      read_job_file(
          scratch_.write("job.yaml",
                         "steps:\n a: {run: x, each: {glob: '*.txt'}}\n b: {run: x, each: {lines: b.txt}}"))
          .value();
  const std::vector<std::string> causes{"no file matches \"*.txt\"",
                                        "cannot read \"b.txt\": no such file or directory"};
  for (StepIndex index = 0; index < causes.size(); ++index) {
    EXPECT_TRUE(items_are_absent(job.steps[index]));
    const Problem problem = read_items(job.steps[index]).error();
    EXPECT_EQ(problem.cause, causes[index]);
    EXPECT_EQ(problem.fix, "the path starts from " + job.steps[index].recipe.folder);
    EXPECT_EQ(problem.place.value().line, index + 2);
  }
  scratch_.write("b.txt", "");
  EXPECT_FALSE(items_are_absent(job.steps[0]) || items_are_absent(job.steps[1]));
}

TEST_F(ItemFiles, CsvFilesGiveWhatTheCleanFileGives) {
  for (const char* content : {
           "name,dose\n007,\"1,5\"\nb c,\n",
           "\xEF\xBB\xBFname,dose\r\n007,\"1,5\"\r\nb c,",
           "name,dose\r007,\"1,5\"\rb c,\r",
           "name;dose\n007;1,5\nb c;\n",
           "name\tdose\n007\t1,5\nb c\t\n",
           "sep=|\nname|dose\n007|1,5\nb c|\n",
           "\n;\nname;dose\n\n007;1,5\n ; \nb c;\n;\n",
           ";name;dose;;\n;007;1,5;;\n;b c;;;\n",
           " name , dose\n 007 , \"1,5\"\n b c ,\n",
           "Doses;\nname;dose\n007;1,5\nb c;\n",
           "Doses\n\nname;dose\n007;1,5\nb c;\n",
       }) {
    for (const char* run : {"x {}", "x {item.name} {item.dose}"}) {
      EXPECT_EQ(read(Kind::kCsv, content, run), "<name><dose>[007|1,5][b c|]") << content << run;
    }
  }
}

TEST_F(ItemFiles, NamedColumnsFindTheHeader) {
  for (const auto& [content, expected] : Cases{
           {"Name\nExported:,today\nNAME,Dose\na,1\n", "<name><Dose>[a|1]"},
           {"name;dose,mg\na;1,5\n", "<name><dose,mg>[a|1,5]"},
           {"name\na;b\nc;d\n", "<name>[a;b][c;d]"},
           {"Name,name\na,b\n", "<Name><name>[a|b]"},
           {",name\n0,a\n", "<><name>[0|a]"},
           {"name,note\r\n a ,\"x\r\n\r\n\"\"y\"\"\"\r\n", "<name><note>[ a |x\n\n\"y\"]"},
           {"name,dose\na,1\nb,2\ntotal,3\n", "<name><dose>[a|1][b|2][total|3]"},
           {"name,dose\n", "<name><dose>"},
           {"", "<name>"},
       }) {
    EXPECT_EQ(read(Kind::kCsv, content, "x {item.name}"), expected);
  }
}

TEST_F(ItemFiles, DoubtfulCsvFilesAreRefused) {
  for (const auto& [content, message] : Cases{
           {"a,b\n\"1\n\",2\n3\n", R"(items:4: this row has 1 cell, but the header on line 1 has 2
    4 | 3
      | add the missing cells, or remove the row)"},
           {"a,b\n1,2,5\n", R"(items:2: this row has 3 cells, but the header on line 1 has 2
    2 | 1,2,5
      | name every column, and put cells that hold "," in quotes)"},
           {"a,b\n\"1,2\n3,4\n\"5\",6\n", R"(items:2: a quote in this row is never closed
    2 | "1,2
      | put the whole cell in quotes, and double each quote inside it)"},
           {"a,b\n1,\"2\n", R"(items:2: a quote in this row is never closed
    2 | 1,"2
      | put the whole cell in quotes, and double each quote inside it)"},
           {"a,a\n1,2\n", R"(items:1: two columns are named "a"
    1 | a,a
      | the first row must give each column its own name)"},
           {"a,b;c\n1,2;3\n", R"(items:1: either commas or semicolons could separate the columns
    1 | a,b;c
      | say which in a first line like sep=;)"},
           {"a\nb;c\nd;e\n", R"(items:2: this row has several cells, and the rows above it have one
    2 | b;c
      | if this is the header, remove what is above it or use {item.COLUMN} in the step; if not, put the cell in quotes)"},
           {"a,b\n1,2\na,b\n",
            "items:3: this row repeats the header on line 1\n    3 | a,b\n      | remove it"},
           {"a,b\n,mg\nx,1\ny,2\n", R"(items:2: this row looks like units, not like an item
    2 | ,mg
      | remove it, or move it down if it is an item)"},
           {"a,b,c\nx,1,p\ny,2,q\nTotal,3,\n", R"(items:4: this row looks like a total, not like an item
    4 | Total,3,
      | remove it, or move it up if it is an item)"},
           {"a\0,\0"s,
            "items:1: this line holds a NUL byte, so the file is UTF-16 or is not text; save it as CSV in "
            "UTF-8"},
       }) {
    EXPECT_EQ(read(Kind::kCsv, content), message);
  }
}

TEST_F(ItemFiles, ItemsAreCheckedAgainstTheStep) {
  EXPECT_EQ(read(Kind::kCsv, "name,dose\na,1\n", "x {item.dosr}"),
            R"(step "a" uses {item.dosr}, but its items have no column "dosr"; did you mean "dose"?)");
  const Step child = step(Kind::kCsv, "", "x {item.Dose}");
  EXPECT_EQ(to_text(check_items(child, {.columns = {"dose"}}).error()),
            R"(step "a" uses {item.Dose}, but its items have no column "Dose"; did you mean "dose"?)");

  const Step plain = step(Kind::kLines, "");
  EXPECT_EQ(to_text(check_items(plain, {.sources = {Range{.count = 5000}, Range{.count = 5000}}}).error()),
            R"(step "a" has more than 20,000,000 items; split it, or give each task several items)");
  Table table;
  table.add_cell(std::string(limits::kItem, 'x'));
  EXPECT_TRUE(check_items(plain, {.sources = {table}}));
  EXPECT_EQ(to_text(check_items(plain, {.sources = {table, table}}).error()),
            R"(step "a" has an item longer than the limit of 64K)");
}

}  // namespace
}  // namespace limber::formats
