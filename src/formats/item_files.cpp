#include "formats/item_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "formats/csv_items.hpp"
#include "formats/item_lists.hpp"
#include "formats/recipe_texts.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

std::filesystem::path path_of(const Step& step) {
  return std::filesystem::path(step.recipe.folder) / std::get<ItemFile>(step.each).path;
}

std::vector<std::string> columns_used(const Step& step) {
  std::vector<std::string> columns;
  for (const RecipeText& part : texts_of(step.recipe)) {
    for (std::string& column : columns_named(part.text)) {
      if (std::ranges::find(columns, column) == columns.end()) {
        columns.push_back(std::move(column));
      }
    }
  }
  return columns;
}

Items items_from(Table table) {
  Items items;
  items.sources.emplace_back(std::move(table));
  return items;
}

std::string where_paths_start(const Step& step) {
  const std::string& path = std::get<ItemFile>(step.each).path;
  if (path.starts_with('~') || path.starts_with('$')) {
    return "~ and variables are not expanded here; write the path out";
  }
  return path.starts_with('/') ? "" : "the path starts from " + printable(step.recipe.folder, 400);
}

Items read_source(const Step& step) {
  const auto& file = std::get<ItemFile>(step.each);
  if (file.kind == ItemFile::Kind::kGlob) {
    Table paths = read_glob(file.path, step.recipe.folder);
    if (paths.rows() == 0) {
      refuse(Problem{.cause = "no file matches " + in_quotes(file.path)});
    }
    return items_from(std::move(paths));
  }
  Input input(path_of(step), file.path, limits::kItemFile);
  return file.kind == ItemFile::Kind::kCsv ? read_csv(input, columns_used(step))
                                           : items_from(read_list(input, file.kind));
}

/// The longest item that the source gives, with a space after each field.
std::size_t longest_row(const Items::Source& source) {
  const auto* table = std::get_if<Table>(&source);
  if (table == nullptr) {
    return std::max(std::get<Range>(source).digits, 19) + 1;
  }
  std::size_t longest = 0;
  std::size_t start = 0;
  for (std::size_t last = table->width - 1; last < table->ends.size(); last += table->width) {
    longest = std::max(longest, table->ends[last] - start);
    start = table->ends[last];
  }
  return longest + table->width;
}

Result<> check_columns(const Step& step, const Items& items) {
  for (const RecipeText& part : texts_of(step.recipe)) {
    for (const std::string& column : columns_named(part.text)) {
      if (std::ranges::find(items.columns, column) == items.columns.end()) {
        return fail(step.problem_at(part.key,
                                    fmt::format("step {} uses {{item.{}}}, but its items have no column {}",
                                                in_quotes(step.name), printable(column), in_quotes(column)),
                                    items.columns.empty()
                                        ? "only items from a CSV file have columns"
                                        : suggestion_or_list(column, items.columns, "the columns are")));
      }
    }
  }
  return {};
}

}  // namespace

Result<SharedItems> read_items(const Step& step) {
  Result<Items> items = attempt([&] { return read_source(step); });
  if (!items && !items.error().place) {
    return fail(
        step.problem_at("each", items.error().cause, items_are_absent(step) ? where_paths_start(step) : ""));
  }
  LIMBER_TRY(items);
  LIMBER_TRY(check_items(step, *items));
  return std::make_shared<const Items>(*std::move(items));
}

bool items_are_absent(const Step& step) {
  const auto& file = std::get<ItemFile>(step.each);
  if (file.kind == ItemFile::Kind::kGlob) {
    return attempt([&] { return read_glob(file.path, step.recipe.folder).rows() == 0; }).value_or(false);
  }
  std::error_code ignored;
  return std::filesystem::status(path_of(step), ignored).type() == std::filesystem::file_type::not_found;
}

Result<SharedItems> read_items(int descriptor, const std::string& name, ItemFile::Kind kind) {
  return attempt([&] {
    Input input(descriptor, name, limits::kItemFile);
    return std::make_shared<const Items>(items_from(read_list(input, kind)));
  });
}

Result<> check_items(const Step& step, const Items& items) {
  if (items.size() > limits::kItemsInStep) {
    return fail(step.problem_at("each",
                                fmt::format("step {} has more than {}", in_quotes(step.name),
                                            count_text(limits::kItemsInStep, "item")),
                                "split it, or give each task several items"));
  }
  std::size_t longest = 0;
  for (const Items::Source& source : items.sources) {
    longest += longest_row(source);
  }
  if (longest > limits::kItem + 1) {
    return fail(step.problem_at("each", fmt::format("step {} has an item longer than the limit of {}",
                                                    in_quotes(step.name), size_text(limits::kItem))));
  }
  return check_columns(step, items);
}

}  // namespace limber::formats
