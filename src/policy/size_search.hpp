#pragma once

#include <map>

#include "policy/planner.hpp"

namespace limber::policy {

/// Finds the best size for one course. Of sizes that do equally well, it takes the smaller.
class SizeSearch {
 public:
  /// Halves the size from the most that is of use, and then closes in on the best.
  static Trial over_all(Planner& planner, Course course, int most);
  /// Doubles or halves the course's own size while that helps, and then closes in.
  static Trial nearby(Planner& planner, Course course, int most);

 private:
  SizeSearch(Planner& planner, const Course& first);

  void attempt(int size);
  void descend(int from, int span);
  Trial close_in();

  Planner& planner_;
  Trial best_;
  /// Paid workers come on top of these, used or not.
  int most_free_;
  int most_ = 0;
  /// By size.
  std::map<int, double> losses_;
};

}  // namespace limber::policy
