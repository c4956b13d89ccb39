#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

namespace limber::formats {

/// Text that may hold placeholders, and its key in a job file.
struct RecipeText {
  const char* key;
  std::string_view text;
};

std::vector<RecipeText> texts_of(const Recipe& recipe);

}  // namespace limber::formats
