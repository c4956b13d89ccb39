#pragma once

#include <stdexcept>
#include <utility>

#include "model/problem.hpp"

// The code behind Journal throws these, and its public functions turn them into a Problem.
namespace limber::store {

class Failure : public std::runtime_error {
 public:
  explicit Failure(Problem problem) : std::runtime_error(problem.cause), problem_(std::move(problem)) {}

  const Problem& problem() const { return problem_; }

 private:
  Problem problem_;
};

/// The journal's bytes are not those that were written. The text completes "the journal is damaged: ".
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename T>
T or_throw(Result<T> result) {
  if (!result) {
    throw Failure(result.error());
  }
  if constexpr (!std::is_void_v<T>) {
    return *std::move(result);
  }
}

}  // namespace limber::store
