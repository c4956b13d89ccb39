#include "formats/recipe_texts.hpp"

namespace limber::formats {

std::vector<RecipeText> texts_of(const Recipe& recipe) {
  std::vector<RecipeText> texts;
  const auto add_all = [&](const char* key, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      texts.push_back({key, word});
    }
  };
  add_all("run", recipe.run);
  add_all("wrapper", recipe.wrapper);
  add_all("inputs", recipe.inputs);
  add_all("outputs", recipe.outputs);
  for (const auto& [name, value] : recipe.env) {
    texts.push_back({"env", value});
  }
  texts.push_back({"workdir", recipe.workdir});
  texts.push_back({"stdout", recipe.stdout_path});
  texts.push_back({"stderr", recipe.stderr_path});
  return texts;
}

}  // namespace limber::formats
